"""Many photographs side by side, and what one manager may be told of each."""

from collections.abc import Collection
from dataclasses import dataclass

from annotation.blinding import hidden_from
from annotation.models import Membership, Photograph
from annotation.sight import among, expose_consensus, with_open_split


@dataclass(frozen=True)
class Tile:
    photograph: Photograph
    hidden: bool
    open_split: bool


def show_tiles(member: Membership, ids: Collection[int], *, labels: bool) -> list[Tile]:
    """In the order of import. With `labels`, those that are not hidden will be shown."""
    rows = Photograph.objects.filter(pk__in=ids).order_by("pk").defer("outline")
    rows = rows.prefetch_related("near_copies")
    shown = list(rows.select_related("camera", "patient", "consensus__request__protocol_version"))
    hidden, open_split = among(hidden_from(member), ids), among(with_open_split(member), ids)
    if labels:
        expose_consensus(
            member, [row.pk for row in shown if row.consensus and row.pk not in hidden]
        )
    return [Tile(row, row.pk in hidden, row.pk in open_split) for row in shown]
