"""The DICOM receiver and the watched folders. Unless they are set, nothing listens or watches."""

from pathlib import Path

from retiloop import environment as env
from retiloop.settings.data import DEMO

DICOM_ADDRESS = None if DEMO else env.setting("RETILOOP_DICOM_ADDRESS", env.host_and_port, None)
DICOM_CERTIFICATE = env.setting("RETILOOP_DICOM_CERTIFICATE", Path, None)
DICOM_KEY = env.setting("RETILOOP_DICOM_KEY", Path, None)
DICOM_SENDERS_CA = env.setting("RETILOOP_DICOM_SENDERS_CA", Path, None)
if DICOM_KEY or DICOM_SENDERS_CA:  # Or the receiver would do without TLS, and nobody would know.
    env.required("RETILOOP_DICOM_CERTIFICATE", "the receiver's TLS")
WATCH_ROOT = None if DEMO else env.setting("RETILOOP_WATCH_ROOT", env.absolute_path, None)
