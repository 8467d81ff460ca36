"""A trainee's way from practice, through the test, to live work."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from annotation import audit
from annotation.blinding.amending import let_stand
from annotation.certification.answers import answers_in, is_right, right_answers
from annotation.certification.cases import Case, CaseBank
from annotation.errors import Conflict, Refusal
from annotation.grading.assignment import readable_by
from annotation.grading.consensus import drop, locked
from annotation.grading.policies import Stage
from annotation.models import (
    Assignment,
    CertificationRules,
    CertificationTest,
    Grade,
    Membership,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    User,
)
from annotation.models.readings import TRAINEES_CASES
from annotation.protocols.schema import REFERABLE

FEWEST_IN_A_SET = 10
LEAST_MARKED = 0.8
"""A test is void if removals and reopenings leave either half with less than this of its cases."""

State = CertificationTest.State


def rules_of(project: Project) -> CertificationRules:
    stored = CertificationRules.objects.filter(project=project).first()
    return stored or CertificationRules(project=project)


def set_rules(*, actor: User | None, project: Project, **changes: Any) -> CertificationRules:
    """A test that is under way keeps the rules that it began with."""
    with locked(project.pk) as project:
        rules = rules_of(project)
        if was := {name: old for name in changes if (old := getattr(rules, name)) != changes[name]}:
            for name in was:
                setattr(rules, name, changes[name])
            try:
                rules.clean_fields()
            except ValidationError as error:
                faults = (f"{name}: {' '.join(said)}" for name, said in error.message_dict.items())
                raise Refusal(" ".join(faults)) from None
            rules.save()
            now = {name: changes[name] for name in was}
            audit.record(actor, "certification.configured", project, was=was, **now)
    return rules


@dataclass
class Course:
    """Where one person stands. Each part is fetched when it is first asked for."""

    member: Membership

    @cached_property
    def rules(self) -> CertificationRules:
        return rules_of(self.member.project)

    @cached_property
    def bank(self) -> CaseBank:
        return CaseBank(self.member.project, self.rules, self.member.user)

    @cached_property
    def tests(self) -> list[CertificationTest]:
        """Newest first."""
        return list(self.member.project.certification_tests.filter(user=self.member.user))

    @property
    def open_test(self) -> CertificationTest | None:
        return next((test for test in self.tests if test.state == State.OPEN), None)

    @property
    def practice(self) -> QuerySet[Assignment]:
        """The practice cases that they have answered."""
        graded = _assignments(self.member).filter(state=Assignment.State.GRADED)
        return graded.filter(request__purpose=Purpose.PRACTICE)

    @cached_property
    def practised(self) -> int:
        return self.practice.count()

    @cached_property
    def waiting(self) -> int:
        """The cases that the workstation has yet to give them, or is showing."""
        readable = readable_by(self.member.project, self.member.user)
        unanswered = _unanswered(self.member)
        held = unanswered.filter(state=Reading.State.HELD).count()
        ids = list(unanswered.filter(state=Reading.State.OPEN).values_list("pk", flat=True))
        return held + readable.filter(pk__in=ids).count()

    @cached_property
    def answered(self) -> int:
        """Of the test that is under way."""
        passes = list(self.open_test.passes.all()) if self.open_test else []
        return Reading.objects.filter(request__in=passes, state=Reading.State.DONE).count()

    @cached_property
    def can_practise(self) -> bool:
        trainee = self.member.trainee and not self.open_test
        return trainee and bool(self.waiting or self.bank.for_practice())

    @property
    def practice_due(self) -> int:
        """How many more cases come before the test. None do, once there are none left."""
        due = self.rules.practice_cases - self.practised
        return due if due > 0 and self.can_practise else 0

    @cached_property
    def shortage(self) -> str:
        return self.bank.shortage() if self.member.trainee and not self.open_test else ""

    def why_closed(self, test: CertificationTest) -> str:
        """Why they may not see this test's right answers, if they may not."""
        if self.open_test:
            return "No answers are shown while a test is under way."
        if self.member.trainee:
            bank = CaseBank(self.member.project, self.rules, self.member.user)
            answered = test.passes.filter(readings__state=Reading.State.DONE)
            ids = list(answered.values_list("photograph", flat=True))
            bank.give_away(Photograph.objects.filter(pk__in=ids))
            if bank.shortage():
                return "The answers are not shown, because your next test needs some of its cases."
        return ""

    def reviewable(self, test_id: int | None = None) -> list[Grade]:
        """Their answers to this test, or else to practice, for `show_feedback`."""
        if test_id is None:
            passes = list(self.practice.values_list("request", flat=True))
            return list(answers_in(passes).reverse())
        if not (test := next((each for each in self.tests if each.pk == test_id), None)):
            raise Http404("There is no such test.")
        if why := self.why_closed(test):
            raise Refusal(why)
        return list(answers_in([each.pk for each in test.passes.all()]))


def practice_answer(assignment: Assignment) -> Grade:
    """The answer on which a trainee may have feedback at once. A live grade never is one."""
    if assignment.request.purpose != Purpose.PRACTICE:
        raise Refusal("Only a practice case shows its right answer.")
    if not (grade := answers_in([assignment.request_id]).first()):
        raise Conflict("Answer the case first.")
    return grade


def enrol(*, actor: User | None, member: Membership) -> None:
    """Make a trainee. The caller holds the project's lock, and has ended their leases."""
    let_stand(_assignments(member))
    _set_trainee(member, True)
    audit.record(actor, "trainee.enrolled", member.project, person=member.user.username)


def waive_test(*, actor: User | None, member: Membership) -> None:
    """Let a trainee work without passing. The caller holds the project's lock."""
    if actor == member.user and not actor.is_superuser:
        raise Refusal("You cannot waive your own test. Pass it, or ask another manager.")
    _withdraw_cases(member)
    sitting = member.project.certification_tests.filter(user=member.user, state=State.OPEN)
    sitting.update(state=State.VOID, ended_at=timezone.now())
    _set_trainee(member, False)
    audit.record(actor, "certification.waived", member.project, person=member.user.username)


def start_practice(member: Membership) -> None:
    """Queue a set of practice cases for this trainee, unless some wait already."""
    with locked(member.project_id) as project:
        course = _course_of_trainee(member)
        if course.open_test:
            raise Conflict("Finish your test first.")
        if course.waiting:
            return
        _withdraw_cases(member)  # Those that they skipped.
        size = course.practice_due or max(course.rules.practice_cases, FEWEST_IN_A_SET)
        if not (cases := course.bank.for_practice()[:size]):
            raise Refusal(course.shortage or "No practice case is left. The others are for tests.")
        _send(member, cases, Purpose.PRACTICE)
        audit.record(member.user, "practice.started", project, count=len(cases))


def start_test(member: Membership) -> CertificationTest:
    """Draw a test for this trainee, or return the one that is under way."""
    with locked(member.project_id) as project:
        course = _course_of_trainee(member)
        if course.open_test:
            return course.open_test
        if course.shortage:
            raise Refusal(course.shortage)
        if due := course.practice_due:
            raise Refusal(f"The test comes after practice. Cases left to practise on: {due}.")
        _withdraw_cases(member)
        rules, cases = course.rules, course.bank.for_test()
        test = project.certification_tests.create(
            user=member.user,
            size=len(cases),
            pass_mark=rules.pass_mark,
            every_answer=rules.every_answer,
        )
        test.passes.set(_send(member, cases, Purpose.CERTIFICATION))
        audit.record(member.user, "certification.started", project, count=len(cases))
    return test


def hand_in(member: Membership) -> CertificationTest:
    """Mark the test that is under way, or return the last if none is. Passing opens live work."""
    with locked(member.project_id) as project:
        course = Course(member)
        if not course.tests:
            raise Conflict("You have not begun a test.")
        if test := course.open_test:
            _withdraw_cases(member)
            _mark(test)
            if test.state == State.PASSED:
                _set_trainee(member, False)
            audit.record(member.user, f"certification.{test.state}", project)
    return course.tests[0]


def _mark(test: CertificationTest) -> None:
    """Each half must reach the pass mark, so no single answer to everything can pass.

    A case that was skipped or left is wrong. One that has lost its right answer is left out.
    """
    labels, asked, right = right_answers(list(test.passes.all())), Counter[str](), Counter[str]()
    grades = {grade.reading.request_id: grade for grade in answers_in(labels)}
    for pk, label in labels.items():
        finding = label.targets[REFERABLE]
        asked[finding] += 1
        right[finding] += pk in grades and is_right(
            grades[pk], label, every_answer=test.every_answer
        )
    test.positives, test.positives_right = asked["yes"], right["yes"]
    test.negatives, test.negatives_right = asked["no"], right["no"]
    if min(test.positives, test.negatives) < LEAST_MARKED * (test.size // 2):
        test.state = State.VOID
    else:
        worse = min(right[finding] / asked[finding] for finding in ("yes", "no"))
        test.state = State.PASSED if worse >= test.pass_mark else State.FAILED
    test.ended_at = timezone.now()
    test.save()


def _course_of_trainee(member: Membership) -> Course:
    """They may have passed in another tab before the lock was taken."""
    if not member.project.memberships.filter(user=member.user, trainee=True).exists():
        raise Refusal("You are not a trainee in this project.")
    return Course(member)


def _set_trainee(member: Membership, trainee: bool) -> None:
    member.trainee = trainee
    member.save(update_fields=["trainee"])


def _send(member: Membership, cases: list[Case], purpose: Purpose) -> list[ReadingRequest]:
    passes = ReadingRequest.objects.bulk_create(
        ReadingRequest(
            photograph_id=case.photograph,
            protocol_version_id=case.protocol_version,
            purpose=purpose,
            priority=0,
        )
        for case in random.sample(cases, len(cases))
    )
    Reading.objects.bulk_create(
        Reading(project=member.project, request=each, reader=member.user, rank=each.priority)
        for each in passes
    )
    return passes


def _withdraw_cases(member: Membership) -> None:
    """Take back the cases that they have not answered, and let their other answers stand."""
    drop(_unanswered(member))
    let_stand(_assignments(member).filter(request__purpose__in=TRAINEES_CASES))


def _assignments(member: Membership) -> QuerySet[Assignment]:
    return member.project.assignments.filter(user=member.user)


def _unanswered(member: Membership) -> QuerySet[Reading]:
    return member.project.readings.filter(
        state__in=Reading.UNFILLED,
        stage=Stage.GRADING,
        reader=member.user,
        request__purpose__in=TRAINEES_CASES,
    )
