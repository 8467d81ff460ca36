"""The types of question that a protocol can ask, by the name that its key `type` gives."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, SerializeAsAny, field_validator
from pydantic_core import PydanticCustomError

from annotation.protocols.question_types import choice, number, shapes
from annotation.protocols.question_types.base import Question

QUESTION_TYPES: dict[str, type[Question]] = {
    "single": choice.SingleChoice,
    "ordinal": choice.OrdinalChoice,
    "multiple": choice.MultipleChoice,
    "number": number.Number,
    "shapes": shapes.Shapes,
}


class _TypeKeys(BaseModel):
    """The keys that decide a question's type. That type then checks all of its keys."""

    type: str = ""
    multiple: bool = False
    ordinal: bool = False

    @field_validator("type")
    @classmethod
    def _refuse_unknown(cls, name: str) -> str:
        if name not in QUESTION_TYPES:
            raise PydanticCustomError("type", f"choose a type from {', '.join(QUESTION_TYPES)}")
        return name


def _as_its_type(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    keys = _TypeKeys.model_validate(fields)
    name = keys.type or choice.choice_type(multiple=keys.multiple, ordinal=keys.ordinal)
    return QUESTION_TYPES[name].model_validate(fields)


AnyQuestion = Annotated[SerializeAsAny[Question], BeforeValidator(_as_its_type)]
"""A field that reads a question as its own type, and writes it with all of that type's keys."""
