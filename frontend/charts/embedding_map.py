"""The map's points, grouped by what they are coloured by."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from annotation.models import Camera, Photograph
from annotation.protocols.schema import REFERABLE, Protocol
from annotation.protocols.wording import FINDING_NAMES

COLOURS, SHAPES = 7, 5
"""The numbers that similarity.css and map.html define. Together they tell 35 groups apart."""

Places = Mapping[int, tuple[float, float]]
"""Each photograph's position by its id, from 0 to 1 on both axes."""


@dataclass
class Group:
    label: str
    colour: int | str
    shape: int = 0
    points: list[tuple[Photograph, float, float]] = field(default_factory=list)

    def add(self, photograph: Photograph, places: Places) -> None:
        self.points.append((photograph, *places[photograph.pk]))


def by_camera(
    photographs: Iterable[Photograph], places: Places, cameras: Iterable[Camera]
) -> list[Group]:
    groups = _groups({str(camera.pk): camera.name for camera in cameras})
    for photograph in photographs:
        if group := groups.get(str(photograph.camera_id)):
            group.add(photograph, places)
    return list(groups.values())


def by_grade(photographs: Iterable[Photograph], places: Places, protocol: Protocol) -> list[Group]:
    """Group by the protocol's first ordinal question or, if it has none, by referral."""
    scale = next(iter(protocol.scales), None)
    if scale:
        groups = _groups({option.value: option.label for option in scale.levels})
    else:
        groups = _groups(
            {finding: protocol.reword(FINDING_NAMES[finding]) for finding in ("no", "yes")}
        )
    ungraded, other = Group("Not graded yet", "none"), Group("Ungradable or unknown", "other")
    for photograph in photographs:
        if final := photograph.consensus:
            answers = protocol.without_aliases(final.answers)
            grade = answers.get(scale.name) if scale else final.targets[REFERABLE]
            groups.get(str(grade), other).add(photograph, places)
        else:
            ungraded.add(photograph, places)
    return [ungraded, other, *groups.values()]


def _groups(labels: Mapping[str, str]) -> dict[str, Group]:
    return {
        key: Group(label, place % COLOURS, place % SHAPES)
        for place, (key, label) in enumerate(labels.items())
    }
