"""Which file a sheet's name stands for."""

import pytest

from imaging.details.matching import File, Matcher
from imaging.details.options import Options

BOTH = "file,patient\ntrain/X.jpg,trained\ntest/X.jpg,tested\n"
PATIENT = "patient__identifier"


@pytest.mark.parametrize(
    "name",
    ["May/Zoë 1.jpg", "zoë 1", "ZOË 1.JPG", "./May/Zoe\u0308 1.jpg", r"D:\old\pictures\May\Zoë 1"],
)
def test_a_name_matches_however_it_is_written(desk, name):
    desk.photographs(desk.folder("May/Zoë 1.jpg", "May/Zoë 11.jpg"))
    desk.grades(f"file,dr\n{name},2\n")
    assert desk.answers() == {"May/Zoë 1.jpg": "2"}


def test_a_bare_name_that_fits_two_files_needs_a_folder(desk):
    desk.photographs(desk.folder("train/X.jpg", "test/X.jpg", "train/Y.jpg"))
    sheet = "file,dr\nY,1\nX,2\n"
    assert "Row 3: “X” matches both “pictures/test/X.jpg” and" in desk.grades(sheet).said
    assert "matches both" in desk.grades("file,dr\ntrain/X,1\nX,2\n").said
    assert desk.answers() == {}
    desk.grades(sheet, "--folder", "train")
    assert desk.answers() == {"train/Y.jpg": "1", "train/X.jpg": "2"}


def test_a_file_at_the_top_is_told_from_its_namesake_below(desk):
    desk.photographs(desk.folder("X.jpg", "old/X.jpg"), sheet="file,patient\nX.jpg,1\nold/X.jpg,2")
    assert desk.stored(PATIENT) == {"X.jpg": "1", "old/X.jpg": "2"}


def test_a_name_that_two_cameras_use_needs_a_camera(desk):
    desk.photographs(desk.write("one/X.jpg", (desk.folder("a.jpg") / "a.jpg").read_bytes()))
    desk.photographs(desk.folder("X.jpg", at="two"), camera="nidek")
    assert "cameras eidon and nidek" in desk.grades("file,dr\nX,2\n").said
    desk.grades("file,dr\nX,2\n", "--camera", "Nidek")
    assert desk.project.photographs.labelled().get().camera.slug == "nidek"


def test_one_folder_alone_takes_only_its_own_rows_of_the_parents_sheet(desk):
    folder = desk.folder("train/X.jpg", "test/X.jpg")
    assert "1 row with no photograph" in desk.photographs(folder / "test", sheet=BOTH).said
    assert desk.stored(PATIENT) == {"X.jpg": "tested"}
    assert "is in another folder than test/X.jpg" in desk.grades("file,dr\ntrain/X.jpg,4").said

    desk.photographs(folder / "train", sheet=BOTH)
    desk.grades("file,dr\ntrain/X.jpg,4\ntest/X.jpg,0\n")
    graded = desk.project.photographs.values_list(PATIENT, "consensus__answers")
    assert {patient: each["dr"] for patient, each in graded} == {"trained": "4", "tested": "0"}


def test_renamed_folders_match_when_allowed_but_never_by_a_guess(desk):
    folder = desk.folder("X.jpg", at="renamed")
    assert "--loose-paths" in desk.photographs(folder, sheet=BOTH).said
    assert "could be “train/X.jpg” or" in desk.photographs(folder, "--loose-paths", sheet=BOTH).said
    assert not desk.stored(PATIENT)
    desk.photographs(folder, "--loose-paths", sheet="file,patient\ntrain/X.jpg,7")
    assert desk.stored(PATIENT) == {"X.jpg": "7"}


def test_a_number_finds_the_file_whose_zeros_a_spreadsheet_dropped(desk):
    desk.photographs(desk.folder("007.jpg", "08.jpg", "8.jpg", "09.jpg"))
    desk.grades("file,dr\n7.0,1\n8,2\n9,3\n09,4\n")
    assert desk.answers() == {"007.jpg": "1", "8.jpg": "2", "09.jpg": "4"}


def test_thousands_of_folders_may_hold_the_same_name():
    files = [File(f"{patient}/first/OD.jpg", "/export") for patient in range(10_000)]
    matcher = Matcher(files, [file.name for file in files], Options())
    assert all(matcher.files(file.name) == [file] for file in files)
