import io
import threading
import zipfile

import pytest
from PIL import Image, ImageOps

from annotation.importing import photographs, storing
from annotation.models import AuditEntry, FileName, Patient, Photograph
from imaging.render import as_jpeg, render
from imaging.synthetic import draw_fundus
from tests.support.cast import as_file
from tests.support.importing import picture
from tests.support.steps import counting_steps

PATIENT = "patient__identifier"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_sheet_gives_details_and_attributes_but_never_grades(desk):
    done = desk.photographs(
        desk.folder("a.jpg"),
        sheet="file,patient,visit,eye,field,split,Visual acuity,dr,referable,Retinopathy grade\n"
        "a.jpg,007,2024-02-01,OS,macula,test,6/9,3,yes,3\nmissing.jpg,8\n",
    )
    fields = PATIENT, "visit", "eye", "field", "patient__split", "attributes"
    assert desk.stored(*fields) == {
        "a.jpg": ("007", "2024-02-01", "left", "macula", "test", {"visual_acuity": "6/9"})
    }
    assert "grades (dr, referable, Retinopathy grade)" in done.said
    assert "import_grades" in done.said
    assert "1 added; 1 row with no photograph." in done.said
    assert desk.project.photographs.get().original.read() == picture("a.jpg")


def test_a_bad_file_fails_alone_and_clutter_is_passed_over(desk):
    folder = desk.folder("a.jpg", "z.JPG", "__MACOSX/b.jpg", "._a.jpg", "Thumbs.db", "scan.heic")
    desk.write("pictures/cut.jpg", picture("cut")[:400])
    (folder / "gone.jpg").symlink_to("nowhere")
    done = desk.photographs(folder)
    assert set(desk.stored("pk")) == {"a.jpg", "z.JPG"}
    assert done.failed
    assert "cut.jpg is cut short" in done.said
    assert "gone.jpg cannot be read" in done.said
    assert "Passed over 1 file of other kinds, such as scan.heic" in done.said
    assert "No patient id for 2 photographs" in done.said


def test_a_copy_is_stored_once_and_a_sheet_may_use_either_name(desk):
    folder = desk.folder("a.jpg")
    desk.write("pictures/b.png", as_file(Image.open(folder / "a.jpg"), "PNG").getvalue())
    done = desk.photographs(folder, sheet="file,patient\nb.png,7\n")
    assert "a.jpg is the same picture as b.png" in done.said
    assert not done.failed
    desk.grades("file,dr\na.jpg,2\n")
    assert desk.answers() == {"b.png": "2"}


def test_an_interrupted_import_continues_and_a_repeated_one_adds_nothing(desk, monkeypatch):
    folder = desk.folder("a.jpg", "b.jpg", "c.jpg")
    add = storing.add_photograph

    def interrupt(**given):
        if given["details"].name == "c.jpg":
            raise KeyboardInterrupt
        return add(**given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(storing, "add_photograph", interrupt)
        desk.photographs(folder)
    assert "1 added; 2 already there." in desk.photographs(folder).said

    tables = Photograph, Patient, FileName, AuditEntry
    before = [table.objects.count() for table in tables]
    assert desk.photographs(folder).said == "3 already there.\n"
    assert [table.objects.count() for table in tables] == before


def test_a_picture_with_no_row_is_held_back_unless_asked_for(desk):
    folder, sheet = desk.folder("a.jpg", "b.jpg"), "file,patient\na.jpg,7\n"
    done = desk.photographs(folder, sheet=sheet)
    assert done.failed
    assert "b.jpg has no row in the sheet, so its patient is not known" in done.said
    assert "--unlisted" not in done.said
    assert desk.stored(PATIENT) == {"a.jpg": "7"}

    done = desk.photographs(folder, "--unlisted", sheet=sheet)
    assert "No patient id for 1 photograph, such as b.jpg" in done.said
    assert desk.stored(PATIENT) == {"a.jpg": "7", "b.jpg": ""}


def test_a_dry_run_shows_each_files_details_and_stores_nothing(desk):
    done = desk.photographs(
        desk.folder("0412_R2.jpg"), "--pattern={patient}_{eye}{field}", "--dry-run"
    )
    assert "0412_R2.jpg: patient 0412, eye right, field 2, camera eidon" in done.said
    assert not desk.stored("pk")
    assert not desk.project.cameras.exists()


def test_a_pattern_reads_folders_and_cameras(desk):
    folder = desk.folder("Nidek/p1/2024-03-25 OS (1).jpg", "Eidon/p1/25.03.2024 od (2).jpg")
    desk.photographs(folder, "--pattern={camera}/{patient}/{visit} {eye} (*)", camera="")
    assert sorted(desk.stored("camera__slug", PATIENT, "visit", "eye").values()) == [
        ("eidon", "p1", "2024-03-25", "right"),
        ("nidek", "p1", "2024-03-25", "left"),
    ]


@pytest.mark.parametrize(
    ("flags", "sheet", "cause"),
    [
        (["--pattern={patient}_{field}"], None, "its patient could be “HN” or “HN_7”"),
        (["--pattern={patient}-{eye}"], None, "fits none of the names"),
        (["--pattern={patient}*"], None, "needs something between two parts"),
        (["--pattern={name}"], None, "A pattern has one or more of {patient}"),
        (["--pattern=HN_{patient}_1"], "file,patient\nHN_7_1,8", "the file's name says “7”"),
        ([], "file,camera\nHN_7_1,Nidek", "the camera is “Nidek”, but the import"),
        ([], "file,eye\nHN_7_1,L\nHN_7_1,R", "Row 2: the eye is “left”, but row 3"),
        (["--camera="], None, "Say which camera took HN_7_1.jpg"),
    ],
)
def test_unclear_details_are_a_message_and_store_nothing(desk, flags, sheet, cause):
    done = desk.photographs(desk.folder("HN_7_1.jpg"), *flags, sheet=sheet)
    assert done.failed
    assert cause in done.said
    assert not desk.stored("pk")


def test_a_zips_paths_never_escape(desk, settings):
    names = ["../../up.jpg", f"{desk.path}/absolute.jpg", "..\\back.jpg"]
    archive = desk.write("in/here/x.zip", zipped({name: picture(name) for name in names}))
    assert "3 added" in desk.photographs(archive).said
    assert [path for path in desk.path.rglob("*") if path.is_file()] == [archive]
    for name, original in desk.stored("original").items():
        assert ".." not in name
        assert original.startswith(f"originals/{desk.project.pk}/")


def test_a_damaged_member_of_a_zip_fails_alone(desk):
    content = bytearray(zipped({"top/a.jpg": picture("a"), "top/b.jpg": picture("b")}))
    content[300] ^= 0xFF
    assert "a.jpg is damaged in the ZIP" in desk.photographs(desk.write("x.zip", content)).said
    assert set(desk.stored("pk")) == {"b.jpg"}
    assert "is not a ZIP file" in desk.photographs(desk.write("y.zip", content[:500])).said


def test_two_files_are_decoded_at_once(desk, monkeypatch):
    both, examine = threading.Barrier(2, timeout=20), storing.examine
    monkeypatch.setattr(photographs, "DECODERS", 2)
    monkeypatch.setattr(storing, "examine", lambda file: (both.wait(), examine(file))[1])
    assert "2 added" in desk.photographs(desk.folder("a.jpg", "b.jpg")).said


def test_the_databases_work_does_not_grow_with_the_project(desk):
    def steps(batch):
        names = [f"{batch}{number}.jpg" for number in range(4)]
        folder = desk.folder(*names, at=batch)
        desk.write(f"{batch}/copy.jpg", picture(names[0]))
        rows = "".join(f"{name},{batch}{name},train\n" for name in [*names, "copy.jpg"])
        with counting_steps() as taken:
            done = desk.photographs(folder, sheet=f"file,patient,split\n{rows}")
        assert "4 added; 1 the same picture" in done.said
        return len(taken)

    when_empty = steps("early")
    like = desk.project.photographs.values("project_id", "camera_id", "width", "height", "outline")
    like = like[0]
    patients = Patient.objects.bulk_create(
        Patient(project=desk.project, identifier=n, group=n, split="train") for n in range(3000)
    )
    Photograph.objects.bulk_create(
        Photograph(patient=p, fingerprint=p.pk, sha256=p.pk, draw=p.pk, **like) for p in patients
    )
    assert steps("late") < 1.2 * when_empty


def test_a_camera_is_made_only_for_a_photograph_that_is_stored(desk):
    desk.photographs(desk.folder("a.jpg"), sheet="file,patient,split\na,7,test\n")
    assert "is the same picture" in desk.photographs(desk.folder("a.jpg"), camera="nidek").said
    assert [camera.slug for camera in desk.project.cameras.all()] == ["eidon"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_graders_and_models_get_the_same_upright_picture(desk, study, orientation):
    upright = draw_fundus(seed=1, size=128)
    exif, undoing = Image.Exif(), Image.Exif()
    exif[0x0112], undoing[0x0112] = orientation, {6: 8, 8: 6}.get(orientation, orientation)
    stored = ImageOps.exif_transpose(Image.open(as_file(upright, "PNG", exif=undoing)))
    desk.photographs(desk.write("a.TIF", as_file(stored, "TIFF", exif=exif).getvalue()))
    photograph = desk.project.photographs.get()
    expected = render(as_file(upright, "PNG"), None)
    assert render(photograph.original, None, outline=photograph.outline) == expected
    shown = study.maria.open(f"photographs/{photograph.pk}/picture/", size="full")
    assert shown.content == as_jpeg(expected)
