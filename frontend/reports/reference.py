"""How a set's reference was made, in sentences for a paper's methods."""

from collections.abc import Iterator

from django.contrib.humanize.templatetags.humanize import apnumber
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from annotation.grading.policies import Resolution
from annotation.projects.cohorts import Reference
from learning.reports.paper.schemas import GraderAgreement, LabelRoute, ReferenceStandard
from learning.reports.schemas import EvaluatedSet

OUTCOMES: dict[str, str] = {
    Resolution.AGREED: ", who agreed",
    Resolution.ADJUDICATED: " and then decided by an adjudicator",
    Resolution.MODEL_AGREED: ", with no second read because a model agreed",
    Resolution.UNRESOLVED: ", who agreed on referral, and whose other differences were left open",
}


def reference_in_words(judged: EvaluatedSet) -> str:
    """What only the authors can know is left for them, in square brackets."""
    standard = judged.reference_standard
    if not standard:
        return ""
    if judged.reference == Reference.EXAMINATION:
        sentences = [
            "The reference standard was a clinical examination of the same eye at the same visit.",
            *_definition(standard),
            "[Say who examined, how and when, and whether they saw the photographs or the "
            "model’s results.]",
        ]
        return " ".join(sentences)
    return " ".join([*_definition(standard), *_grading(standard), *_importing(standard)])


def _definition(standard: ReferenceStandard) -> Iterator[str]:
    titles = get_text_list([f"“{title}”" for title in standard.protocols], "and")
    yield f"The reference was coded by the protocol{pluralize(standard.protocols)} {titles}."
    if len(rules := standard.referable_if) > 1:
        listed = "; ".join(f"({number}) {rule}" for number, rule in enumerate(rules, start=1))
        yield f"The labels did not all define referable disease alike. They used: {listed}."
    elif rules:
        yield f"Referable disease was defined as {rules[0]}."


def _grading(standard: ReferenceStandard) -> Iterator[str]:
    routes = [route for route in standard.routes if not route.imported]
    if not routes:
        return
    total = sum(route.photographs for route in routes)
    people = _counted(standard.graders, "grader")
    if standard.adjudicators:
        people += f" and {_counted(standard.adjudicators, 'adjudicator')}"
    yield f"{people.capitalize()} took part in labelling {_counted(total, 'photograph')}."
    yield f"Of these, {'; '.join(map(_route, routes))}."
    yield (
        "Each grader read alone, and the grading software showed them no other grade, no model’s "
        "output, and no file name or patient id."
    )
    if count := standard.graded_as_eye:
        yield (
            f"For {count:,} of the photographs, graders saw all fields of the eye and gave one "
            "grade, which each field then carried."
        )
    if standard.earlier_visits:
        yield "They could see the eye’s photographs from earlier visits, without their grades."
    if standard.shown:
        yield f"They were shown this clinical information: {', '.join(standard.shown)}."
    if any(route.resolution == Resolution.ADJUDICATED for route in routes):
        yield "An adjudicator saw the grades without names, and had not given any of them."
    if count := standard.managers:
        yield (
            f"Of these people, {_number(count)} also managed the study, and so had access to file "
            "names, patient ids and imported details."
        )
    if count := standard.reopened:
        yield f"A manager reopened {_counted(count, 'photograph')} for a new reading."
    if count := standard.doubted:
        yield f"A model’s doubt led to a new reading of {_counted(count, 'photograph')}."
    if standard.between_graders:
        yield _agreement(standard.between_graders)
    yield "[Give the graders’ qualifications and training.]"


def _importing(standard: ReferenceStandard) -> Iterator[str]:
    routes = [route for route in standard.routes if route.imported]
    if not (total := sum(route.photographs for route in routes)):
        return
    which = "all " * (routes == standard.routes and total > 1)
    yield f"Labels for {which}{_counted(total, 'photograph')} were imported from earlier grading."
    if ruled := sum(r.photographs for r in routes if r.resolution == Resolution.ADJUDICATED):
        yield f"An adjudicator in this study then decided {_number(ruled)} of them."
    yield (
        "[Say who made the imported labels, whether they were masked to each other and to the "
        "model, and how their differences were settled.]"
    )


def _route(route: LabelRoute) -> str:
    count, outcome = route.photographs, OUTCOMES.get(route.resolution, " alone")
    graders = _counted(route.grades, "grader")
    return f"{_number(count)} {pluralize(count, 'was,were')} read by {graders}{outcome}"


def _agreement(between: GraderAgreement) -> str:
    share, kappa = between.agreement, between.kappa
    sentence = (
        f"On the {share.n:,} photographs that at least two graders could "
        f"decide, they agreed on referral in {share.value:.1%} "
        f"(95% CI {share.low:.1%} to {share.high:.1%}) before any adjudication"
    )
    if kappa:
        sentence += f", with Cohen’s κ {kappa.value:z.2f} ({kappa.low:z.2f} to {kappa.high:z.2f})"
    return f"{sentence}.".replace("-", "−")


def _counted(count: int, noun: str) -> str:
    return f"{_number(count)} {noun}{pluralize(count)}"


def _number(count: int) -> str:
    return str(apnumber(count)) if count < 10 else f"{count:,}"
