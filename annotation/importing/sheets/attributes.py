"""The columns of a sheet that are kept with each photograph as they are, such as age or acuity."""

from annotation.importing.report import ImportReport
from annotation.importing.sheets import acuity
from annotation.importing.sheets.columns import EXPORTED_ATTRIBUTE, Sheet
from imaging.details.columns import ATTRIBUTE
from imaging.details.faults import Faults
from imaging.details.tables import Row, key


def read_attributes(
    sheet: Sheet, faults: Faults, report: ImportReport
) -> dict[Row, dict[str, str]]:
    """The attributes that each row gives."""
    columns = {
        key(column.heading.removeprefix(EXPORTED_ATTRIBUTE)): column
        for column in sheet.about(ATTRIBUTE)
    }
    if columns:
        report.notes.append(f"Kept as attributes: {', '.join(columns)}.")
    attributes: dict[Row, dict[str, str]] = {row: {} for row in sheet.rows}
    for name, column in columns.items():
        texts = {row: text for row in sheet.rows if (text := row.cells[column.index])}
        typed = acuity.restored(set(texts.values())) if acuity.is_acuity(name) else {}
        for row, text in texts.items():
            if value := typed.get(text, text):
                attributes[row][name] = value
            else:
                faults.add(
                    row.place,
                    f"“{text}” under “{column.heading}” is a date, which a spreadsheet makes of an "
                    "acuity such as 6/12. Format the column as text, and type it again.",
                )
        if typed:
            examples = ", ".join(f"“{text}” as {typed[text]}" for text in sorted(typed)[:3])
            report.notes.append(
                f"A spreadsheet had turned acuities under “{column.heading}” into dates. "
                f"They are read as they were typed, such as {examples}."
            )
    return attributes
