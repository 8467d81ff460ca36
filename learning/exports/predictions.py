"""A model's probabilities for every photograph of its camera, as a table."""

from collections.abc import Iterator

from django.db.models import Subquery

from annotation.export.attributes import ExportedAttributes
from annotation.export.columns import PHOTOGRAPH_COLUMNS, ExportColumn, Row
from annotation.export.formats import FORMATS, check_fits
from annotation.export.selection import Selection
from annotation.models import Camera, Split, User
from learning.exports.computing import Wanted
from learning.exports.in_sample import InSample
from learning.exports.rows import CameraRows, Entry
from learning.exports.scores import score_by, targets_of, with_mask
from learning.reports.requests import numbered
from learning.versions.gate import record_first_look
from learning.versions.lookup import warnings
from learning.versions.promotion import promoted

ABOUT_SCORES = ("turned_away", "in_sample", "in_sample_reason", "model", "missing")
LOOK = "export"


class PredictionsExport(CameraRows):
    def __init__(
        self,
        *,
        actor: User | None,
        camera: Camera,
        selection: Selection,
        number: int | None = None,
        format: str = "csv",
    ) -> None:
        """Without a `number`, it takes the newest model, as bundles and reports do."""
        self.version, self.format = numbered(camera, number), format
        wanted = Wanted(camera, selection.split, self.version.recipes, self.version)
        super().__init__(wanted, selection, actor)
        check_fits(wanted.photographs.count, format)
        self.file_name = f"{self.project.slug}-{camera.slug}-{self.version.number}-predictions"
        self.file_name += f".{format}"
        self.content_type = FORMATS[format].content_type
        self._targets = [*map(self.project.protocol.target_name, targets_of(self.version))]
        self._key = self.project.protocol.target_key
        # A target may have one of these names, but none can end with an underscore.
        self._about = [f"{name}_" if name in self._targets else name for name in ABOUT_SCORES]
        self._attributes = ExportedAttributes(self.project, selection, taken=self._targets)

    def download(self) -> Iterator[bytes]:
        """Call it once `computing` has nothing left to wait for."""
        self.record_download("predictions.exported", number=self.version.number, format=self.format)
        own = (ExportColumn(header=name, identifying=False) for name in self._targets + self._about)
        columns = [*PHOTOGRAPH_COLUMNS, *own, *self._attributes.columns]
        return FORMATS[self.format].write(columns, self._scored_rows())

    def notes(self) -> Iterator[str]:
        """What the file's reader should know."""
        version = self.version
        if (in_use := promoted(version.camera)) and in_use != version:
            yield f"These are model {version.number}'s. The camera screens with {in_use.number}."
        yield from warnings(version)
        if unlearned := [
            name for name in self._targets if self._key(name) not in version.thresholds
        ]:
            yield f"Columns that are empty for want of examples: {', '.join(unlearned)}."
        if starter := version.settings.starter:
            yield (
                f"It builds on {starter.title}. Photographs that the starter learned from on "
                "another server cannot be recognised, and are not marked as in-sample."
            )

    def _scored_rows(self) -> Iterator[Row]:
        score, in_sample, looked = score_by(self.version), InSample(self.version), False
        photographs = with_mask(self.wanted.photographs).annotate(
            computed=Subquery(score.values("probabilities")),
            turned_away=Subquery(score.values("turned_away")),
        )
        for chunk in self.chunks(photographs, ["turned_away", "patient__group", "attributes"]):
            splits = {entry.record.patient__split for entry in chunk if not entry.missing}
            if Split.TEST in splits and not looked:
                looked = True
                record_first_look(self.version, actor=self.actor, purpose=LOOK)
            yield from (self._row(entry, in_sample) for entry in chunk)

    def _row(self, entry: Entry, in_sample: InSample) -> Row:
        row, record, missing = entry
        probabilities = {} if missing else record.computed
        row |= {name: probabilities.get(self._key(name)) for name in self._targets}
        turned_away = None if missing else record.turned_away
        seen = reason = None
        if record.open_split:  # Either would give the split away.
            reason = in_sample.reason(record.pk, record.patient__group)
            seen = "yes" if reason else "no"
        about = (turned_away, seen, reason, self.version.number, missing)
        row.update(zip(self._about, about, strict=True))
        return row | self._attributes.row(record.attributes, blind=record.unread)
