"""DCMTK's programs as the peers of a real receiver, and photographs in every transfer syntax."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid

from imaging.decoding.dicom_plugin import JPEG_2000
from tests.support.cast import as_file
from tests.support.dicom import dicom

HOST = "127.0.0.1"
PROFILE = """
[[TransferSyntaxes]]
[Only]
TransferSyntax1 = {syntax}
[[PresentationContexts]]
[Only]
PresentationContext1 = OphthalmicPhotography8BitImageStorage\\Only
[[Profiles]]
[Only]
PresentationContexts = Only
"""
# Without it, DCMTK waits 40 ms for an acknowledgement with every picture.
QUICK = {"TCP_NODELAY": "1"}


def program(name):
    """pynetdicom installs scripts of the same names, but no dcmdump."""
    beside = shutil.which("dcmdump")
    return beside and Path(beside).with_name(name)


def encoded(image, syntax, **tags):
    """A DICOM file of this RGB image."""
    pixels = np.asarray(image)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
        frame, colours = as_file(image, quality=92).read(), "YBR_FULL_422"
        return dicom(pixels, frame=frame, syntax=syntax, PhotometricInterpretation=colours, **tags)
    if syntax == uid.RLELossless:
        dataset = pydicom.dcmread(io.BytesIO(dicom(pixels, **tags)))
        dataset.compress(syntax, generate_instance_uid=False)
        dataset.save_as(file := io.BytesIO())
        return file.getvalue()
    return dicom(pixels, frame=_frame(pixels, syntax), syntax=syntax, **tags)


def _frame(pixels, syntax):
    if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
        return imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1)
    if syntax in (uid.JPEGLSLossless, uid.JPEGLSNearLossless):
        return imagecodecs.jpegls_encode(pixels, level=int(syntax == uid.JPEGLSNearLossless))
    if syntax in (uid.JPEG2000Lossless, uid.JPEG2000):
        return imagecodecs.jpeg2k_encode(pixels, codecformat="J2K", reversible=True, mct=False)
    return imagecodecs.htj2k_encode(pixels, rgb=False) if syntax in JPEG_2000 else None


@contextmanager
def receiving(site):
    """Run `receive`, and give its process and port."""
    site.log = site.home.with_name("receive.log")
    with site.log.open("w") as log:
        command = [*site.program, "receive"]
        site.server = subprocess.Popen(command, env=site.environment, stdout=log, stderr=log)
    with site.server as process:
        try:
            yield process, int(site.printed(r"port (\d+),"))
        finally:
            process.terminate()


def echo(port, title, *options):
    command = [program("echoscu"), "--aetitle", title, *map(str, options), HOST, str(port)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@cache
def knows(syntax):
    """High-Throughput JPEG 2000 is newer than Debian 12's DCMTK."""
    version = subprocess.run(
        [program("storescu"), "--version"], capture_output=True, text=True
    ).stdout
    numbers = tuple(map(int, re.search(r"v(\d+)\.(\d+)\.(\d+)", version).groups()))
    return "High-Throughput" not in syntax.name or numbers >= (3, 6, 9)


def store(port, title, files, syntax, *options):
    """Send the files in this syntax and no other. Yields each as its success is answered."""
    if knows(syntax):
        (profile := files[0].with_name("profile.cfg")).write_text(PROFILE.format(syntax=syntax))
        sending = [program("storescu"), "--verbose", "--config-file", profile, "Only", "--aetitle"]
    else:
        sending = [sys.executable, "-m", "pynetdicom", "storescu", "-v", "-cx", "-aet"]
    command = list(map(str, [*sending, title, *options, HOST, port, *files]))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | QUICK, **output) as sender:
        for line in sender.stdout:
            if "Sending file: " in line:
                file = Path(line.partition("Sending file: ")[2].strip())
            elif re.search(r"Received Store Response \((Success|Status: 0x0000)", line):
                yield file


def certificate(folder, name):
    """The paths of a new key, and of a certificate that it has signed itself."""
    key, signed = folder / f"{name}.key", folder / f"{name}.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
            *("-subj", f"/CN={name}", "-keyout", key, "-out", signed),
        ],
        check=True,
        capture_output=True,
    )
    return key, signed
