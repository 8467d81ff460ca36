"""The DICOM receiver, which answers C-ECHO and C-STORE from the senders that feeds name."""

import logging
import re
import socket
import ssl
import sys
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from django.conf import settings
from django.db import connection
from pydicom import uid
from pydicom.dataset import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from annotation.errors import Refusal
from imaging.decoding.dicom import SOP_CLASSES, TRANSFER_SYNTAXES
from imaging.errors import MAX_BYTES
from jobs.outages import outage_behind
from learning.arrivals.feeds import feeds_at
from learning.arrivals.receiving import Closed, receive
from learning.models import Feed

logger = logging.getLogger(__name__)

MOST_ASSOCIATIONS = 10
HANDSHAKE_SECONDS = 30
IDLE_SECONDS = 300
LONGEST_PDU = 2**20
LONGEST_COMMENT = 64
# The result, source and reason of an A-ASSOCIATE-RJ.
UNKNOWN_CALLING_TITLE = (0x01, 0x01, 0x03)
TRY_LATER = (0x02, 0x01, 0x01)

_LOSSY = {
    *(uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless),
    *(uid.JPEG2000, uid.HTJ2K),
}
SYNTAXES = sorted(
    TRANSFER_SYNTAXES, key=lambda each: (each in _LOSSY, each != uid.ExplicitVRLittleEndian, each)
)
"""In order of preference, so that no sender that offers a choice is made to lose detail."""


class Status(IntEnum):
    STORED = 0x0000
    FAILED = 0x0110
    OUT_OF_RESOURCES = 0xA700
    NOT_TAKEN = 0xC000


class Receiver(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 64
    tls: ssl.SSLContext | None = None

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Nothing is read from an address that no feed names.

        The handshake is here, in the connection's thread. pynetdicom's own would let one silent
        peer hold up all others.
        """
        try:
            if not feeds_at(client_address[0]):
                logger.warning("Refused %s: no feed names this address.", client_address[0])
                self.shutdown_request(request)
                return
        finally:
            connection.close()
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            request.settimeout(HANDSHAKE_SECONDS)
            request = self.tls.wrap_socket(request, server_side=True)
        request.settimeout(IDLE_SECONDS)
        super().finish_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if cause := outage_behind(error) or (isinstance(error, OSError) and str(error)):
            logger.warning("Dropped the connection from %s: %s", client_address[0], cause)
        else:
            logger.exception("Dropped the connection from %s.", client_address[0])


def listen() -> Receiver:
    """Bind to the address in the settings. The caller runs `serve_forever`."""
    if not settings.DICOM_ADDRESS:
        raise Refusal("RETILOOP_DICOM_ADDRESS is not set, so there is nowhere to listen.")
    _config.LOG_HANDLER_LEVEL = "none"
    # What it has to say may quote a data set, and each cause that matters is logged here.
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)
    entity = AE("RETILOOP")
    entity.maximum_associations, entity.maximum_pdu_size = MOST_ASSOCIATIONS, LONGEST_PDU
    entity.network_timeout = IDLE_SECONDS
    entity.add_supported_context(Verification)
    for sop_class in SOP_CLASSES:
        entity.add_supported_context(sop_class, list(SYNTAXES))
    handlers: list[Any] = [
        (evt.EVT_CONN_OPEN, _limit_size),
        (evt.EVT_REQUESTED, _check_sender),
        (evt.EVT_C_STORE, _store),
        *((end, _leave_database) for end in (evt.EVT_RELEASED, evt.EVT_ABORTED, evt.EVT_REJECTED)),
    ]
    tls, (host, port) = _tls(), settings.DICOM_ADDRESS
    try:
        receiver = entity.make_server((host, port), evt_handlers=handlers, server_class=Receiver)
    except OSError as error:
        raise Refusal(f"Cannot listen for DICOM on {host}, port {port}: {error}") from None
    assert isinstance(receiver, Receiver)
    receiver.tls = tls
    return receiver


def answer(address: str, title: str, name: str, data: bytes) -> tuple[Status, str]:
    """Store a sender's file, and give the status to answer with, and any comment."""
    try:
        if not (feed := _feed_of(address, title)):
            raise Closed("No feed names this sender.")
        refusal = receive(feed, name, data)
    except Closed:
        return Status.OUT_OF_RESOURCES, "This sender's feed is paused or gone."
    except Exception as error:
        if not connection.in_atomic_block:
            connection.close()
        if outage := outage_behind(error):
            logger.warning("A picture from %r was not stored. %s", title, outage)
            return Status.OUT_OF_RESOURCES, outage
        logger.exception("A picture from %r was not stored.", title)
        return Status.FAILED, "The server's log says why."
    return (Status.NOT_TAKEN, f"It {refusal}") if refusal else (Status.STORED, "")


def _tls() -> ssl.SSLContext | None:
    if not settings.DICOM_CERTIFICATE:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_cert_chain(settings.DICOM_CERTIFICATE, settings.DICOM_KEY, password="")
        if settings.DICOM_SENDERS_CA:
            context.load_verify_locations(settings.DICOM_SENDERS_CA)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise Refusal(
            "RETILOOP_DICOM_CERTIFICATE, RETILOOP_DICOM_KEY and any RETILOOP_DICOM_SENDERS_CA must "
            f"be readable PEM files, and the key must have no password: {error}"
        ) from None
    return context


def _feed_of(address: str, title: str) -> Feed | None:
    return next((feed for feed in feeds_at(address) if feed.ae_title == title.strip()), None)


def _check_sender(event: evt.Event) -> None:
    association, rejection = event.assoc, TRY_LATER
    requestor = association.requestor
    title = getattr(requestor.primitive, "calling_ae_title", "")
    try:
        if not (feed := _feed_of(requestor.address, title)):
            logger.warning("Refused %r at %s: no feed names it.", title, requestor.address)
            rejection = UNKNOWN_CALLING_TITLE
        elif Feed.objects.open().contains(feed):
            return
    except Exception as error:  # pynetdicom would swallow it, and accept the sender.
        logger.warning("Refused %r for now. %s", title, outage_behind(error) or type(error))
    association.acse.send_reject(*rejection)
    evt.trigger(association, evt.EVT_REJECTED, {})
    association.kill()


def _store(event: evt.Event) -> Dataset:
    sender, reply = event.assoc.requestor, Dataset()
    # The UID is only a name. Some cameras give it twice, so pictures are told apart by content.
    name = re.sub(r"[^\w.-]", "_", f"{event.file_meta.MediaStorageSOPInstanceUID}.dcm")
    status, comment = answer(sender.address, sender.ae_title, name, event.encoded_dataset())
    reply.Status = int(status)
    if comment:
        reply.ErrorComment = re.sub(r"[^ -\[\]-~]", "?", comment)[:LONGEST_COMMENT]
    return reply


def _limit_size(event: evt.Event) -> None:
    """pynetdicom holds a whole message in memory, however long its sender makes it."""
    association: Association = event.assoc
    transport = association.dul.socket
    assert transport is not None
    read: Callable[[int], bytearray] = transport.recv
    length = 0

    def read_within_limit(nr_bytes: int) -> bytearray:
        nonlocal length
        length += nr_bytes
        if length > LONGEST_PDU + (MAX_BYTES if association.is_established else 0):
            logger.warning("Dropped %s: it sent too much at once.", association.requestor.address)
            raise ConnectionAbortedError
        return read(nr_bytes)

    def count_afresh(event: evt.Event) -> None:
        nonlocal length
        length = 0

    transport.recv = read_within_limit  # type: ignore[method-assign]
    association.bind(evt.EVT_DIMSE_RECV, count_afresh)


def _leave_database(event: evt.Event) -> None:
    """Each association has a thread, and so a connection, of its own."""
    connection.close()
