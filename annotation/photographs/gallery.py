"""Choosing a project's photographs by query string."""

from collections.abc import Collection, Mapping
from typing import Any, get_args

import django_filters as filters
from django import forms
from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.db.models.lookups import Contains, Exact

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
)
from annotation.models.photographs import SetAsideReason
from annotation.photographs.patients import patients_with_id
from annotation.projects import staffing
from annotation.protocols.schema import Finding, Protocol

Photographs = QuerySet[Photograph]

ON_LABELS = {"resolution", "answer", "target", "gold"}
"""Whoever sees what these filters match has been told something of its consensus."""
ON_PROGRESS = {*ON_LABELS, "state", "stranded"}


def tick(label: str, method: str) -> filters.BooleanFilter:
    return filters.BooleanFilter(label=label, method=method, widget=forms.CheckboxInput)


class PhotographFilter(filters.FilterSet):
    """A project's photographs, in the order of import. A faulty query matches nothing.

    A filter on grades, progress or split never matches a photograph that is hidden from the member.
    """

    search = filters.CharFilter(label="File name or patient", method="_search", max_length=500)
    patient = filters.CharFilter(label="Patient id (whole)", method="_patient", max_length=110)
    camera = filters.ChoiceFilter("camera__slug", label="Camera")
    state = filters.ChoiceFilter(label="State", choices=Photograph.State.choices)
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
        "consensus__resolution", label="Resolution", choices=Resolution.choices
    )
    answer = filters.ChoiceFilter("consensus__answers", label="Answer", method="_says")
    target = filters.ChoiceFilter("consensus__targets", label="Target", method="_says")
    gold = tick("Gold", "_gold")
    skipped = tick("Skipped", "_skipped")
    copies = tick("Has a near copy", "_copies")
    stranded = tick("Cannot be finished", "_stranded")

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
        self.filters["set_aside"].extra["empty_label"] = "Or not"

    @property
    def used(self) -> set[str]:
        cleaned = self.form.cleaned_data if self.is_valid() else {}
        return {name for name, value in cleaned.items() if value}

    @property
    def tells_labels(self) -> bool:
        return bool(self.used & ON_LABELS)

    @property
    def leaves_out_hidden(self) -> bool:
        return bool(self.used & {*ON_PROGRESS, "split", "cohort", "skipped"})

    def show(self, ids: Collection[int], *, labels: bool = False) -> list[ShownPhotograph]:
        """Some of the matches. Matching a filter on labels tells a label, so those are shown."""
        return self.disclosure.show_photographs(ids, labels=labels or self.tells_labels)

    def filter_queryset(self, photographs: Photographs) -> Photographs:
        if not self.is_valid():
            return photographs.none()
        if self.used & ON_PROGRESS:
            photographs = photographs.exclude(self.disclosure.hidden())
        return super().filter_queryset(photographs)

    def _search(self, photographs: Photographs, name: str, text: str) -> Photographs:
        project = self.member.project
        files = FileName.objects.filter(camera__project=project, name__icontains=text)
        patients = project.patients.filter(identifier__icontains=text)
        named = Q(pk__in=files.values("photograph"))
        return photographs.filter(named | _of(patients) | _of(patients_with_id(project, text)))

    def _patient(self, photographs: Photographs, name: str, identifier: str) -> Photographs:
        return photographs.filter(_of(patients_with_id(self.member.project, identifier)))

    def _set_aside(self, photographs: Photographs, name: str, reason: str) -> Photographs:
        reasons = SetAsideReason.values if reason == "any" else [reason]
        return photographs.filter(state=Photograph.State.SET_ASIDE, set_aside_reason__in=reasons)

    def _split(self, photographs: Photographs, name: str, split: str) -> Photographs:
        return photographs.filter(self.disclosure.open_split(), patient__split=split)

    def _cohort(self, photographs: Photographs, name: str, slug: str) -> Photographs:
        return self._split(photographs.filter(patient__cohort__slug=slug), name, Split.COHORT)

    def _says(self, photographs: Photographs, column: str, choice: str) -> Photographs:
        key, value = choice.split(":")
        # As text, because SQLite cannot look inside the list that a multiple choice leaves.
        said = Cast(KeyTextTransform(key, column), TextField())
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
