"""Importing an outside model's predictions. The whole sheet is checked before any is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.text import slugify

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.chunks import in_chunks
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.importing.background import KEPT_FOR
from annotation.importing.report import ImportReport, Outcome, Progress, counted
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.graded_rows import graded_rows
from annotation.models import Photograph, Project, User
from imaging.details.faults import Faults
from learning.models import OutsideAnswer, OutsideModel
from learning.models.outside import UNFINISHED_IMPORT
from learning.outside.lookup import find_model
from learning.outside.sheets import PredictionReader, Scores
from methods.learners.examples import REFERABLE, UNGRADABLE

CHUNK = 2000
DEFINING = ("targets", "thresholds", "test_only")
"""With its answers, these make a model what it is."""


@dataclass
class SheetPredictions:
    """What a sheet says, by photograph."""

    answers: dict[int, Scores] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    in_sample: bool = False


def import_predictions(
    *, actor: User | None, project: Project, sheet: Sheet, progress: Progress
) -> ImportReport:
    """Store the sheet under the name in its options, as that name's next revision.

    It adds to what the name has. Changing or dropping any of that takes `replace`.
    """
    options, report, reader = sheet.options, ImportReport(), PredictionReader(sheet)
    model = _unsaved(project, options.name)
    model.thresholds, given = reader.thresholds(), _read(project, sheet, reader, report)
    answered = set[str]().union(*given.answers.values())
    model.targets = [name for name in reader.targets if name in answered]
    model.test_only = options.test_only or given.in_sample

    # A dry run ignores what is stored, or it could be used to find out what that is.
    earlier = None if options.dry_run else find_model(project, options.name)
    stored = dict(earlier.answers.values_list("photograph", "scores").iterator()) if earlier else {}
    answers = given.answers
    if earlier and not options.replace:
        _refuse_changes(earlier, stored, model, answers)
        answers = stored | answers
        model.targets = list(dict.fromkeys([*earlier.targets, *model.targets]))
        model.thresholds = earlier.thresholds | model.thresholds
        model.test_only |= earlier.test_only
    model.thresholds = {n: each for n, each in model.thresholds.items() if n in model.targets}
    model.calls_only = [
        name
        for name in model.targets
        if all(each.get(name, 0) in (0, 1) for each in answers.values())
    ]

    if not options.dry_run:
        if actor:
            Disclosure.to(actor, project).reveal(given.answers)
        same = earlier and all(getattr(earlier, key) == getattr(model, key) for key in DEFINING)
        if not same or answers != stored:
            _store(actor, model, answers, earlier, progress)

    unused, report.results = report.results, []
    for pk, name in given.names.items():
        outcome = Outcome.READY if options.dry_run else _outcome(stored.get(pk), given.answers[pk])
        report.add(name, outcome)
    report.results += unused
    report.notes += _notes(model, answers, sheet, reader)
    if options.dry_run and not options.replace and find_model(project, options.name):
        report.notes.append(
            f"“{model.name}” is already stored, and a preview does not compare with it. "
            "The import is refused if it changes an answer, unless you replace them (--replace)."
        )
    return report


def _unsaved(project: Project, name: str) -> OutsideModel:
    model = OutsideModel(project=project, name=" ".join(name.split()))
    model.slug = slugify(name, allow_unicode=True)
    try:
        model.clean_fields(exclude=["targets", "calls_only", "thresholds"])
    except ValidationError:
        raise Refusal(
            "The model needs a name, with a letter or digit and at most 50 characters (--name)."
        ) from None
    return model


def _read(
    project: Project, sheet: Sheet, reader: PredictionReader, report: ImportReport
) -> SheetPredictions:
    given, faults = SheetPredictions(), Faults()
    by_copy: dict[int, tuple[str, Scores]] = {}
    for row in graded_rows(project, sheet, faults, report):
        with faults.at(place := row.row.place):
            scores = reader.scores(row.row)
            given.in_sample |= reader.is_in_sample(row.row)
            if row.photographs and not scores:
                report.add(f"{place}: {row.photographs[0].name}", Outcome.NO_ANSWERS)
            for pk, name, _ in row.photographs if scores else ():
                first, theirs = by_copy.setdefault(row.copies[pk], (place, scores))
                if theirs != scores:
                    raise Refusal(f"“{name}” has other answers in {first.lower()}. Keep one.")
                given.names.setdefault(pk, name)
                if given.answers.setdefault(pk, scores) != scores:
                    said = f"is the same picture as {given.names[pk]}, whose answers are kept"
                    report.add(name, Outcome.COPY, said)
    faults.refuse_if_any()
    if not any(REFERABLE in scores for scores in given.answers.values()):
        raise Refusal("No row of the sheet has both a photograph and a score or call for referral.")
    return given


def _refuse_changes(
    earlier: OutsideModel, stored: dict[int, Scores], model: OutsideModel, given: dict[int, Scores]
) -> None:
    changed = sum(stored.get(pk, scores) != scores for pk, scores in given.items())
    moved = any(
        earlier.thresholds.get(name, each) != each for name, each in model.thresholds.items()
    )
    if changed or moved:
        what = f"other answers for {counted(changed, 'photograph')}" if changed else ""
        raise Refusal(
            f"Nothing was stored. {earlier} has {what or 'another threshold'}. Give this sheet "
            "another name, or let it take the place of all that is stored (--replace)."
        )


def _store(
    actor: User | None,
    model: OutsideModel,
    answers: dict[int, Scores],
    earlier: OutsideModel | None,
    progress: Progress,
) -> None:
    """Write in short steps, so that graders never wait. Only the last makes the model visible."""
    project = model.project
    abandoned = project.outside_models.filter(created_at__lt=timezone.now() - KEPT_FOR)
    abandoned.filter(revision=UNFINISHED_IMPORT).delete()
    model.save()
    for step, ids in enumerate(in_chunks(answers, CHUNK)):
        progress(step * CHUNK, len(answers))
        with locked(project.pk):
            # A patient may have been erased since the sheet was read.
            present = Photograph.objects.filter(pk__in=ids).values_list("pk", flat=True)
            OutsideAnswer.objects.bulk_create(
                OutsideAnswer(model_id=model.pk, photograph_id=pk, scores=answers[pk])
                for pk in present
            )
    with locked(project.pk):
        if find_model(project, model.name) != earlier:
            raise Conflict(f"{model.name} was imported by somebody else meanwhile. Try again.")
        model.revision = earlier.revision + 1 if earlier else 1
        model.save(update_fields=["revision"])
        audit.record(
            actor,
            "predictions.imported",
            project,
            outside=str(model),
            photographs=len(answers),
            thresholds=[f"{name}={each:g}" for name, each in model.thresholds.items()],
        )


def _outcome(stored: Scores | None, given: Scores) -> Outcome:
    if stored is None:
        return Outcome.ADDED
    return Outcome.UNCHANGED if stored == given else Outcome.UPDATED


def _notes(
    model: OutsideModel, answers: dict[int, Scores], sheet: Sheet, reader: PredictionReader
) -> Iterator[str]:
    for name in model.targets:
        scores = [each[name] for each in answers.values() if name in each]
        if name in model.calls_only:
            yield (
                f"{name}: {counted(len(scores), 'call')}, {sum(scores):,.0f} positive. "
                "Without scores there is no AUROC or calibration."
            )
        elif (threshold := model.thresholds.get(name)) is not None:
            positive = sum(score >= threshold for score in scores)
            yield f"{name}: {counted(len(scores), 'score')}, {positive:,} from {threshold:g} up."
        else:
            yield (
                f"{name}: {counted(len(scores), 'score')}. No threshold was given (--threshold), "
                "so one will be fitted without the test patients."
            )
    if rejected := sum(UNGRADABLE in each for each in answers.values()):
        yield f"It calls {counted(rejected, 'photograph')} ungradable, which counts as a referral."
    cameras = dict(model.project.photographs.admitted().values_list("pk", "camera").iterator())
    covered = {cameras.get(pk) for pk in answers}
    if silent := sum(camera in covered and pk not in answers for pk, camera in cameras.items()):
        yield (
            f"It has no answer for {counted(silent, 'photograph')} of its cameras. "
            "Where it is judged on those, each counts as a wrong answer."
        )
    if model.test_only:
        yield "It may have learned from this project, so it is judged on test patients alone."
    read = [*reader.columns, *sheet.single.values()]
    if unread := [each.heading for each in sheet.columns if each.heading and each not in read]:
        yield f"Columns not read: {', '.join(unread)}."
