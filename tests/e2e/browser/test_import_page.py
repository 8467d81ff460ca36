"""The import page in a real browser, against a real `serve`."""

import csv
import io
import itertools
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.cast import speckles
from tests.support.dicom import dicom, oct_volume
from tests.support.site import PASSWORD, Site

_projects = itertools.count(1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("import") / "home") as site:
        site.python(f"""
            from annotation.accounts.members import add_user
            from django.core.management import call_command
            add_user(actor=None, name="root", password={PASSWORD!r}, admin=True)
            for number in range(1, 7):
                call_command("add_project", f"p{{number}}")
        """)
        yield site.serve()


@pytest.fixture(scope="module")
def signed_in(browser, site):
    return sign_in(browser, site, "root")


@pytest.fixture
def page(signed_in):
    signed_in.slug = f"p{next(_projects)}"
    signed_in.goto(f"/projects/{signed_in.slug}/import/")
    yield signed_in
    assert signed_in.errors == []


def folder_of(path, names):
    for seed, name in enumerate(names):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        speckles(seed).save(path / name)
    return path


def drop(page, *paths):
    """Drag from outside the browser, as a file manager does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 250, "data": data})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def says(page, text, where="#summary"):
    expect(page.locator(where)).to_contain_text(text)


def exported(page):
    text = page.request.get(f"/api/v1/projects/{page.slug}/consensus.csv", max_retries=1).text()
    return {row["file"]: row for row in csv.DictReader(io.StringIO(text))}


def serious_faults(page):
    found = Axe().run(page).response["violations"]
    return [each["id"] for each in found if each["impact"] in ("serious", "critical")]


def test_a_dropped_folder_is_previewed_then_imported_and_graded_by_a_mapping(page, tmp_path):
    folder = folder_of(tmp_path / "clinic", ["may/a.jpg", "may/b.JPG", "june/a.jpg", "stray.png"])
    (folder / "may/broken.jpg").write_bytes(b"no picture")
    (folder / "Thumbs.db").write_bytes(b"clutter")
    (folder / "list.csv").write_text(
        "Foto;Nr;Eye\nmay/a;007;OD\nmay/b;007;OS\njune/a;<i>8;R\nmay/broken;9;L\n"
    )
    drop(page, folder)
    says(page, "6 files in clinic", "#chosen")
    page.get_by_label("Camera", exact=True).fill("Eidon")
    press(page, "Preview")
    says(page, "No column is known to hold the file names", "#faults")
    page.get_by_label("Meaning of Foto").select_option("file")
    page.get_by_label("Meaning of Nr").select_option("patient")
    says(page, "4 ready to import; 1 failed")
    says(page, "stray.pngFailedhas no row in the sheet", "#results")
    assert serious_faults(page) == []

    press(page, "Import photographs")
    says(page, "3 added; 2 failed")
    says(page, "may/broken.jpgFailedis not a", "#results")

    page.get_by_role("link", name="Import grades").click()
    sheet = tmp_path / "grades.csv"
    sheet.write_text("Image name,Level\nmay/a,R0\nmay/b,Moderate\njune/a,U\n")
    page.get_by_label("Sheet", exact=True).set_input_files(sheet)
    press(page, "Preview")
    page.get_by_label("Meaning of Level").select_option("dr")
    says(page, "Row 2: “R0” under “Level”", "#faults")
    page.get_by_label("R0 under Level").select_option("0")
    page.get_by_label("U under Level").select_option("gradable:no")
    says(page, "3 ready to import")
    assert exported(page) == {}
    press(page, "Import grades")
    says(page, "3 added")
    page.reload()
    says(page, "3 added")

    assert {
        name: (row["patient"], row["eye"], row["gradable"], row["dr"])
        for name, row in exported(page).items()
    } == {
        "may/a.jpg": ("007", "right", "yes", "0"),
        "may/b.JPG": ("007", "left", "yes", "2"),
        "june/a.jpg": ("<i>8", "right", "no", ""),
    }


def test_dicom_without_extensions_is_previewed_from_its_tags(page, tmp_path):
    tags = {"PatientID": "007", "ImageLaterality": "L", "Manufacturer": "Nidek"}
    files = {"IM1": dicom(speckles(1), **tags), "IM2": oct_volume(), "DICOMDIR": oct_volume()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    drop(page, tmp_path)
    says(page, "3 files", "#chosen")
    press(page, "Preview")
    says(page, "IM2Failedis an OCT volume", "#results")
    page.get_by_label("Show").select_option("ready")
    says(page, "IM1Readypatient 007 · eye left · camera Nidek", "#results")
    press(page, "Import photographs")
    says(page, "1 added; 1 failed")


def test_a_zip_is_read_by_a_pattern(page, tmp_path):
    folder = folder_of(tmp_path / "loose", ["12_L1.jpg", "12_R1.jpg"])
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"export/{file.name}")
            archive.writestr(f"__MACOSX/export/._{file.name}", b"clutter")
    drop(page, tmp_path / "export.zip")
    says(page, "export.zip", "#chosen")
    page.get_by_label("Camera", exact=True).fill("Nidek")
    press(page, "Preview")
    says(page, "No patient id for 2 photographs", "#notes")

    page.get_by_label("File-name pattern").fill("{patient}_{eye}{field}")
    expect(page.get_by_role("button", name="Import photographs")).to_be_hidden()
    press(page, "Preview")
    says(page, "12_L1.jpgReadypatient 12 · eye left · field 1", "#results")
    press(page, "Import photographs")
    says(page, "2 added.")


def test_an_import_carries_on_after_the_connection_is_lost(page, tmp_path):
    # A browser lists a dropped folder a hundred entries at a time.
    drop(page, folder_of(tmp_path / "many", [f"{number}.jpg" for number in range(110)]))
    says(page, "110 files", "#chosen")
    page.get_by_label("Camera", exact=True).fill("Eidon")
    press(page, "Preview")
    says(page, "110 ready")
    sent = itertools.count()
    page.route("**/photographs/", lambda r: r.continue_() if next(sent) < 10 else r.abort())
    press(page, "Import photographs")
    says(page, "100 ready to import; 10 added")
    says(page, "cannot be reached", "#faults")

    page.unroute("**/photographs/")
    press(page, "Continue")
    says(page, "110 added.")
    press(page, "Next")
    says(page, "26–50 of 110", "#range")


def test_sheets_that_came_with_the_pictures_and_are_not_read_are_named(page, tmp_path):
    folder = folder_of(tmp_path / "clinic", ["a.jpg"])
    (folder / "patients.csv").write_text("file,patient\na,P1\n")
    (folder / "grades.csv").write_text("file,dr\na,2\n")
    drop(page, folder)
    says(page, "1 file in clinic", "#chosen")
    page.get_by_label("Camera", exact=True).fill("Eidon")
    press(page, "Preview")
    says(page, "patients.csv", "#notes")
    page.get_by_label("Sheet", exact=True).set_input_files(folder / "patients.csv")
    press(page, "Preview")
    says(page, "these are not read: grades.csv.", "#notes")
