"""A client of Retiloop's API, for notebooks and scripts. It needs only requests and tqdm."""

from retiloop_client.connection import (
    Connection,
    OutcomeUnknown,
    Refused,
    RetiloopError,
    Row,
    Unreachable,
)
from retiloop_client.project import Project
from retiloop_client.screening import Details, ScreeningResults
from retiloop_client.uploading import UploadResult

__all__ = [
    "Connection",
    "Details",
    "OutcomeUnknown",
    "Project",
    "Refused",
    "RetiloopError",
    "Row",
    "ScreeningResults",
    "Unreachable",
    "UploadResult",
]
