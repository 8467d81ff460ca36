"""What a protocol says, and what follows from a set of answers."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from annotation.errors import Refusal
from annotation.protocols.question_types import AnyQuestion
from annotation.protocols.question_types.base import (
    Answer,
    Condition,
    Name,
    Part,
    Question,
    Text,
    holds,
    meeting,
)
from annotation.protocols.wording import Wording

Answers = dict[str, Answer]
Finding = Literal["yes", "no", "unknown"]

REFERABLE = "referable"
"""The key of the main target, which rounds learn, whatever name its protocol gives it."""


class Target(Part):
    name: Name
    label: Text
    yes_if: Condition = Field(min_length=1)
    unknown_if: Condition = {}
    no_if: Condition = {}


class ReferralRule(Part):
    name: Name
    label: Text
    targets: list[str] = Field(min_length=1)
    point: Literal["", "sensitive", "specific"] = ""


class ScreeningRules(Part):
    """How a model's probabilities become recommendations."""

    referrals: list[ReferralRule] = Field(
        default=[ReferralRule(name="refer", label="Refer", targets=[REFERABLE])], max_length=20
    )
    retake_if: Condition = {}
    """By default, whatever leaves `referable` unknown."""
    required_fields: dict[Text, list[Text]] = Field(default={}, max_length=20)
    roll_up: Literal["any", "required_fields"] = "any"
    urgent_point: Literal["sensitive", "specific"] = "specific"

    @field_validator("required_fields", mode="before")
    @classmethod
    def _without_other_names(cls, fields: Any) -> Any:
        return {str(name): [] for name in fields} if isinstance(fields, list) else fields


class Protocol(Part):
    name: Name
    title: Text
    revision: int = Field(default=1, ge=1)
    """Rises when a built-in protocol is corrected, so that projects are offered the correction."""
    questions: list[AnyQuestion] = Field(min_length=1, max_length=40)
    targets: list[Target] = Field(min_length=1, max_length=60)
    main_target: Name = REFERABLE
    """Its name in the file, in sheets and in exports. Among `targets`, it is named REFERABLE."""
    adjective: str = Field(default="", max_length=40)
    """What pages call a patient or an eye that has the main target, such as "glaucomatous"."""
    urgent_if: Condition = {}
    normal: Answers = {}
    attributes: dict[Name, Text] = {}
    grade_by: Literal["photograph", "eye"] = "photograph"
    """What one reading is of. An eye is shown with all its fields, and they share its label."""
    earlier_visits: bool = False
    """Whether readers may look at the pictures that the eye had at earlier visits."""
    screening: ScreeningRules = ScreeningRules()

    @model_validator(mode="before")
    @classmethod
    def _key_main_target(cls, fields: Any) -> Any:
        """By default it is the one named `referable`, or else the first."""
        try:
            names = [target["name"] for target in fields["targets"]]
            main = fields.get("main_target", REFERABLE if REFERABLE in names else names[0])
        except (TypeError, KeyError, IndexError):
            return fields  # Validating the fields then says what is wrong with them.
        if main not in names:
            raise PydanticCustomError("main_target", f"no target is named “{main}”")
        if main == REFERABLE:
            return fields
        targets = [t | {"name": REFERABLE} if t["name"] == main else t for t in fields["targets"]]
        return fields | {"targets": targets, "main_target": main}

    @field_validator("screening")
    @classmethod
    def _key_referrals(cls, rules: ScreeningRules, info: ValidationInfo) -> ScreeningRules:
        keys = {info.data.get("main_target"): REFERABLE}
        referrals = [
            each.model_copy(update={"targets": [keys.get(name, name) for name in each.targets]})
            for each in rules.referrals
        ]
        return rules.model_copy(update={"referrals": referrals})

    @property
    def grades_eyes(self) -> bool:
        return self.grade_by == "eye"

    @property
    def question_names(self) -> list[str]:
        return [question.name for question in self.questions]

    @property
    def scales(self) -> list[Question]:
        """The questions whose options are levels of severity."""
        return [question for question in self.questions if question.levels]

    @property
    def referable(self) -> Target:
        return next(target for target in self.targets if target.name == REFERABLE)

    def target_name(self, key: str) -> str:
        """The name that users know a target by, from the key that is stored. Other text is kept."""
        return self.main_target if key == REFERABLE else key

    def target_key(self, name: str) -> str:
        return REFERABLE if name == self.main_target else name

    def reword(self, sentence: str) -> str:
        """One of our own sentences, with this protocol's main target in place of "referable"."""
        return Wording(self.referable.label, self.adjective).reword(sentence)

    def clean(self, given: Mapping[str, Any], *, partial: bool = False) -> Answers:
        """Answers in their stored form. Unless `partial`, all that is asked must be answered."""
        if unknown := sorted(set(given) - set(self.question_names)):
            raise Refusal(f"The protocol {self.name} has no question “{unknown[0]}”.")
        answers: Answers = {}
        for question in self.questions:
            if not question.applies(answers):
                if question.name in given:
                    raise Refusal(f"“{question.name}” is not asked after the other answers given.")
            elif question.name in given:
                answers[question.name] = question.clean(given[question.name])
            elif not partial:
                raise Refusal(f"“{question.name}” needs an answer.")
        return answers

    def without_aliases(self, answers: Answers) -> Answers:
        """Answers that were given under an earlier version, in this version's values."""
        current = dict(answers)
        for question in self.questions:
            if (answer := answers.get(question.name)) is not None:
                current[question.name] = question.without_aliases(answer)
        return current

    def with_implied(self, given: Answers) -> Answers:
        """Add the answers without which these could not be given: a grade implies gradable."""
        answers = dict(given)
        for question in reversed(self.questions):
            ways = [(name, value) for name, values in question.when.items() for value in values]
            if question.name in answers and len(ways) == 1:
                answers.setdefault(*ways[0])
        return answers

    def differences(self, grades: Collection[Answers]) -> list[str]:
        """The compared questions on which these grades disagree."""
        return [
            question.name
            for question in self.questions
            if question.compared
            and (given := _given(question, grades))
            and self._common_answer(question, given) is None
        ]

    def common(self, grades: Collection[Answers]) -> Answers:
        """The answers that none of these grades contradicts, and that still apply."""
        answers: Answers = {}
        for question in self.questions:
            given = _given(question, grades) if question.applies(answers) else []
            if given and (answer := self._common_answer(question, given)) is not None:
                answers[question.name] = answer
        return answers

    def findings(
        self, answers: Answers, covered: Collection[str] | None = None
    ) -> dict[str, Finding]:
        """Each target's finding. Only the `covered` questions, by default all, can give a "no"."""
        asked = {
            question.name
            for question in self.questions
            if question.applies(answers) and (covered is None or question.name in covered)
        }
        return {target.name: _finding(target, answers, asked) for target in self.targets}

    def is_urgent(self, answers: Answers) -> bool:
        return bool(self.urgent_answers(answers))

    def urgent_answers(self, answers: Answers) -> set[tuple[str, str]]:
        """Each question and value that makes these answers urgent."""
        answers = self.without_aliases(answers)
        return {
            (name, value)
            for name, values in self.urgent_if.items()
            for value in meeting(answers.get(name), values)
        }

    def describe(self, answers: Answers) -> Iterator[tuple[str, str]]:
        """Each answered question and its answer, in words."""
        for question in self.questions:
            if question.name in answers:
                yield question.text, question.label(answers[question.name])

    def _common_answer(self, question: Question, given: list[Answer]) -> Answer | None:
        """Answers that are close enough still disagree if a rule's limit lies between them."""
        answer = question.common_answer(given)
        if answer is None or given.count(given[0]) == len(given):
            return answer
        rules = [rule for t in self.targets for rule in (t.yes_if, t.unknown_if, t.no_if)]
        listed = [each for rule in (*rules, self.urgent_if) for each in rule.get(question.name, [])]
        return answer if len({frozenset(meeting(each, listed)) for each in given}) == 1 else None


def _given(question: Question, grades: Collection[Answers]) -> list[Answer]:
    return [grade[question.name] for grade in grades if question.name in grade]


def _finding(target: Target, answers: Answers, asked: set[str]) -> Finding:
    if holds(target.yes_if, answers):
        return "yes"
    if holds(target.unknown_if, answers):
        return "unknown"
    evidence = asked & target.yes_if.keys()
    ruled_out = evidence and evidence <= answers.keys()
    return "no" if ruled_out or holds(target.no_if, answers) else "unknown"
