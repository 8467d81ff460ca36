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
_bucket = env.setting("RETILOOP_S3_URL", env.bucket, None)
if DEMO:
    HOME, _postgresql, _bucket = env.private_folder(HOME / "demo"), None, None

_sqlite = {
    "ENGINE": "retiloop.sqlite",
    "NAME": HOME / "retiloop.sqlite3",
    "OPTIONS": {
        # A deferred transaction that reads and then writes fails at once when another has written.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Without `fullfsync`, macOS leaves a commit in the drive's cache.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON",
    },
}
if _postgresql:  # It bears only on `annotation.compiled.fetch_planned`.
    _postgresql.setdefault("OPTIONS", {})["prepare_threshold"] = 0
DATABASES: dict[str, dict[str, Any]] = {
    "default": {**(_postgresql or _sqlite), "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MEDIA_ROOT = HOME / "files"
_files: dict[str, Any] = {"BACKEND": "retiloop.storage.folder.Folder"}
if _bucket:
    # The keys are required, or boto would go looking for some on the network.
    _bucket["access_key"] = env.required("RETILOOP_S3_KEY", "RETILOOP_S3_URL")
    _bucket["secret_key"] = env.required("RETILOOP_S3_SECRET", "RETILOOP_S3_URL")
    _bucket["region_name"] = env.setting("RETILOOP_S3_REGION", str, "us-east-1")
    _files = {"BACKEND": "retiloop.storage.bucket.Bucket", "OPTIONS": _bucket}
STORAGES = {
    "default": _files,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
BUILT_IN_STARTER_FILE = Path(__file__).parents[2] / "learning/starters/built_in.safetensors"
FILE_UPLOAD_PERMISSIONS = 0o600
USE_TZ = True
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"
USE_I18N = False

LEASE = timedelta(seconds=env.setting("RETILOOP_LEASE_SECONDS", env.positive, 1200))
AMEND_WINDOW = timedelta(seconds=env.setting("RETILOOP_AMEND_SECONDS", env.positive, 600))
GALLERY_SCORES = "learning.analysis.gallery_scores.StoredScores"
