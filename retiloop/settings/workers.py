"""Celery, its broker, what workers train by default, and how they are watched."""

from datetime import timedelta

from retiloop import environment as env
from retiloop.settings.data import DEMO, HOME

SILENCE = timedelta(seconds=env.setting("RETILOOP_SILENCE_SECONDS", env.positive, 45))
HEARTBEAT = SILENCE / 9
WORKER_IDLE = timedelta(seconds=env.setting("RETILOOP_WORKER_IDLE_SECONDS", env.positive, 60))
METRICS_TOKEN = env.setting("RETILOOP_METRICS_TOKEN", str, "")
# `inference` knows no Django and reads this itself. Here a malformed one stops start-up.
env.setting("RETILOOP_DEVICE", env.device, "auto")
# The demo's first model should come while its visitor is still looking.
DEFAULT_PRESET = env.setting("RETILOOP_PRESET", env.preset, "quick" if DEMO else "lesions")

_redis = None if DEMO else env.setting("REDIS_URL", env.redis, None)
BROKER_FILE = HOME / "broker.sqlite3"
CELERY_BROKER_URL = _redis or f"sqla+sqlite:///{BROKER_FILE}"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10} if _redis else {}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
# No job is acknowledged late, so this cancels none. It only spares the log a warning.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# A child forked after multi-threaded torch work hangs.
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
