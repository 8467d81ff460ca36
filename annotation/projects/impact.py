"""What a manager's action would cost the project, to be said before it is taken."""

import json
from collections import Counter, defaultdict
from typing import Any

from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast
from django.template.defaultfilters import pluralize

from annotation.blinding.amending import undisclosed_to, undisclosed_to_a_manager
from annotation.blinding.exposure import seen_by
from annotation.grading.consensus import rules_for
from annotation.grading.policies import MOST_GRADERS, Need, Resolution, Stage, decide
from annotation.models import (
    Assignment,
    Grade,
    Membership,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    Role,
)
from annotation.projects.settings import POLICY_SETTINGS, with_settings
from annotation.projects.staffing import missing_people, shortages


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
        reading__request__in=labelled.values("consensus__request"), reading__stage=Stage.GRADING
    )
    given, version_of = defaultdict(list), {}
    for pk, version, answers in grades.values_list(
        "reading__request__photograph",
        "reading__request__protocol_version",
        Cast("answers", TextField()),
    ):
        given[pk].append(answers)
        version_of[pk] = version
    # Most passes are alike, so each distinct one is decided once.
    rows = labelled.select_related("patient").only("project", "patient__split")
    passes = Counter(
        (rules_for(proposed, each, each.findings), version_of[each.pk], tuple(given[each.pk]))
        for each in rows.annotate(findings=F("consensus__request__model_findings"))
        if each.pk in given
    )
    protocols = {version.pk: version.protocol for version in proposed.protocol_versions.all()}
    withdrawn = 0
    for (rules, version, texts), count in passes.items():
        outcome = decide(rules, protocols[version], [json.loads(text) for text in texts], None)
        if isinstance(outcome, Need) or outcome.resolution == Resolution.EXCLUDED:
            withdrawn += count
    return withdrawn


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
