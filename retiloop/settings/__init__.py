"""All settings, by subject. docs/deploying.md lists the environment variables that they read."""

import django_stubs_ext

from retiloop.settings.data import *
from retiloop.settings.feeds import *
from retiloop.settings.security import *
from retiloop.settings.web import *
from retiloop.settings.workers import *

django_stubs_ext.monkeypatch()
