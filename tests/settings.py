"""The product's settings, in a throwaway home, whatever the environment says.

TEST_DATABASE_URL names a PostgreSQL server to use, as `test --postgresql` does.
"""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # Here, because Django is set up before any conftest.py is read.

for name in [name for name in os.environ if name.startswith("RETILOOP_")]:
    del os.environ[name]
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ.pop("REDIS_URL", None)
os.environ["RETILOOP_PRESET"] = "quick"  # The default would need DINOv2, and minutes for a round.
os.environ["RETILOOP_HOME"] = tempfile.mkdtemp(prefix="retiloop-test-")
atexit.register(shutil.rmtree, os.environ["RETILOOP_HOME"], ignore_errors=True)

from retiloop.settings import *  # noqa: E402, F403

MIDDLEWARE = ["tests.support.html.unwrap_pages", *MIDDLEWARE]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise each test client begins by listing every static file.
if not os.environ["DATABASE_URL"]:
    # pytest-django takes our SQLite backend for a server's, and would give each process a name.
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405
