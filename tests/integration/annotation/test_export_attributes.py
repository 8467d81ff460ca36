"""Imported attributes in the exports of labels."""

import io

import pytest
from django.core.management import CommandError, call_command

from annotation.models import Role
from tests.support.cast import MODERATE, NORMAL
from tests.support.exporting import labelled, lines, pages, sheet, snapshot, workbook

ATTRIBUTES = {"dr": "=1+1", "name": "Mrs Okafor", "visual_acuity": "6/9"}


def exported(*arguments):
    call_command("export", "study", *arguments, stdout=(out := io.StringIO()))
    return sheet(out.getvalue().encode())


def test_attributes_follow_the_other_columns_in_every_format(study):
    labelled(study, MODERATE)
    before = {
        table: list(sheet(study.maria.get(f"{table}.csv").getvalue())[0])
        for table in ("consensus", "grades")
    }
    assert "attributes" not in lines(study.maria)[0]
    labelled(study, NORMAL, attributes=ATTRIBUTES)

    added = ["attribute:dr", "attribute:name", "attribute:visual_acuity"]
    for table, headers in before.items():
        without, row = sheet(study.maria.get(f"{table}.csv").getvalue())
        assert list(row) == headers + added
        assert [row[name] for name in ("dr", *added)] == ["0", "'=1+1", "Mrs Okafor", "6/9"]
        assert [without[name] for name in added] == ["", "", ""]
        for rows in lines(study.maria, table), pages(study.maria, table, page_size=1)[0]:
            assert [row["attributes"] for row in rows] == [{}, ATTRIBUTES]
    cell = workbook(study.maria.get("consensus.xlsx").getvalue())[1]["attribute:dr"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert list(exported("--attributes", "none")[0]) == before["consensus"]


def test_a_patients_row_lists_each_value_once(study):
    for eye, acuity in ("left", "6/9"), ("right", "6/60"):
        details = {"patient": "one", "eye": eye, "attributes": {"age": "61", "acuity": acuity}}
        labelled(study, NORMAL, **details)
    [row] = exported("--level", "patient")
    assert (row["attribute:age"], row["attribute:acuity"]) == ("61", "6/60|6/9")


def test_pseudonyms_leave_out_every_attribute_that_is_not_named(study):
    labelled(study, NORMAL, attributes=ATTRIBUTES)
    assert not [name for name in exported("--pseudonyms")[0] if name.startswith("attribute")]
    kept = snapshot(study.maria, "s", format="jsonl", pseudonyms=True, attributes="Visual acuity")
    content = study.maria.get(f"{kept}file/").getvalue()
    assert b'"attributes": {"visual_acuity": "6/9"}' in content
    assert b"Okafor" not in content
    with pytest.raises(CommandError, match=r"“agee”\. There are: dr, name, visual_acuity"):
        exported("--attributes", "agee")


def test_whoever_may_read_a_photograph_gets_only_the_attributes_that_graders_see(study):
    labelled(study, NORMAL, attributes=ATTRIBUTES)
    study.add(attributes=ATTRIBUTES)
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    rows = lines(gina, resolution=["final", "pending"])
    assert [row["attributes"] for row in rows] == [ATTRIBUTES, {"visual_acuity": "6/9"}]


def test_an_exports_attributes_are_imported_under_their_own_names(study, tmp_path):
    photograph = labelled(study, NORMAL, attributes=ATTRIBUTES)
    call_command("export", "study", "--output", file := tmp_path / "labels.csv")
    study.project.photographs.update(attributes={})
    call_command("import_details", "study", file, stdout=io.StringIO())
    photograph.refresh_from_db()
    assert photograph.attributes == ATTRIBUTES
