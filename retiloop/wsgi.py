import gc
import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")

# Building queries makes thousands of short-lived objects, and a collection for every 700 is slow.
gc.set_threshold(20_000)
application = get_wsgi_application()
gc.freeze()
