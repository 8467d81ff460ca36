"""Choosing and sorting a project's photographs by query string."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, get_args
from typing import Protocol as Interface

import django_filters as filters
from django import forms
from django.conf import settings
from django.db.models import Case, F, OrderBy, Q, QuerySet, TextChoices, TextField, When
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Length, NullIf
from django.db.models.lookups import Contains, Exact
from django.utils.module_loading import import_string

from annotation.blinding.disclosure import Disclosure, ShownPhotograph
from annotation.grading.policies import Resolution
from annotation.models import (
    Assignment,
    Eye,
    FileName,
    Membership,
    Patient,
    Photograph,
    Project,
    Split,
    User,
)
from annotation.models.photographs import SetAsideReason
from annotation.photographs.attributes import common_attributes, having_attribute
from annotation.photographs.patients import patients_with_id
from annotation.projects import staffing
from annotation.protocols.schema import REFERABLE, Finding, Protocol
from imaging.details.tables import key as plain_heading

Photographs = QuerySet[Photograph]

ON_SCORES = {"score_from", "score_to", "sort:score", "sort:-score"}
ON_LABELS = {"resolution", "answer", "target", "gold", "sort:-grade", *ON_SCORES}
"""Whoever sees what these match, or in which order, has been told of its consensus or score."""
ON_PROGRESS = {*ON_LABELS, "state", "stranded"}

DATED = Q(visit__regex=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$")
"""Imports write every date in this form, whose order as text is the order in time."""
STATES = dict(Photograph.State.choices) | {Photograph.State.FINAL: "Labelled"}
DECIDED_BY = {
    Resolution.AGREED: "Graders who agreed",
    Resolution.ADJUDICATED: "The adjudicator",
    Resolution.SINGLE: "One grader",
    Resolution.MODEL_AGREED: "One grader, and a model agreed",
    Resolution.IMPORTED: "An imported sheet",
    Resolution.UNRESOLVED: "Nobody: the graders differed",
    Resolution.EXCLUDED: "Nobody: it was excluded",
}


class Sort(TextChoices):
    """Without one, photographs come in the order of import."""

    LAST_IMPORTED = "-imported", "Last imported"
    FILE = "file", "File name"
    PATIENT = "patient", "Patient id"
    NEWEST_VISIT = "-date", "Newest visit"
    OLDEST_VISIT = "date", "Oldest visit"
    WORST_GRADE = "-grade", "Worst grade"
    HIGHEST_SCORE = "-score", "Highest score"
    LOWEST_SCORE = "score", "Lowest score"


class Scores(Interface):
    """Models' scores. `learning` holds them, and the setting GALLERY_SCORES names its class."""

    def __init__(self, project: Project) -> None: ...

    def attached_to(self, photographs: Photographs) -> QuerySet[Any]:
        """With the alias `score`: the probability of the main target, or null."""

    def record_shown(self, ids: Collection[int], viewer: User) -> None: ...


@dataclass(frozen=True)
class Match(ShownPhotograph):
    score: float | None
    """Only where the query was about scores."""


def tick(label: str, method: str) -> filters.BooleanFilter:
    return filters.BooleanFilter(label=label, method=method, widget=forms.CheckboxInput)


def day(label: str, lookup: str) -> filters.DateFilter:
    widget = forms.DateInput({"type": "date"})
    return filters.DateFilter(lookup, label=label, method="_dated", widget=widget)


def probability(label: str, lookup: str) -> filters.NumberFilter:
    widget = forms.NumberInput({"placeholder": "0 to 1"})
    return filters.NumberFilter(
        lookup, label=label, method="_scored", min_value=0, max_value=1, widget=widget
    )


class PhotographFilter(filters.FilterSet):
    """A project's photographs. A faulty query matches nothing.

    A query about grades, scores, progress or split, also one that only sorts by them, never
    matches a photograph that is hidden from the member.
    """

    search = filters.CharFilter(label="Name or id contains", method="_search", max_length=500)
    patient = filters.CharFilter(label="Patient id", method="_patient", max_length=110)
    camera = filters.ChoiceFilter("camera__slug", label="Camera")
    state = filters.ChoiceFilter(label="Progress", choices=list(STATES.items()))
    set_aside = filters.ChoiceFilter(
        label="Set aside",
        choices=[("any", "For any reason"), *SetAsideReason.choices],
        method="_set_aside",
    )
    split = filters.ChoiceFilter(label="Split", choices=Split.choices, method="_split")
    cohort = filters.ChoiceFilter(label="Cohort", method="_cohort")
    eye = filters.ChoiceFilter(label="Eye", choices=Eye.choices)
    field = filters.ChoiceFilter(label="Field")
    resolution = filters.ChoiceFilter(
        "consensus__resolution", label="Label decided by", choices=list(DECIDED_BY.items())
    )
    answer = filters.ChoiceFilter("consensus__answers", label="Grade", method="_says")
    target = filters.ChoiceFilter("consensus__targets", label="Finding", method="_says")
    date_from = day("Visit on or after", "visit__gte")
    date_to = day("Visit on or before", "visit__lte")
    attribute = filters.CharFilter(
        label="Attribute",
        method="_attribute",
        max_length=200,
        widget=forms.TextInput({"list": "attributes"}),
    )
    value = filters.CharFilter(
        label="Attribute's value",
        method="_part_of_attribute",
        max_length=500,
        widget=forms.TextInput({"placeholder": "F, >60 or 40-60"}),
    )
    score_from = probability("Model score at least", "score__gte")
    score_to = probability("Model score at most", "score__lte")
    gold = tick("Marked as gold", "_gold")
    skipped = tick("Skipped by a grader", "_skipped")
    copies = tick("Has a near copy", "_copies")
    stranded = tick("Cannot be finished", "_stranded")
    sort = filters.ChoiceFilter(label="Sort by", choices=Sort.choices, method="_sort")

    def __init__(self, data: Mapping[str, Any], *, member: Membership) -> None:
        self.member, project = member, member.project
        self.disclosure = Disclosure(member)
        super().__init__(data, project.photographs.order_by("pk"))
        protocols = [version.protocol for version in project.labelling_versions()]
        for name, choices in {
            "camera": project.cameras.values_list("slug", "name"),
            "cohort": project.cohorts.values_list("slug", "name"),
            "field": [(field, field) for field in field_names(project) if field],
            "answer": _answer_choices(protocols),
            "target": _target_choices(protocols),
        }.items():
            self.filters[name].extra["choices"] = list(choices)
        if not self.filters["cohort"].extra["choices"]:
            del self.filters["cohort"]
        for each in self.filters.values():
            if isinstance(each, filters.ChoiceFilter):
                each.extra["empty_label"] = "Any"
        self.filters["set_aside"].extra["empty_label"] = "Either way"
        self.filters["sort"].extra["empty_label"] = "First imported"
        if self.is_valid():
            self._check_pairs()

    @cached_property
    def scores(self) -> Scores:
        scores: type[Scores] = import_string(settings.GALLERY_SCORES)
        return scores(self.member.project)

    @cached_property
    def attributes(self) -> list[str]:
        """Names to suggest."""
        return common_attributes(self.member.project)

    @property
    def used(self) -> set[str]:
        """The names of the filters in use, and the order as "sort:-date"."""
        cleaned = self.form.cleaned_data if self.is_valid() else {}
        given = (name for name, value in cleaned.items() if _is_given(value))
        return {f"sort:{cleaned[name]}" if name == "sort" else name for name in given}

    @property
    def tells_labels(self) -> bool:
        return bool(self.used & ON_LABELS)

    @property
    def tells_scores(self) -> bool:
        return bool(self.used & ON_SCORES)

    @property
    def leaves_out_hidden(self) -> bool:
        telling = {*ON_PROGRESS, "split", "cohort", "skipped"}
        return bool(self.used & telling) or self._attribute_is_kept_from_readers

    def show(self, ids: Collection[int], *, labels: bool = False) -> list[Match]:
        """Some of the matches, in the order given. What the query tells of them is shown."""
        shown = self.disclosure.show_photographs(ids, labels=labels or self.tells_labels)
        scores = self._show_scores(ids) if self.tells_scores else {}
        by_id = {each.photograph.pk: each for each in shown}
        return [Match(**vars(by_id[pk]), score=scores.get(pk)) for pk in ids if pk in by_id]

    def filter_queryset(self, photographs: Photographs) -> Photographs:
        if not self.is_valid():
            return photographs.none()
        if self.tells_scores:
            withheld = self.disclosure.withheld(photographs)
            photographs = self.scores.attached_to(photographs.exclude(pk__in=withheld))
        if self.tells_scores or self._attribute_is_kept_from_readers:
            photographs = photographs.exclude(self.disclosure.unread())
        elif self.used & ON_PROGRESS:
            photographs = photographs.exclude(self.disclosure.hidden())
        return super().filter_queryset(photographs)

    def _check_pairs(self) -> None:
        given = dict(self.form.cleaned_data)
        if given["value"] and not given["attribute"]:
            self.form.add_error("attribute", "Say which attribute has this value.")
        for first, last, problem in [
            ("date_from", "date_to", "This is before the first date."),
            ("score_from", "score_to", "This is below the least score."),
        ]:
            if None not in (given[first], given[last]) and given[first] > given[last]:
                self.form.add_error(last, problem)

    def _show_scores(self, ids: Collection[int]) -> dict[int, float]:
        chosen = self.scores.attached_to(self.member.project.photographs.filter(pk__in=ids))
        rows = chosen.filter(score__isnull=False).values_list("pk", F("score"))
        scores = dict(self.disclosure.show_opinions(rows, lambda row: row[0]))
        self.scores.record_shown(scores, self.member.user)
        return scores

    @cached_property
    def _attribute_name(self) -> str:
        """As it is stored. A sheet's heading "Visual acuity" was stored as `visual_acuity`."""
        given = self.form.cleaned_data["attribute"]
        return given if given in self.attributes else plain_heading(given)

    @property
    def _attribute_is_kept_from_readers(self) -> bool:
        """One that the protocol does not show to graders may hold a diagnosis."""
        named = self.member.project.protocol.attributes
        return "attribute" in self.used and self._attribute_name not in named

    def _attribute(self, photographs: Photographs, name: str, given: str) -> Photographs:
        wanted = self.form.cleaned_data["value"]
        return photographs.filter(having_attribute(self._attribute_name, wanted))

    def _part_of_attribute(self, photographs: Photographs, name: str, value: str) -> Photographs:
        return photographs

    def _dated(self, photographs: Photographs, lookup: str, day: date) -> Photographs:
        return photographs.filter(**{lookup: day.isoformat()}).filter(DATED)

    def _scored(self, photographs: Photographs, lookup: str, limit: Decimal) -> Photographs:
        return photographs.filter(**{lookup: float(limit)})

    def _sort(self, photographs: Photographs, name: str, sort: str) -> Photographs:
        """Those that lack what is sorted by come last, and equals in the order of import."""
        keys: list[Any]
        match sort.removeprefix("-"):
            case "imported":
                keys = [F("pk")]
            case "file":
                keys = [F("name")]
            case "patient":  # By length first, so that 9 comes before 10.
                length = NullIf(Length("patient__key"), 0)
                keys = [length, *map(F, ("patient__key", "patient__number", "visit"))]
            case "date":
                keys = [Case(When(DATED, then="visit"))]
            case "grade":
                keys = _severity(self.member.project.protocol)
            case _:
                keys = [F("score")]
        descending = sort.startswith("-")
        order = (OrderBy(key, descending=descending, nulls_last=True) for key in keys)
        return photographs.order_by(*order, "pk")

    def _search(self, photographs: Photographs, name: str, text: str) -> Photographs:
        project = self.member.project
        files = FileName.objects.filter(camera__project=project, name__icontains=text)
        patients = project.patients.filter(identifier__icontains=text)
        named = Q(pk__in=files.values("photograph"))
        return photographs.filter(named | _of(patients) | _of(patients_with_id(project, text)))

    def _patient(self, photographs: Photographs, name: str, identifier: str) -> Photographs:
        patients = list(patients_with_id(self.member.project, identifier))
        # A union, because SQLite would answer an OR by reading all of the project's photographs.
        own = Photograph.objects.filter(patient__in=patients).values_list("pk", flat=True)
        copies = FileName.objects.filter(patient__in=patients).values_list("photograph", flat=True)
        return photographs.filter(pk__in=own.union(copies) if patients else [])

    def _set_aside(self, photographs: Photographs, name: str, reason: str) -> Photographs:
        reasons = SetAsideReason.values if reason == "any" else [reason]
        return photographs.filter(state=Photograph.State.SET_ASIDE, set_aside_reason__in=reasons)

    def _split(self, photographs: Photographs, name: str, split: str) -> Photographs:
        return self._of_patients(photographs, split=split)

    def _cohort(self, photographs: Photographs, name: str, slug: str) -> Photographs:
        return self._of_patients(photographs, split=Split.COHORT, cohort__slug=slug)

    def _of_patients(self, photographs: Photographs, **side: str) -> Photographs:
        # With a join, SQLite would work out for every photograph whether its split may be told.
        patients = self.member.project.patients.filter(**side)
        return photographs.filter(self.disclosure.open_split(), patient__in=patients)

    def _says(self, photographs: Photographs, column: str, choice: str) -> Photographs:
        key, value = choice.split(":")
        said = _said(column, key)
        return photographs.filter(Exact(said, value) | Contains(said, f'"{value}"'))

    def _gold(self, photographs: Photographs, name: str, on: bool) -> Photographs:
        return photographs.filter(gold=True) if on else photographs

    def _copies(self, photographs: Photographs, name: str, on: bool) -> Photographs:
        copied = Photograph.near_copies.through.objects.values("from_photograph")
        return photographs.filter(pk__in=copied) if on else photographs

    def _skipped(self, photographs: Photographs, name: str, on: bool) -> Photographs:
        if not on:
            return photographs
        skips = self.member.project.assignments.filter(state=Assignment.State.SKIPPED)
        own = skips.filter(user=self.member.user)
        return photographs.filter(
            Q(pk__in=own.values("request__photograph")) | ~self.disclosure.hidden(),
            pk__in=skips.values("request__photograph"),
        )

    def _stranded(self, photographs: Photographs, name: str, on: bool) -> Photographs:
        return photographs & staffing.stranded(self.member.project) if on else photographs


def _is_given(value: object) -> bool:
    """A score of 0 is a limit like any other."""
    return value is not None and value is not False and value != ""


def _said(column: str, key: str) -> Cast:
    # As text, because SQLite cannot look inside the list that a multiple choice leaves.
    return Cast(KeyTextTransform(key, column), TextField())


def _severity(protocol: Protocol) -> list[Case]:
    """The main target, and within each finding the grade on the protocol's first scale."""

    def rank(said: Cast, mildest_first: list[str]) -> Case:
        return Case(*(When(Exact(said, value), then=n) for n, value in enumerate(mildest_first)))

    grades = [
        rank(_said("consensus__answers", scale.name), [level.value for level in scale.levels])
        for scale in protocol.scales[:1]
    ]
    return [rank(_said("consensus__targets", REFERABLE), ["no", "unknown", "yes"]), *grades]


def _of(patients: QuerySet[Patient]) -> Q:
    """Their photographs, and those of others that also came under their id."""
    copies = FileName.objects.filter(patient__in=patients)
    return Q(patient__in=patients) | Q(pk__in=copies.values("photograph"))


def field_names(project: Project) -> list[str]:
    return list(project.photographs.order_by("field").values_list("field", flat=True).distinct())


def _answer_choices(newest_first: list[Protocol]) -> list[tuple[str, str]]:
    choices: dict[str, str] = {}
    for protocol in newest_first:
        for question in protocol.questions:
            for option in question.options:
                choice = f"{question.name}:{option.value}"
                choices.setdefault(choice, f"{question.text}: {option.label}")
    return list(choices.items())


def _target_choices(newest_first: list[Protocol]) -> list[tuple[str, str]]:
    choices: dict[str, str] = {}
    for protocol in newest_first:
        for target in protocol.targets:
            for finding in get_args(Finding):
                choices.setdefault(f"{target.name}:{finding}", f"{target.label}: {finding}")
    return list(choices.items())
