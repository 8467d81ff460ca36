"""A trainee's answers beside the right ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from annotation.blinding.disclosure import Disclosure
from annotation.certification.cases import HAS_RIGHT_ANSWER
from annotation.models import Consensus, Grade, Membership, Photograph, ReadingRequest
from annotation.protocols.schema import REFERABLE, Answers, Finding, Protocol
from annotation.quality.measures import VersionedAnswers
from annotation.quality.overruled import Review, review, rulings_in
from annotation.quality.table import limited

MISTAKES = {
    "yes": "Missed: this is referable",
    "no": "Wrong: this is not referable",
    "unknown": "Wrong: one cannot tell from this photograph",
}


@dataclass(frozen=True)
class Feedback(Review):
    finding: Finding
    """The right one, on the main target."""
    own_finding: Finding

    @property
    def all_right(self) -> bool:
        return self.own_finding == self.finding and not any(line.differs for line in self.lines)

    @property
    def verdict(self) -> str:
        if self.all_right:
            return "Right"
        if self.own_finding == self.finding:
            return "Partly right"
        return self.protocol.reword(MISTAKES[self.finding])


def right_answers(passes: Sequence[ReadingRequest]) -> dict[int, Consensus]:
    """By pass, for those whose photograph still has one, to the questions that the pass asks."""
    photographs = Photograph.objects.filter(
        HAS_RIGHT_ANSWER, pk__in=[each.photograph_id for each in passes]
    )
    labels = {each.pk: each.consensus for each in photographs.select_related("consensus__request")}
    return {
        each.pk: label
        for each in passes
        if (label := labels.get(each.photograph_id))
        and label.request.protocol_version_id == each.protocol_version_id
    }


def answers_in(passes: Collection[int]) -> QuerySet[Grade]:
    """The trainee's, in the order of the passes."""
    grades = Grade.objects.standing().filter(reading__request__in=passes)
    return grades.order_by("reading__request").select_related(
        "reading__assignment",
        "reading__request__protocol_version",
        "reading__request__photograph__camera",
    )


def is_right(grade: Grade, label: Consensus, *, every_answer: bool) -> bool:
    protocol = grade.reading.request.version.protocol
    if every_answer and protocol.differences([grade.answers, label.answers]):
        return False
    return bool(_finding(protocol, grade.answers, label) == label.targets[REFERABLE])


def show_feedback(member: Membership, grades: Sequence[Grade]) -> list[Feedback]:
    """For those that still have a right answer. The person can then never grade their pictures."""
    labels = right_answers([grade.reading.request for grade in grades])
    grades = [grade for grade in grades if grade.reading.request_id in labels]
    ids = [grade.reading.request.photograph_id for grade in grades]
    copies = Photograph.objects.filter(near_copies__in=ids).values_list("pk", flat=True)
    Disclosure(member).reveal({*ids, *copies})
    read_in = {pk: each.request.eye_pass_id or each.request_id for pk, each in labels.items()}
    rulings = rulings_in(list(read_in.values()))

    def feedback(grade: Grade) -> Feedback:
        label = labels[grade.reading.request_id]
        compared = review(grade, label.answers, rulings.get(read_in[grade.reading.request_id]))
        own = _finding(compared.protocol, grade.answers, label)
        return Feedback(**vars(compared), finding=label.targets[REFERABLE], own_finding=own)

    return [*map(feedback, grades)]


def _finding(protocol: Protocol, answers: Answers, label: Consensus) -> Finding:
    """An imported label may cover only some questions, and the trainee is judged on those."""
    return limited(VersionedAnswers(0, answers, {}), protocol, label.covers).targets[REFERABLE]
