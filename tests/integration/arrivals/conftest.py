import pytest
from django.core.files.storage import default_storage

from annotation.files import files_in
from tests.support.feeds import Clinic


@pytest.fixture
def clinic(study, tmp_path, settings, monkeypatch, django_capture_on_commit_callbacks):
    settings.WATCH_ROOT = tmp_path / "cameras"
    monkeypatch.setattr("learning.arrivals.watching.RESTS_PER_LOOK", 0)
    monkeypatch.setattr("learning.arrivals.placing.BATCH_SECONDS", 3600)
    monkeypatch.setattr("jobs.dispatch.send_ready", lambda: None)
    for name in list(files_in("arrivals")):  # Earlier tests' rows are gone, but not their files.
        default_storage.delete(name)
    return Clinic(study, settings.WATCH_ROOT, django_capture_on_commit_callbacks)
