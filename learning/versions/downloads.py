"""A version's bundle for download. A worker makes it, as that takes torch."""

import hashlib
import json
from typing import Any, BinaryIO

from django.utils import timezone

from annotation import audit
from annotation.errors import Refusal
from annotation.files import DamagedFile, open_hashed, save_hashed
from annotation.grading.consensus import locked
from annotation.models import User
from annotation.typed_json import as_json
from inference.model_file import BundleFormat
from jobs.dispatch import enqueue
from jobs.models import UNFINISHED
from jobs.runner import Attempt
from learning.models import BundleFile, ModelVersion
from learning.starters.meanings import meanings_of
from learning.starters.starter import fingerprint
from learning.training.provenance import presumes_patients
from learning.versions.promotion import Standing, version_standing


def about(version: ModelVersion) -> dict[str, Any]:
    """The bundle's description of the version. It is dated, because the standing can change."""
    standing, project = version_standing(version), version.camera.project
    protocol = project.protocol_versions.get(number=version.settings.protocol_version).protocol
    return {
        "project": project.slug,
        "fingerprint": fingerprint(project),
        "camera": version.camera.slug,
        "monochrome": version.camera.monochrome,
        "outline": version.camera.mask_outline,
        "version": version.number,
        "created_at": version.created_at.isoformat(),
        "code_version": version.code_version,
        "settings": as_json(version.settings),
        "meanings": as_json(meanings_of(protocol)),
        "as_of": timezone.localdate().isoformat(),
        "standing": standing.value,
        "passed": standing == Standing.PASSED,
        "gate": as_json(version.judgement),
        "operating_points": as_json(version.operating_points),
        "evaluation": as_json(version.evaluation),
        "patients_presumed": presumes_patients(version, at=version.judged_at),
        "stale": version.stale,
        "holds_erased": version.holds_erased,
    }


def file_name(version: ModelVersion, format: BundleFormat) -> str:
    return f"{version.camera.project.slug}-{version.camera.slug}-{version.number}.{format}"


def fetch_bundle(*, actor: User, version: ModelVersion, format: BundleFormat) -> BinaryIO | None:
    """The open file, or None while it is being made. After a refusal, the next call tries again."""
    project, basis = version.camera.project, _basis(about(version))
    row = BundleFile.objects.filter(version=version, format=format)
    current = row.filter(basis=basis)
    file = None
    if name := current.values_list("file", flat=True).first():
        try:
            file = open_hashed(name)
        except DamagedFile:
            current.filter(file=name).update(basis="")  # So it is made again.
    with locked(project.pk):
        made = row.select_related("job").first()
        if made and made.basis == basis:
            if file is None:  # It was finished a moment ago.
                return None
            audit.record(
                actor, "model.exported", project, camera=version.camera.slug, number=version.number
            )
        elif made and made.job and made.job.status in UNFINISHED:
            return None
        elif made and made.job and made.job.error:
            BundleFile.objects.filter(pk=made.pk).update(job=None)
        else:
            job = enqueue("learning.make_bundle", version_id=version.pk, format=format.value)
            BundleFile.objects.update_or_create(
                version=version, format=format, defaults={"job": job}
            )
            return None
    if made.basis != basis and made.job:
        raise Refusal(f"The bundle could not be made: {made.job.error}")
    return file


def store_bundle(
    attempt: Attempt,
    version: ModelVersion,
    format: BundleFormat,
    content: bytes,
    said: dict[str, Any],
) -> None:
    """Store a finished bundle. `said` is the `about` in it, which may be out of date by now."""
    name = save_hashed(f"models/{version.camera_id}/bundles", content)
    row = BundleFile.objects.filter(version=version, format=format)
    with attempt.writing():
        earlier = row.get().file
        row.update(file=name, basis=_basis(said))
    earlier.delete(save=False)


def _basis(said: dict[str, Any]) -> str:
    """A digest of the description without its date, so that a new day needs no new file."""
    undated = {name: value for name, value in said.items() if name != "as_of"}
    return hashlib.sha256(json.dumps(undated, sort_keys=True).encode()).hexdigest()
