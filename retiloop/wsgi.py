import gc
import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")

application = get_wsgi_application()

# Building queries makes thousands of short-lived objects, and a collection for every 700 is slow.
gc.freeze()
gc.set_threshold(20_000)
