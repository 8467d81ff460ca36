"""Putting urgent answers on the managers' list."""

from annotation.models import Grade, Purpose, ReadingRequest, UrgentFinding
from annotation.protocols.definition import chosen


def report_if_urgent(request: ReadingRequest, grade: Grade) -> None:
    """Report what is news. A colleague's report is enough, unless they have since withdrawn it."""
    news = _urgent_answers(request, grade)
    if not news or request.purpose == Purpose.GOLD:
        return
    photograph = request.photograph
    earlier = photograph.urgent_findings.all()
    for finding in earlier.filter(request=request) if request.counts else earlier:
        news -= _upheld(finding)
    if news:
        photograph.urgent_findings.create(
            project_id=photograph.project_id, request=request, grade=grade
        )


def _upheld(finding: UrgentFinding) -> set[tuple[str, str]]:
    since = finding.grade.reading.grades.filter(revision__gte=finding.grade.revision)
    return set.intersection(*(_urgent_answers(finding.request, grade) for grade in since))


def _urgent_answers(request: ReadingRequest, grade: Grade) -> set[tuple[str, str]]:
    return {
        (name, value)
        for name, values in request.version.protocol.urgent_if.items()
        for value in chosen(grade.answers.get(name)).intersection(values)
    }
