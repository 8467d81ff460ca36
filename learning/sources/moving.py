"""Moving photographs to another camera.

Grades, the queue and the split belong to photographs and patients, so they come along untouched.
Vectors are filed by camera, and are copied. Models were fitted to a camera as it was, and go stale.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import safetensors.numpy
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from annotation import audit, clock
from annotation.chunks import in_chunks
from annotation.errors import Conflict
from annotation.files import DamagedFile, read_hashed, save_hashed
from annotation.grading.consensus import locked
from annotation.grading.eyes import follow_corrections
from annotation.grading.requests import mark_drawn
from annotation.importing.report import counted
from annotation.models import AuditEntry, Camera, FileName, Photograph, Project, User
from annotation.photographs.set_aside import sort_by_modality
from annotation.photographs.storing import camera_to_be
from imaging.modality import Modality
from inference.model_file import to_safetensors
from jobs.dispatch import enqueue
from learning.corrections.preview import GRADED, Preview
from learning.embeddings.field_masks import discard_heatmaps
from learning.models import Embedding, Look, ModelVersion, Shard
from learning.rounds.lifecycle import round_under_way

MOVED = "photograph.moved"
CHUNK = 500


@dataclass(frozen=True)
class Move:
    """What a move touches. No count in it depends on what a grader answered."""

    camera: Camera
    """Where the photographs go. It is unsaved until the first of them arrives."""
    is_new: bool
    ids: list[int]
    """Those that are not there already, in the order in which their vectors are stored, so that
    each chunk makes a new shard or two, and not one for every shard of the camera."""
    origins: list[Camera]
    patients: int
    graded: int
    """Photographs that have any grade."""
    remasked: int
    """Photographs that will be seen through another field mask, and so embedded again."""
    stale_versions: list[ModelVersion]

    @property
    def photographs(self) -> int:
        return len(self.ids)

    def __str__(self) -> str:
        return f"{counted(self.photographs, 'photograph')} to {self.camera}"

    @property
    def preview(self) -> Preview:
        effects = ["Grades, labels, the split and places in the queue stay as they are."]
        if self.remasked:
            effects.append(f"To be embedded again through another field mask: {self.remasked:,}.")
        of_grading = [f"With a grade: {self.graded:,}."]
        if self.graded:
            of_grading.append("Reports and verdicts go stale, for the cameras on both sides.")
        return Preview(
            self.camera.project,
            f"Move {self}{', a new camera' * self.is_new}",
            self.ids,
            self.patients,
            effects,
            stale_versions=self.stale_versions,
            of_grading=of_grading,
        )

    def account(self, *, dry_run: bool) -> str:
        """For the command line."""
        done = f"{'Would move' if dry_run else 'Moved'} {self}{', a new camera' * self.is_new}."
        return " ".join([done, *self.preview.sentences(None)])


def preview_move(*, project: Project, ids: Collection[int], to: str) -> Move:
    """What moving these to the camera named `to` would do. Other projects' ids are ignored."""
    camera = camera_to_be(project, to)
    shards = Embedding.objects.filter(photograph=OuterRef("pk")).order_by("shard").values("shard")
    shard = Coalesce(shards[:1], 0, output_field=IntegerField())
    others = project.photographs.exclude(camera=camera.pk).annotate(graded=GRADED, shard=shard)
    columns = ("shard", "draw", "pk", "camera", "patient__group", "graded", "field_mask")
    rows = sorted(
        row
        for chunk in in_chunks(set(ids), CHUNK)
        for row in others.filter(pk__in=chunk).values_list(*columns, named=True)
    )
    origins = project.cameras.in_bulk({row.camera for row in rows})
    if camera.pk is None and rows:
        camera.field_mask = origins[rows[0].camera].field_mask
    remasked = [
        row
        for row in rows
        if not row.field_mask and origins[row.camera].field_mask != camera.field_mask
    ]
    losing_grades = {row.camera for row in rows if row.graded}
    changed = losing_grades | {camera.pk} if losing_grades else set()
    return Move(
        camera=camera,
        is_new=camera.pk is None,
        ids=[row.pk for row in rows],
        origins=list(origins.values()),
        patients=len({row.patient__group for row in rows}),
        graded=sum(row.graded for row in rows),
        remasked=len(remasked),
        stale_versions=list(
            ModelVersion.objects.filter(camera__in=changed - {None})
            .select_related("camera")
            .order_by("camera", "number")
        ),
    )


def move_photographs(
    *, actor: User | None, project: Project, ids: Collection[int], to: str
) -> Move:
    """Move these to the camera named `to`, which is made if need be, and say what that touched.

    They go a chunk at a time, so graders never wait. After an interruption, each photograph is
    wholly in one camera or the other, and asking again moves the rest.
    """
    move = preview_move(project=project, ids=ids, to=to)
    if not move.ids:
        return move
    with locked(project.pk):
        camera = _begin(actor, move)
    for chunk in in_chunks(move.ids, CHUNK):
        copies = _copy_vectors(chunk, camera)
        with locked(project.pk):
            _move(actor, chunk, camera, copies)
    with locked(project.pk):
        for each in (camera, *move.origins):
            sort_by_modality(each, each.photographs.exclude(modality__in=[Modality.COLOUR, ""]))
        if move.remasked and camera.rounds.exists():
            enqueue("learning.embed_again", camera_id=camera.pk)
    return move


def _begin(actor: User | None, move: Move) -> Camera:
    project, wanted = move.camera.project, move.camera
    camera, _ = project.cameras.get_or_create(
        slug=wanted.slug, defaults={"name": wanted.name, "field_mask": wanted.field_mask}
    )
    for each in (*move.origins, camera):
        if running := round_under_way(each):
            raise Conflict(f"{running} is under way. Let it finish, or cancel it, first.")
        # Otherwise a newcomer that is early in the random order would stop test labels counting.
        mark_drawn(each)
    for origin in move.origins if move.graded else ():
        carry_looks(origin, camera)
    origins = [each.slug for each in move.origins]
    audit.record(
        actor, "photographs.moved", project, origins=origins, to=camera.slug, count=len(move.ids)
    )
    return camera


def carry_looks(origin: Camera, camera: Camera) -> None:
    """Test patients are no fresher for having moved."""
    theirs, ours = (Counter(c.looks.values_list("version", flat=True)) for c in (origin, camera))
    Look.objects.bulk_create(
        Look(version_id=version, camera=camera, purpose="before a move")
        for version in (theirs - ours).elements()
    )


@dataclass(frozen=True)
class _Copy:
    """A new file with some of a shard's vectors."""

    shard: Shard
    ids: list[int]
    file: str


def _copy_vectors(ids: Sequence[int], camera: Camera) -> list[_Copy]:
    by_shard, copies = defaultdict(list), []
    rows = Embedding.objects.filter(photograph__in=ids)
    for shard_id, pk in rows.values_list("shard", "photograph"):
        by_shard[shard_id].append(pk)
    for shard in Shard.objects.filter(pk__in=by_shard).order_by("pk"):
        try:
            arrays = safetensors.numpy.load(read_hashed(str(shard.file)))
        except DamagedFile:
            continue  # The camera's next round embeds them again.
        kept = np.isin(arrays["ids"], by_shard[shard.pk])
        content = to_safetensors({name: each[kept] for name, each in arrays.items()})
        file = save_hashed(f"embeddings/{camera.pk}/{shard.recipe_key}", content)
        copies.append(_Copy(shard, by_shard[shard.pk], file))
    return copies


def _move(actor: User | None, ids: Sequence[int], camera: Camera, copies: Sequence[_Copy]) -> None:
    camera.refresh_from_db()
    moving = Photograph.objects.filter(pk__in=ids).exclude(camera=camera)
    origins = Camera.objects.filter(pk__in=moving.values("camera"))
    _carry_vectors(moving, camera, copies)
    for origin in origins:
        leaving = moving.filter(camera=origin)
        if origin.field_mask != camera.field_mask:
            remasked = leaving.filter(field_mask__isnull=True)
            Embedding.objects.filter(photograph__in=remasked).delete()
            discard_heatmaps(remasked)
        if leaving.filter(GRADED).exists():
            _make_stale(origin, camera)
        _move_names(leaving, origin, camera)
        entry = {"actor": actor.username if actor else "", "created_at": clock.now()}
        details = {"was": {"camera": origin.slug}, "camera": camera.slug}
        AuditEntry.objects.bulk_create(
            AuditEntry(
                **entry, action=MOVED, project=camera.project, photograph_id=pk, details=details
            )
            for pk in leaving.values_list("pk", flat=True)
        )
    moving.update(camera=camera)
    follow_corrections(camera.project, ids)


def _carry_vectors(moving: QuerySet[Photograph], camera: Camera, copies: Sequence[_Copy]) -> None:
    embeddings = Embedding.objects.filter(photograph__in=moving)
    for copy in copies:
        rows = embeddings.filter(shard=copy.shard.pk, photograph__in=copy.ids)
        # If not, a patient was erased or a mask changed, and the file holds a vector that must go.
        if rows.count() == len(copy.ids):
            rows.update(
                shard=camera.shards.create(recipe_key=copy.shard.recipe_key, file=copy.file)
            )
        else:
            _delete_after_commit(copy.file)
    embeddings.exclude(shard__camera=camera).delete()
    for emptied in Shard.objects.filter(pk__in=[copy.shard.pk for copy in copies], embeddings=None):
        _delete_after_commit(str(emptied.file))
        emptied.delete()


def _delete_after_commit(name: str) -> None:
    transaction.on_commit(partial(default_storage.delete, name), robust=True)


def _make_stale(*cameras: Camera) -> None:
    Camera.objects.filter(pk__in=[each.pk for each in cameras]).update(moved_at=clock.now())
    # Without its digest, the next round trains anew even if it would use the same labels.
    ModelVersion.objects.filter(camera__in=cameras).update(digest="")


def _move_names(leaving: QuerySet[Photograph], origin: Camera, camera: Camera) -> None:
    """So that a sheet about the new camera finds them. It may know a name already."""
    same = {name: OuterRef(name) for name in ("photograph", "name", "folder")}
    known = Exists(FileName.objects.filter(Q(**same), camera=camera))
    FileName.objects.filter(~known, photograph__in=leaving, camera=origin).update(camera=camera)
