"""Protocols that are still being written, as the form holds them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from annotation.protocols import files
from annotation.protocols.question_types import AnyQuestion
from annotation.protocols.question_types.base import Fault, Question
from annotation.protocols.schema import Protocol

_QUESTION: TypeAdapter[Question] = TypeAdapter(AnyQuestion)


@dataclass(frozen=True)
class CheckedDraft:
    source: str
    """In YAML as a person would lay it out, whether it came so or as JSON."""
    protocol: Protocol
    """If there is a fault, it has only the questions that are well formed, for a preview."""
    fault: Fault | None


def check_draft(source: str) -> CheckedDraft:
    """Text that is not even YAML is refused. Any other fault is part of the result."""
    try:
        protocol, fault = files.validate(source), None
    except files.FaultyProtocol as refusal:
        questions = list(_well_formed(yaml.load(source, yaml.BaseLoader).get("questions")))
        protocol = Protocol.model_construct(name="", title="", questions=questions, targets=[])
        fault = refusal.fault
    fields = yaml.load(source, yaml.BaseLoader)
    tidy = yaml.dump(
        fields, Dumper=_Plain, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return CheckedDraft(tidy, protocol, fault)


def as_draft(protocol: Protocol) -> dict[str, Any]:
    """What its file says, with every type and name spelt out."""
    draft = protocol.model_dump(exclude_defaults=True)
    for fields, question in zip(draft["questions"], protocol.questions, strict=True):
        fields["type"] = question.type
    for target in draft["targets"]:
        target["name"] = protocol.target_name(target["name"])
    for referral in draft.get("screening", {}).get("referrals", []):
        referral["targets"] = list(map(protocol.target_name, referral["targets"]))
    return draft | {"main_target": protocol.main_target}


def _well_formed(questions: object) -> Iterator[Question]:
    for fields in questions if isinstance(questions, list) else ():
        with suppress(ValidationError):
            yield _QUESTION.validate_python(fields)


class _Plain(yaml.SafeDumper):
    """Protocol files are read as text throughout, so `no` and `0` need no quotes."""

    yaml_implicit_resolvers: dict[Any, Any] = {}
