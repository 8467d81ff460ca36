"""Where the database and the files are, and how long grading's windows last."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from retiloop import environment as env

DEMO = env.setting("RETILOOP_DEMO", env.flag, False)
HOME = env.private_folder(
    env.setting("RETILOOP_HOME", Path, user_data_path("retiloop")).expanduser().resolve()
)
_postgresql = env.setting("DATABASE_URL", env.postgresql, None)
if DEMO:
    HOME, _postgresql = env.private_folder(HOME / "demo"), None

_sqlite = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": HOME / "retiloop.sqlite3",
    "OPTIONS": {
        # A deferred transaction that reads and then writes fails at once when another has written.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
}
DATABASES: dict[str, dict[str, Any]] = {
    "default": {**(_postgresql or _sqlite), "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MEDIA_ROOT = HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
USE_TZ = True
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"
USE_I18N = False

LEASE = timedelta(seconds=env.setting("RETILOOP_LEASE_SECONDS", env.positive, 1200))
AMEND_WINDOW = timedelta(seconds=env.setting("RETILOOP_AMEND_SECONDS", env.positive, 600))
