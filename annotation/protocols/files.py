"""Protocol files. A faulty one is refused with the line and the place named."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import yaml
from pydantic import ValidationError

from annotation.errors import Refusal
from annotation.protocols.question_types.base import Fault
from annotation.protocols.schema import Protocol
from annotation.protocols.validation import faults

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
MAX_CHARACTERS = 100_000
MAX_DEPTH = 10


class FaultyProtocol(Refusal):
    """The file is sound YAML, but no sound protocol."""

    def __init__(self, where: str, fault: Fault) -> None:
        super().__init__(f"{where}: {fault.problem}.")
        self.fault = fault


def built_in_source(name: str) -> str:
    if name not in BUILT_IN:
        raise Refusal(f"There is no protocol “{name}”. Choose from: {', '.join(BUILT_IN)}.")
    return BUILT_IN[name].read_text(encoding="utf-8")


def source_named(name: str) -> str:
    """The text of the file at this path, or else of the built-in protocol of this name."""
    return decode(Path(name).read_bytes()) if Path(name).is_file() else built_in_source(name)


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("A protocol file must be saved as UTF-8 text.") from None


@lru_cache(maxsize=64)
def load(source: str) -> Protocol:
    """Read a protocol that `validate` once accepted."""
    # BaseLoader keeps every scalar as text. Other loaders read the answer `no` as False.
    return Protocol.model_validate(yaml.load(source, yaml.BaseLoader))


@lru_cache(maxsize=64)
def validate(source: str) -> Protocol:
    if len(source) > MAX_CHARACTERS:
        raise Refusal(f"A protocol can have at most {MAX_CHARACTERS:,} characters.")
    try:
        _refuse_expansion(source)
        root = _root(source)
        protocol = load(source)
        fault = next(_repeated_keys(root), None) or next(faults(protocol), None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(
            f"Line {line}: this is not valid YAML. Check that this line and the one before are "
            "indented like their neighbours, with spaces, and that brackets and quotes are closed "
            f"({error.problem})."
        ) from None
    except yaml.YAMLError as error:
        raise Refusal(f"This is not a YAML text file: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        fault = Fault(first["loc"], first["msg"].lower())
    if fault:
        raise FaultyProtocol(_locate(root, fault.place), fault)
    return protocol


def _root(source: str) -> yaml.MappingNode:
    root = yaml.compose(source, yaml.BaseLoader)
    if not isinstance(root, yaml.MappingNode):
        raise Refusal("Line 1: a protocol starts with its name, title and questions.")
    return root


def _refuse_expansion(source: str) -> None:
    """Aliases and deep nesting let a few lines grow past any memory or stack."""
    depth = 0
    for event in yaml.parse(source, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise Refusal(f"Line {line}: aliases and deep nesting are not allowed.")


def _children(node: yaml.Node) -> list[tuple[str | int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return [(key.value, value) for key, value in node.value]
    return list(enumerate(node.value)) if isinstance(node, yaml.SequenceNode) else []


def _repeated_keys(node: yaml.Node, place: tuple[str | int, ...] = ()) -> Iterator[Fault]:
    """YAML would silently keep the last."""
    seen = set()
    for step, child in _children(node):
        if step in seen:
            yield Fault((*place, step), "this is given twice")
        seen.add(step)
        yield from _repeated_keys(child, (*place, step))


def _locate(node: yaml.Node, place: Sequence[str | int]) -> str:
    for step in place:
        node = dict(_children(node)).get(step, node)
    path = " › ".join(str(step + 1) if isinstance(step, int) else step for step in place)
    return f"Line {node.start_mark.line + 1} ({path or 'the protocol'})"
