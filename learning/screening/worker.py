"""What sets the screening queue's worker apart: it warms promoted models."""

import logging
import threading
import time

from django.db import close_old_connections
from django.db.models import Max, Q

from annotation.models import Camera
from learning.models import ModelVersion
from learning.screening import KEPT_WARM

logger = logging.getLogger(__name__)

WATCH_SECONDS = 3


def keep_warm() -> None:
    """From a thread in each worker, because a job would warm only the one that took it."""
    threading.Thread(target=_watch, name="warming", daemon=True).start()


def latest_promoted() -> list[ModelVersion]:
    """Of the versions in use, as many of the most recently promoted as can be kept warm."""
    in_force = Max("versions__promotions", filter=Q(versions__promotions__rolled_back_at=None))
    promotions = Camera.objects.annotate(promotion=in_force).values("promotion")
    versions = ModelVersion.objects.filter(promotions__in=promotions).only("pk")
    return list(versions.order_by("-promotions__pk")[:KEPT_WARM])


def _watch() -> None:
    met: list[ModelVersion] = []
    while True:
        try:
            close_old_connections()
            earlier, met = met, latest_promoted()
            for version in set(met) - set(earlier):
                _warm(version.pk)
        except Exception as error:  # A screening will load the model itself, or fail and say why.
            logger.warning("Promoted models could not be warmed: %s", error)
        time.sleep(WATCH_SECONDS)


def _warm(version_id: int) -> None:
    from learning.screening.warm import warm_bundle

    warm_bundle(ModelVersion.objects.get(pk=version_id))
