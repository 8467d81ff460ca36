import pytest

from tests.integration.annotation.conftest import desk  # noqa: F401
from tests.integration.learning.conftest import clinic  # noqa: F401


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    """These tests count the stored files, and delete whole folders of them."""
    settings.MEDIA_ROOT = tmp_path / "files"
