"""The product's settings, in a throwaway home, whatever the environment says."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("RETILOOP_")]:
    del os.environ[name]
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)
os.environ["RETILOOP_HOME"] = tempfile.mkdtemp(prefix="retiloop-test-")
atexit.register(shutil.rmtree, os.environ["RETILOOP_HOME"], ignore_errors=True)

from retiloop.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
