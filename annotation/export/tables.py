"""Opening an export table for a person, with its blinding and its audit entry."""

from annotation import audit, clock
from annotation.access import access_membership
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.export.formats import check_fits
from annotation.export.grade_rows import GradeTable
from annotation.export.photograph_rows import Table
from annotation.export.selection import PENDING, RowLevel, Selection
from annotation.export.visit_rows import VisitTable
from annotation.grading.consensus import locked
from annotation.models import Membership, Project, User

TABLES: dict[str, type[Table]] = {
    RowLevel.IMAGE: Table,
    RowLevel.EYE: VisitTable,
    RowLevel.PATIENT: VisitTable,
    RowLevel.GRADE: GradeTable,
}


def export_table(
    *, actor: User | None, project: Project, selection: Selection, format: str
) -> Table:
    member = access_membership(actor, project.slug) if actor else None
    blind = bool(member and (member.grader or member.adjudicator))
    if blind and selection.split and PENDING in selection.resolutions:
        raise Refusal("You may be asked to read pending photographs, so their split is hidden.")
    table = table_now(project, selection, blind=blind, viewer=member)
    check_fits(table.most_rows, format)
    with locked(project.pk):
        if member:
            Disclosure(member).reveal_labels()
        action = "grades.exported" if isinstance(table, GradeTable) else "consensus.exported"
        audit.record(actor, action, project, format=format, **selection.settings)
    if member and isinstance(table, GradeTable):
        table.show_to(member)
    return table


def table_now(
    project: Project, selection: Selection, *, blind: bool = False, viewer: Membership | None = None
) -> Table:
    # With the lock, every change that is stamped earlier than `as_of` has been committed.
    with locked(project.pk):
        as_of = clock.now()
    return TABLES[selection.level](project, selection, as_of=as_of, blind=blind, viewer=viewer)
