import hashlib
import os

import pytest

from imaging import render
from tests.support.cast import reusing_pictures


def once_for_each_picture(analyse):
    results = {}

    def remembered(image):
        key = image.size, image.mode, hashlib.sha256(image.tobytes()).digest()
        if key not in results:
            results[key] = analyse(image)
        return results[key]

    return remembered


ANALYSES = {
    name: once_for_each_picture(getattr(render, name)) for name in ("find_outline", "modality_of")
}


@pytest.fixture(scope="module", autouse=True)
def _remembered_analyses():
    """These depend only on the pixels, and would take most of the time of an import or a round."""
    with pytest.MonkeyPatch.context() as patch:
        for name, remembered in ANALYSES.items():
            patch.setattr(render, name, remembered)
        yield


@pytest.fixture(scope="module", autouse=True)
def _no_waiting_for_the_disk():
    """No file here has to outlast a power cut. tests/e2e checks that stored files are flushed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(autouse=True)
def _same_pictures_for_each_test():
    with reusing_pictures():
        yield
