"""What a manager's action would cost the project, to be said before it is taken."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from django.db.models import Func, OuterRef, QuerySet, Subquery
from django.template.defaultfilters import pluralize

from annotation.blinding.amending import undisclosed_to, undisclosed_to_a_manager
from annotation.blinding.exposure import seen_by
from annotation.bulk import as_text
from annotation.grading.consensus import rules_for
from annotation.grading.policies import MOST_GRADERS, GradingRules, Need, Resolution, Stage, decide
from annotation.models import (
    Assignment,
    Grade,
    Membership,
    Patient,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    Role,
)
from annotation.models.readings import deciding_pass
from annotation.projects.settings import POLICY_SETTINGS, with_settings
from annotation.projects.staffing import missing_people, shortages
from annotation.protocols.schema import Answers, Protocol


def costs_of_settings(project: Project, **settings: Any) -> list[str]:
    """What these settings would do that needs the manager's consent. Only a new policy can."""
    policy = {key: settings[key] for key in settings.keys() & POLICY_SETTINGS}
    if all(getattr(project, key) == value for key, value in policy.items()):
        return []
    proposed = with_settings(project, **policy)
    costs = []
    if count := labels_withdrawn(project, proposed):
        costs.append(f"{count:,} label{pluralize(count)} would be withdrawn until read again.")
    if amendable := project.photographs.filter(undisclosed_to_a_manager(project)).count():
        costs.append(
            f"{amendable:,} photograph{pluralize(amendable)} whose grade a manager can still "
            "amend may need another reading."
        )
    lacks = missing_people(proposed) if count else shortages(proposed)
    return costs + [f"Grading could not complete. {lack}" for lack in lacks]


def labels_withdrawn(project: Project, proposed: Project) -> int:
    """How many labels would not stand under the proposed settings, which need not be saved."""
    disclosed = proposed.photographs.exclude(undisclosed_to_a_manager(project))
    labelled = disclosed.labelled().exclude(
        consensus__resolution__in=[Resolution.ADJUDICATED, Resolution.IMPORTED]
    )
    grades = Grade.objects.standing().filter(
        reading__request=deciding_pass("consensus__request", OuterRef), reading__stage=Stage.GRADING
    )
    # Most passes are alike, so each distinct one is decided once.
    alike = defaultdict(list)
    for row in labelled.order_by("pk").values_list(
        "pk",
        "patient__split",
        "consensus__request__protocol_version",
        as_text("consensus__request__model_findings"),
        Subquery(grades.values(joined=_Joined(as_text("answers")))),
    ):
        alike[row[1:]].append(row[0])
    protocols = {version.pk: version.protocol for version in proposed.protocol_versions.all()}
    withdrawn = 0
    for (split, version, findings, answers), ids in alike.items():
        if answers:
            patient, found = Patient(split=split), json.loads(findings or "null")
            rules = (rules_for(proposed, Photograph(pk=pk, patient=patient), found) for pk in ids)
            given = json.loads(f"[{answers}]")
            withdrawn += _count_withdrawn(rules, len(ids), protocols[version], given)
    return withdrawn


class _Joined(Func):
    """All of a subquery's texts, with commas between them."""

    template = "group_concat(%(expressions)s, ',')"

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="string_agg(%(expressions)s, ',')")


def _count_withdrawn(
    rules: Iterator[GradingRules], count: int, protocol: Protocol, grades: list[Answers]
) -> int:
    """Of passes that differ at most in being sampled. Their rules are read only if that matters."""

    def is_withdrawn(sampled: bool) -> bool:
        outcome = decide(replace(first, sampled=sampled), protocol, grades, None)
        return isinstance(outcome, Need) or outcome.resolution == Resolution.EXCLUDED

    first = next(rules)
    if_sampled = {sampled: is_withdrawn(sampled) for sampled in (False, True)}
    if if_sampled[False] == if_sampled[True]:
        return count * if_sampled[True]
    return sum(if_sampled[each.sampled] for each in chain([first], rules))


def stranded_by_looking(member: Membership, photographs: QuerySet[Photograph]) -> int:
    """How many of these would lack graders, once this person had seen their grades."""
    project = member.project
    unfinished = photographs.filter(consensus=None).exclude(undisclosed_to(member))
    passes = ReadingRequest.objects.current().filter(photograph__in=unfinished)
    given = Reading.objects.filter(
        request__in=passes, stage=Stage.GRADING, state=Reading.State.DONE
    )
    able = set(given.values_list("request__photograph", "reader"))
    colleagues = project.memberships.holding(Role.GRADER).exclude(user=member.user)
    for user in (each.user for each in colleagues.select_related("user")):
        skips = user.assignments.filter(request__in=passes, state=Assignment.State.SKIPPED)
        blind = unfinished.exclude(seen_by(user, project))
        willing = blind.exclude(pk__in=skips.values("request__photograph"))
        able |= {(pk, user.pk) for pk in willing.values_list("pk", flat=True)}
    graders = Counter(pk for pk, _ in able)
    return sum(
        graders[each.pk] < MOST_GRADERS[rules_for(project, each).policy]
        for each in unfinished.select_related("patient")
    )
