"""A report's first screen: is the model good enough, how sure are we, and what next?

The verdict is the gate's. Figures are rounded against the model.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from django.template.defaultfilters import pluralize

from annotation.grading.policies import Resolution
from annotation.projects.cohorts import Reference
from frontend.templatetags.provenance import patients
from learning.models import Report
from learning.reports.paper.schemas import GateAnswer
from learning.reports.schemas import EvaluatedSet, EvaluationBody
from learning.versions.gate import gate_of
from learning.versions.promotion import Standing, version_standing
from learning.versions.schemas import GateJudgement
from methods.decisions.gate import Criteria, Verdict
from methods.decisions.recommendations import Point
from methods.learners.examples import REFERABLE
from methods.stats.estimates import Estimate

GOOD_ENOUGH, HOW_SURE, WHAT_NEXT = "Is it good enough?", "How sure are we?", "What next?"
AGAIN = "Make the report again."
RETRAIN = "Train a new model, and report on it."
VOIDING = {
    Standing.ERASED_PATIENT: "The model learned from a patient who has since been erased.",
    Standing.STALE: "The split or the camera’s data have changed since the model was made.",
    Standing.MASK_CHANGED: "The camera’s field mask has changed since the model was made.",
}


@dataclass(frozen=True)
class Reply:
    question: str
    headline: str
    sentences: list[str]


@dataclass(frozen=True)
class Answer:
    tone: str
    """`good`, `warning` or `danger`, as badges have it."""
    replies: list[Reply]
    cautions: list[str]
    """What the intervals do not allow for."""

    def __str__(self) -> str:
        parts = [f"{r.question} {r.headline}\n{' '.join(r.sentences)}" for r in self.replies]
        return "\n\n".join([*parts, *self.cautions]) + "\n"


def answer_of(report: Report) -> Answer | None:
    """None for a comparison, and for a report of a release that did not ask the gate."""
    if not (answer := _answer(report)):
        return None
    reword = report.version.camera.project.protocol.reword
    replies = [
        Reply(each.question, reword(each.headline), [*map(reword, each.sentences)])
        for each in answer.replies
    ]
    return Answer(answer.tone, replies, [*map(reword, answer.cautions)])


def _answer(report: Report) -> Answer | None:
    body = report.body
    if not isinstance(body, EvaluationBody) or not body.answer:
        return None
    judgement = body.answer.judgement
    if outdated := _outdated(report, judgement):
        reason, step = outdated
        replies = [
            Reply(GOOD_ENOUGH, "This report can no longer say.", [reason]),
            Reply(
                HOW_SURE, "Do not quote its verdict.", ["It describes the day that it was made."]
            ),
            Reply(WHAT_NEXT, step, []),
        ]
        return Answer("warning", replies, [])
    if not judgement:
        tested = patients(body.sets[0].patients, bool(body.without_patient_id))
        replies = [
            Reply(GOOD_ENOUGH, "We cannot tell yet.", ["There are too few for any figure."]),
            Reply(HOW_SURE, "Not at all.", [f"It has been tested on {tested}."]),
            Reply(
                WHAT_NEXT,
                f"Grade more {body.judged_on} patients.",
                [body.answer.left_to_grade, AGAIN],
            ),
        ]
        return Answer("warning", replies, [])

    short = [each for each in _cohorts(body) if _falls_short(each, judgement.criteria)]
    tone, headline = "warning", "We cannot tell yet."
    if judgement.verdict == Verdict.FAIL:
        tone, headline = "danger", _why_not(judgement)
    elif judgement.verdict == Verdict.PASS and short:
        headline = f"On the {body.judged_on} patients, but not in every cohort."
    elif judgement.verdict == Verdict.PASS:
        tone, headline = "good", f"Yes, on these {body.judged_on} patients."
    replies = [
        Reply(GOOD_ENOUGH, headline, list(_performance(judgement))),
        _certainty(judgement, presumed=bool(body.without_patient_id)),
        _next_step(body, body.answer, judgement, short),
    ]
    return Answer(tone, replies, [*map(_shortfall, short), *_cautions(body, body.answer)])


def _outdated(report: Report, judgement: GateJudgement | None) -> tuple[str, str] | None:
    """What has happened since that voids the verdict, and what to do about it."""
    version = report.version
    if not version.outside and (reason := VOIDING.get(version_standing(version))):
        return reason, RETRAIN
    if report.stale:
        return "The split or the camera’s data have since changed.", AGAIN
    gate = gate_of(version.camera.project)
    if judgement and any(getattr(gate, k) != was for k, was in asdict(judgement.criteria).items()):
        return "The project has since changed what it asks of a model.", AGAIN
    latest, judged_at = version.judgement, version.judged_at
    then = judgement.verdict if judgement else Verdict.MORE
    if latest and judged_at and judged_at > report.created_at and latest.verdict != then:
        return "The gate has since come to another verdict.", AGAIN
    return None


def _why_not(judgement: GateJudgement) -> str:
    least = judgement.criteria
    if judgement.sensitivity and judgement.sensitivity.value < least.sensitivity:
        return "No. It misses too much disease."
    if judgement.specificity and judgement.specificity.value < least.specificity:
        return "No. It makes too many needless referrals."
    return "No, although its overall figures look good."


def _performance(judgement: GateJudgement) -> Iterator[str]:
    least = judgement.criteria
    if judgement.sensitivity:
        caught = _in_100(judgement.sensitivity.value)
        yield (
            f"Of every 100 eyes that needed referral, it caught {caught} and missed "
            f"{100 - caught}. The project asks it to catch {100 * least.sensitivity:g}."
        )
    else:
        yield "No test eye needed referral, so we do not know how many it would miss."
    if judgement.specificity:
        cleared = _in_100(judgement.specificity.value)
        yield (
            f"Of every 100 other eyes, it cleared {cleared} and sent {100 - cleared} for a "
            f"needless referral or a retake. "
            f"The project asks it to clear {100 * least.specificity:g}."
        )
    else:
        yield "Every test eye needed referral, so we do not know how many it would clear."
    for group in judgement.failed_groups:
        rates = ("caught", "referable", group.sensitivity), ("cleared", "other", group.specificity)
        found = [
            f"{verb} {_in_100(rate.value)} of every 100 {kind} eyes"
            for verb, kind, rate in rates
            if rate
        ]
        yield f"But within “{group.name}”, it {' and '.join(found)}."


def _certainty(judgement: GateJudgement, *, presumed: bool) -> Reply:
    least = judgement.criteria
    rates = [
        (verb, rate, asked)
        for verb, rate, asked in [
            ("catch {} of every 100 referable eyes", judgement.sensitivity, least.sensitivity),
            ("clear {} of every 100 others", judgement.specificity, least.specificity),
        ]
        if rate
    ]
    headline = "Not sure enough."
    if judgement.verdict == Verdict.PASS:
        beyond_chance = all(rate.low >= asked for _, rate, asked in rates)
        headline = (
            "Luck is unlikely to explain it."
            if beyond_chance
            else "In truth it may still fall short."
        )
    elif judgement.verdict == Verdict.FAIL and all(rate.value >= asked for _, rate, asked in rates):
        headline = "The overall figures mislead."
    elif judgement.verdict == Verdict.FAIL:
        beyond_chance = any(rate.high < asked for _, rate, asked in rates)
        headline = f"The shortfall {'is more than' if beyond_chance else 'could be'} bad luck."
    sentences = [
        f"It was tested on {patients(judgement.patients, presumed)}, of whom "
        f"{judgement.referable_patients:,} needed referral."
    ]
    if ranges := ", and ".join(verb.format(_range(rate)) for verb, rate, _ in rates):
        sentences.append(f"In patients like these it would {ranges} (95% intervals).")
    return Reply(HOW_SURE, headline, sentences)


def _next_step(
    body: EvaluationBody, answer: GateAnswer, judgement: GateJudgement, short: list[EvaluatedSet]
) -> Reply:
    if judgement.verdict == Verdict.FAIL:
        advice = [
            "Look at its mistakes, and then train on more labels or try another model.",
            "Choose the next one without the test patients, or it may pass by luck.",
        ]
        if body.model.outside:
            advice = ["Tell its maker. A new threshold or version needs new patients to judge it."]
        if judgement.shortcuts:
            advice.insert(0, "Look at the camera’s sources, and split it if it mixes devices.")
        return Reply(WHAT_NEXT, "Do not screen with it.", advice)
    if judgement.verdict != Verdict.PASS:
        more, kind = judgement.more_patients, body.judged_on
        if more is None:
            more, kind = judgement.more_referable_patients, f"referable {kind}"
        headline = f"Grade about {more:,} more {kind} patient{pluralize(more)}."
        advice = [
            f"“{group.name}” lacks {group.more_referable_patients:,} referable and "
            f"{group.more_other_patients:,} other patients, and importing those is quicker."
            for group in judgement.open_groups
        ]
        advice += [answer.left_to_grade, "Do not screen with it yet."]
        return Reply(WHAT_NEXT, headline, advice)
    if short:
        advice = ["Look at its mistakes there before you use it on patients like theirs."]
        return Reply(WHAT_NEXT, "Find out why a cohort fell short.", advice)
    gate = "A report promotes nothing: the model’s page puts it before the gate."
    gate = "Only its answers are here, so it cannot screen here." if body.model.outside else gate
    if not _cohorts(body):
        advice = ["A cohort from another site or period shows whether the result travels.", gate]
        return Reply(WHAT_NEXT, "Try it on patients from elsewhere.", advice)
    advice = ["Read each cohort’s intervals too, and keep watch on it once it screens.", gate]
    return Reply(WHAT_NEXT, "Decide whether to use it.", advice)


def _cautions(body: EvaluationBody, answer: GateAnswer) -> Iterator[str]:
    test = body.sets[0]
    if factors := body.shortcut_factors:
        yield (
            f"The {' and the '.join(factors)} predict{pluralize(len(factors), 's,')} the label, so "
            "pooled figures may flatter this model. Go by its figures within each group."
        )
    if answer.models_tried > 1:
        yield (
            f"The test set has been used for {answer.models_tried:,} models, in "
            f"{body.looks:,} looks. If this one was chosen by them, it looks better than it is."
        )
    elif body.looks > 2:  # The round that trained it, and this report, are two.
        yield (
            f"The test set has been looked at {body.looks:,} times. Stopping at a look that "
            "happens to be good flatters a model."
        )
    if body.without_patient_id:
        yield "Some photographs have no patient id, so it may have learned from test patients."
    if differing := [
        table.name.replace("_", " ")
        for table in test.subgroups
        for row in table.groups
        if row.difference and row.difference.sensitivity and row.difference.sensitivity.p < 0.05
    ]:
        yield f"It misses more in some subgroups, by {'; '.join(dict.fromkeys(differing))}."
    if test.flow and (unknown := sum(each.count for each in test.flow.steps[-2].excluded)):
        yield (
            f"Left out: {unknown:,} of {test.flow.steps[-2].eyes:,} test eyes, whose reference is "
            "unknown. They may be the harder ones."
        )
    if count := sum(each.unanswered for each in test.gaps):
        yield f"It gave no answer for {count:,} of the photographs. Those count as wrong answers."
    if count := test.without_vectors:
        yield f"Left out: {count:,} test photograph{pluralize(count)} that it gave no result for."
    weak = (Resolution.SINGLE, Resolution.MODEL_AGREED, Resolution.IMPORTED)
    if count := sum(way.photographs for way in test.label_origins if way.resolution in weak):
        some = "All" if count == test.photographs else f"{count:,} of the"
        yield (
            f"{some} {test.photographs:,} labels {pluralize(count, 'is,are')} imported or "
            "from one grader alone. The figures are only as good as those."
        )
    point = body.model.operating_points.get(Point.SENSITIVE, {}).get(REFERABLE)
    if point and point.provisional:
        yield "Its threshold is provisional, as it was fitted to few patients."


def _cohorts(body: EvaluationBody) -> list[EvaluatedSet]:
    return [each for each in body.sets if each.key.startswith("cohort-") and each.as_screened]


def _falls_short(cohort: EvaluatedSet, least: Criteria) -> bool:
    found = cohort.as_screened["eye"].points[Point.SENSITIVE]
    pairs = (found.sensitivity, least.sensitivity), (found.specificity, least.specificity)
    return any(rate and rate.value < asked for rate, asked in pairs)


def _shortfall(cohort: EvaluatedSet) -> str:
    found = cohort.as_screened["eye"].points[Point.SENSITIVE]
    against = "examination" if cohort.reference == Reference.EXAMINATION else "its labels"
    return (
        f"It fell short in the cohort “{cohort.label}”, against {against}: it caught {found.tp:,} "
        f"of {found.tp + found.fn:,} referable eyes, and cleared {found.tn:,} of "
        f"{found.tn + found.fp:,} others."
    )


def _in_100(share: float) -> int:
    return math.floor(round(100 * share, 6))


def _range(rate: Estimate) -> str:
    return f"between {_in_100(rate.low)} and {100 * rate.high:.0f}"
