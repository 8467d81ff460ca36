"""Which photographs a trainee practises on, and which they are tested on.

The two never share a patient, so neither a fellow eye nor a copy gives a test's answer away.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from django.db.models import Q, QuerySet

from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.blinding.exposure import seen_by
from annotation.bulk import among
from annotation.grading.policies import Resolution, Stage
from annotation.models import (
    Assignment,
    CertificationRules,
    Photograph,
    Project,
    Purpose,
    Reading,
    User,
)
from annotation.models.readings import TRAINEES_CASES
from annotation.protocols.schema import REFERABLE, Finding

MOST_CONSIDERED = 2000
"""Cases come from this many of the latest rulings, and as many gold photographs."""

HAS_RIGHT_ANSWER = Q(
    Q(consensus__resolution=Resolution.ADJUDICATED) | Q(gold=True),
    state=Photograph.State.FINAL,
    damage=None,
)
"""A filter for the photographs whose label an adjudicator or a manager has vouched for."""

PATIENTS = ["patient__group", "near_copies__patient__group"]


@dataclass(frozen=True)
class Case:
    photograph: int
    protocol_version: int
    """The one under which its right answer was given."""
    finding: Finding
    """On the main target."""
    gold: bool
    patients: frozenset[int]
    """The groups of its own patient and of its near copies' patients."""


class CaseBank:
    """The cases that one person could be given. Without a person, those for a newcomer."""

    def __init__(self, project: Project, rules: CertificationRules, user: User | None = None):
        self._project, self._rules = project, rules
        self._cases = _cases_of(project)
        self._met: dict[str, Counter[int]] = {purpose: Counter() for purpose in Purpose}
        self._spoilt: set[int] = set()
        sittings = project.certification_tests.filter(user=user).count() if user else 0
        self._draw = ("case", user and user.username, sittings)
        """Until a test is drawn, asking again gives the same one, which practice keeps clear of."""
        if user:
            self._remember(user)

    def for_test(self) -> list[Case]:
        """As many of each finding as the rules ask for, or fewer if there are no more."""
        taken = self._spoilt | set(self._met[Purpose.PRACTICE])
        free = self._by_finding(Purpose.CERTIFICATION, without=taken)
        wanted = {"yes": self._rules.positives, "no": self._rules.negatives}

        def draw() -> list[Case]:
            used = set[int]()
            halves = (islice(_of_new_patients(free[each], used), wanted[each]) for each in wanted)
            return list(chain.from_iterable(halves))

        if len(cases := draw()) == self._rules.test_cases:
            return cases
        # A patient who has both findings may have filled a half that could do without them.
        negative = {patient for case in free["no"] for patient in case.patients}
        free["yes"].sort(key=lambda case: not negative.isdisjoint(case.patients))
        return draw()

    def for_practice(self) -> list[Case]:
        """All that the next test can spare, with the findings taking turns."""
        kept = {patient for case in self.for_test() for patient in case.patients}
        taken = kept.union(self._spoilt, *(self._met[purpose] for purpose in TRAINEES_CASES))
        free = self._by_finding(Purpose.PRACTICE, without=taken)
        return list(_of_new_patients(filter(None, chain(*zip_longest(*free.values()))), taken))

    def shortage(self) -> str:
        """Why there can be no test, if there cannot."""
        found, rules = Counter(case.finding for case in self.for_test()), self._rules
        if found.total() == rules.test_cases:
            return ""
        return self._project.protocol.reword(
            f"The test needs {rules.positives} referable photographs and {rules.negatives} that "
            "are not referable, each of another patient, adjudicated or marked as gold, and with "
            f"an answer that the trainee has not seen. So far it has {found['yes']} of the first "
            f"and {found['no']} of the second. "
            "A manager can have more adjudicated, mark more as gold, or shorten the test."
        )

    def give_away(self, photographs: QuerySet[Photograph]) -> None:
        """Go on as if the person had seen these photographs' answers."""
        self._spoilt.update(_patients(photographs.values_list(*PATIENTS)))

    def _remember(self, user: User) -> None:
        project = self._project
        had = project.assignments.filter(user=user, state__in=Assignment.State.values)
        theirs = (f"request__photograph__{path}" for path in PATIENTS)
        for purpose, *patients in had.values_list("request__purpose", *theirs):
            self._met[purpose].update(_patients([patients]))
        # A case's answer would also spoil a reading that waits for them, as in a reader study.
        awaited = project.readings.filter(
            state__in=Reading.UNFILLED, stage=Stage.GRADING, reader=user
        ).exclude(request__purpose=Purpose.PRACTICE)
        ids = list(awaited.values_list("request__photograph", flat=True))
        self.give_away(Photograph.objects.filter(pk__in=among(ids)))
        groups = {patient for case in self._cases for patient in case.patients}
        patients = list(
            project.patients.filter(group__in=among(groups)).values_list("pk", flat=True)
        )
        self.give_away(
            Photograph.objects.filter(seen_by(user, project), patient__in=among(patients))
        )

    def _by_finding(self, purpose: Purpose, *, without: set[int]) -> dict[str, list[Case]]:
        """First those that the person has met least often, so that a retake has other cases.

        Gold comes late, since whoever has had it gets it no more as a check. Half of the patients
        come first for everybody's practice and the others for everybody's test, so that one
        trainee's practice seldom tells another's answers.
        """
        project, met = self._project, sum(self._met.values(), Counter[int]())

        def place(case: Case) -> tuple[int, bool, bool, int]:
            for_practice = project.chance("practice", min(case.patients)) < 0.5
            kept_for_other = for_practice != (purpose == Purpose.PRACTICE)
            times = max(met[patient] for patient in case.patients)
            return times, case.gold, kept_for_other, project.lot(*self._draw, case.photograph)

        found: dict[str, list[Case]] = {"yes": [], "no": [], "unknown": []}
        for case in sorted(self._cases, key=place):
            if without.isdisjoint(case.patients):
                found[case.finding].append(case)
        return found


def _cases_of(project: Project) -> list[Case]:
    rulings = project.readings.filter(state=Reading.State.DONE, stage=Stage.ADJUDICATION)
    ids = {
        *rulings.order_by("-pk").values_list("request__photograph", flat=True)[:MOST_CONSIDERED],
        *project.photographs.filter(gold=True).values_list("pk", flat=True)[:MOST_CONSIDERED],
    }
    photographs = Photograph.objects.filter(HAS_RIGHT_ANSWER, pk__in=among(ids)).order_by("pk")
    # That there is one more case would tell a manager that the grade they can amend was disputed.
    photographs = photographs.exclude(undisclosed_to_a_manager(project))
    cases: dict[int, Case] = {}
    for pk, version, targets, gold, *groups in photographs.values_list(
        "pk", "consensus__request__protocol_version", "consensus__targets", "gold", *PATIENTS
    ):
        patients = frozenset(_patients([groups, cases[pk].patients if pk in cases else ()]))
        cases[pk] = Case(pk, version, targets[REFERABLE], gold, patients)
    return list(cases.values())


def _patients(rows: Iterable[Iterable[int | None]]) -> set[int]:
    return {group for row in rows for group in row if group is not None}


def _of_new_patients(cases: Iterable[Case], taken: set[int]) -> Iterator[Case]:
    """Those whose patients are not `taken`. Each one's are added as it is yielded."""
    for case in cases:
        if taken.isdisjoint(case.patients):
            taken |= case.patients
            yield case
