"""COCO files, as pycocotools reads them and as other tools write them."""

import io
import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from annotation.models import AuditEntry, Consensus, Grade, Photograph, Role
from tests.support.cast import MILD, UNGRADABLE, as_file, run_jobs
from tests.support.importing import Desk
from tests.support.lesions import ask_for_lesions, box, dot, outline, showing

# Its mask code has not caught up with NumPy 2.
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")

TRIANGLE = outline((10, 10), (40, 10), (10, 40))
CATEGORIES = [
    {"id": 1, "name": "MA"},
    {"id": 2, "name": "Haemorrhage"},
    {"id": 3, "name": "exudate"},
]
OF_TRIANGLE = {"category_id": 3, "segmentation": [[10, 10, 40, 10, 10, 40]]}


@pytest.fixture
def desk(study, tmp_path):
    return Desk(tmp_path, ask_for_lesions(study).project)


def exported(person, **query):
    reply = person.get("coco.json", **query)
    assert reply.status_code == 200, reply.text
    return json.loads(reply.getvalue())


def loaded(document):
    coco = COCO()
    coco.dataset = document
    coco.createIndex()
    return coco


def coco_file(*annotations, categories=CATEGORIES, **image):
    images = [{"id": 7, "file_name": "a.jpg", "width": 48, "height": 48} | image]
    numbered = [{"id": id, "image_id": 7} | each for id, each in enumerate(annotations, 1)]
    return json.dumps({"images": images, "categories": categories, "annotations": numbered})


def blue(image):
    red, _, blue = np.asarray(image.convert("RGB"), int).transpose(2, 0, 1)
    return blue > red + 60


def import_turned(desk, orientation, format):
    """A field off the frame's centre, with a blue lesion, in a file that says to turn it."""
    image, exif = Image.new("RGB", (320, 200)), Image.Exif()
    ImageDraw.Draw(image).ellipse((30, 15, 205, 190), (190, 90, 40))
    ImageDraw.Draw(image).rectangle((64, 48, 111, 79), (90, 90, 250))
    exif[ExifTags.Base.Orientation] = orientation
    options = {"quality": 98, "subsampling": 0} if format == "JPEG" else {}
    content = as_file(image, format, exif=exif, **options).getvalue()
    done = desk.photographs(desk.write(f"pictures/a.{format.lower()}", content).parent)
    assert not done.failed, done.said
    opened = Image.open(io.BytesIO(content))
    return opened, ImageOps.exif_transpose(opened)


def box_as_seen(person, assignment):
    """What a grader would draw around the lesion, from the rendition and its header alone."""
    reply = person.get(assignment["picture"], size="full")
    left, top, right, bottom = map(int, reply["X-Crop"].split(","))
    seen = blue(Image.open(io.BytesIO(reply.content)))
    assert seen.shape == (bottom - top, right - left)
    rows, columns = (each.tolist() for each in np.nonzero(seen))
    edges = left + min(columns), top + min(rows), left + max(columns) + 1, top + max(rows) + 1
    return box(*edges), reply["X-Crop"]


def mask_field(study, photograph, **mask):
    Photograph.objects.filter(pk=photograph.pk).update(field_mask=mask)


@pytest.mark.parametrize(
    ("orientation", "format"), [(6, "JPEG"), *((n, "PNG") for n in range(1, 9)), (5, "TIFF")]
)
def test_a_shape_covers_its_lesion_in_the_original_however_that_is_turned_and_cropped(
    study, desk, orientation, format
):
    stored, upright = import_turned(desk, orientation, format)
    photograph, crops = Photograph.objects.get(), set()
    for grader in study.alice, study.bob:
        assignment = grader.next()
        shape, crop = box_as_seen(grader, assignment)
        assert grader.act(assignment, "grade", answers=showing(shape)).status_code == 201
        crops.add(crop)
        mask_field(study, photograph, shape="box", left=11, top=7, right=93, bottom=88)
    assert len(crops - {f"0,0,{upright.width},{upright.height}"}) == 2
    mask_field(study, photograph, shape="box", left=50, top=50, right=70, bottom=70)

    for exif, image in {"applied": upright, "ignored": stored}.items():
        document = exported(study.maria, exif=exif)
        coco, [annotation] = loaded(document), document["annotations"]
        assert np.array_equal(coco.annToMask(annotation), blue(image))
        assert annotation["area"] == annotation["bbox"][2] * annotation["bbox"][3] == 48 * 32

        # Another tool's file, which does not say how it is turned, gives the grader's shape back.
        document["images"][0] = {k: document["images"][0][k] for k in ("id", "file_name")}
        flags = "--exif", exif, "--column", f"categories=lesions@{exif}"
        done = desk.grades(json.dumps(document | {"info": {}}), *flags)
        assert not done.failed, done.said
        assert Grade.objects.get(earlier_grader=exif).answers["lesions"] == [shape]


def test_a_quarter_turn_shows_in_the_size_but_a_half_turn_must_be_stated(study, desk):
    lesion = {"category_id": 2, "bbox": [64, 48, 48, 32]}
    file = coco_file(lesion, file_name="a.png", width=320, height=200)
    import_turned(desk, 3, "PNG")
    refused = desk.grades(file)
    assert refused.failed
    assert "Image 7 (a.png): its file has an EXIF orientation" in refused.said

    import_turned(desk, 6, "JPEG")
    assert not desk.grades(file.replace("a.png", "a.jpeg")).failed
    assert desk.answers("lesions") == {"a.jpeg": [box(120, 64, 152, 112)]}


def test_pycocotools_scores_the_export_against_itself_and_it_imports_unchanged(study, desk):
    study.configure(policy="single")
    study.add_many(3)
    drew = study.alice.grade(showing(dot(30, 20), box(0, 1, 10, 12), TRIANGLE))
    study.alice.grade(showing())
    study.alice.grade(UNGRADABLE)
    page = study.maria.send("export/coco/", level="image", exif="applied")
    document, written = json.loads(page.getvalue()), desk.path / "coco.json"
    assert not desk.run("export_coco", "--output", written).failed
    truth = COCO(str(written))
    assert truth.dataset["annotations"] == document["annotations"]
    assert len(truth.imgs) == 2
    assert set(truth.imgToAnns) == {study.photograph_of(drew).pk}
    assert truth.anns[1]["keypoints"] == [30, 20, 2]
    found = truth.loadRes([each | {"score": 1} for each in document["annotations"]])
    scoring = COCOeval(truth, found, "bbox")
    for step in scoring.evaluate, scoring.accumulate, scoring.summarize:
        step()
    assert scoring.stats[0] == pytest.approx(1)
    assert AuditEntry.objects.filter(action="consensus.exported").count() == 2
    assert "2 already there" in desk.grades(written.read_text()).said
    assert "2 added" in desk.grades(json.dumps(exported(study.maria, level="grade"))).said
    assert Grade.objects.filter(earlier_grader="alice").count() == 2


def test_marks_are_exported_with_each_grade_and_no_mask_moves_them(study):
    photograph = study.add(Image.new("RGB", (200, 100), "orange"), name="Smith.jpg")
    study.alice.grade(MILD, marks=[{"x": 0.25, "y": 0.5}])
    mask_field(study, photograph, shape="box", left=50, top=0, right=100, bottom=50)
    study.bob.grade(MILD, marks=[{"x": 0.25, "y": 0.5}])
    assert "export of each grade" in study.maria.get("coco.json").json()["detail"]
    coco = loaded(exported(study.maria, level="grade"))
    points = {coco.imgs[a["image_id"]]["grader"]: a["keypoints"] for a in coco.anns.values()}
    assert points == {"alice": [50, 50, 2], "bob": [125, 25, 2]}
    assert [each["name"] for each in coco.cats.values()] == ["mark"]

    disguised = json.dumps(exported(study.maria, level="grade", pseudonyms="true"))
    assert not any(name in disguised for name in ("alice", "Smith", photograph.patient.identifier))
    assert study.maria.get("coco.json", pseudonym="true").status_code == 400


def test_a_manager_who_grades_is_kept_blind_and_then_gives_up_what_they_saw(study, desk):
    both = study.join("both", Role.MANAGER, Role.GRADER)
    finished, half_read = study.add(), study.add()
    study.import_grades(finished.pk, showing(TRIANGLE))
    study.alice.grade(showing(box(1, 1, 9, 9)))
    for level in "image", "grade":
        assert [each["photograph"] for each in exported(both, level=level)["images"]] == [
            finished.pk
        ]
    assert "<polygon" not in both.open(f"photographs/{half_read.pk}/", shapes=1).text
    study.maria.post(f"photographs/{finished.pk}/reopen/")
    assert study.photograph_of(both.grade(showing())) == half_read
    assert both.next()["id"] is None


def test_erasing_a_patient_erases_their_shapes(study, desk):
    study.add(name="a.jpg", patient="P1")
    assert not desk.grades(coco_file(OF_TRIANGLE)).failed
    assert exported(study.maria)["annotations"]
    study.maria.post("erasures/", {"patient": "P1", "confirm": True})
    run_jobs()
    assert not exported(study.maria, level="grade")["annotations"]
    assert (Grade.objects.count(), Consensus.objects.count()) == (0, 0)


def test_annotations_take_their_classes_shapes_and_join_a_sheets_grades(study, desk):
    study.add(name="a.jpg")
    desk.grades("file,dr\na.jpg,2\n")
    file = coco_file(
        {"category_id": 1, "bbox": [4, 4, 2, 6], "segmentation": []},
        {"category_id": 2, "segmentation": [[1, 2, 9, 2, 5, 48.6]]},
        {"category_id": 3, "bbox": [1, 1, 2, 2]},
        OF_TRIANGLE,
        {"category_id": 4, "bbox": [1, 1, 2, 2]},
        categories=[*CATEGORIES, {"id": 4, "name": "Optic disc"}],
        file_name="a.jpg",
        camera={"make": "Kowa"},
    )
    refused = desk.grades(f"\ufeff{file}")
    assert "The category “Optic disc” is none of microaneurysm, haemorrhage" in refused.said
    done = desk.grades(file, "--value", "lesions:Optic disc=")
    assert "Left out 1 annotation" in done.said
    square = outline((1, 1), (3, 1), (3, 3), (1, 3))
    shapes = [dot(5, 7) | {"size": 0.48}, box(1, 2, 9, 48), square, TRIANGLE]
    assert (desk.answers("lesions"), desk.answers("dr")) == ({"a.jpg": shapes}, {"a.jpg": "2"})


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (coco_file(OF_TRIANGLE, width=96), "it is 96 by 48 pixels, but the photograph is 48 by 48"),
        (coco_file({"category_id": 2, "bbox": [40, 4, 20, 4]}), "annotation 1 lies outside"),
        (coco_file({"category_id": 3, "segmentation": {"counts": "a"}}), "is a run-length mask"),
        (coco_file({"category_id": 2, "bbox": [4, 4, 2]}), "wrong number of coordinates"),
        (coco_file({"category_id": 2}), "has no box and no polygon"),
        (coco_file({"category_id": 9, "bbox": [4, 4, 2, 2]}), "category 9, which the file does"),
        (coco_file(*[OF_TRIANGLE] * 1001), "Image 7 (a.jpg): “lesions” takes at most 1,000"),
        (coco_file(OF_TRIANGLE, file_name="b.jpg"), "names a photograph"),
        (coco_file(OF_TRIANGLE)[:-9], "This is not a COCO file (Invalid JSON"),
        ('{"images": [{"id": 1}]}', "This is not a COCO file (images: 0: file_name"),
        ('file,lesions\na.jpg,"[{""class"":""MA"",""points"":[[49,1]]}]"', "lies outside"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_stores_nothing_and_the_cause_is_named(study, desk, file, message):
    study.add(name="a.jpg")
    done = desk.grades(file)
    assert (done.failed, Grade.objects.count()) == (True, 0)
    assert message in done.said


def test_imported_shapes_never_replace_a_label_that_was_given_here(study, desk):
    study.add(name="a.jpg")
    for grader in study.alice, study.bob:
        grader.grade(showing(box(1, 1, 9, 9)))
    assert "keeps the label that it was given here" in desk.grades(coco_file(OF_TRIANGLE)).said
    assert desk.answers("lesions") == {"a.jpg": [box(1, 1, 9, 9)]}
    assert len(exported(study.maria, level="grade")["annotations"]) == 3


def test_shapes_outlast_a_new_version_that_renames_one_class_and_drops_another(study, desk):
    photograph = study.add(name="a.jpg")
    desk.grades(coco_file(OF_TRIANGLE, {"category_id": 2, "bbox": [1, 1, 8, 8]}))
    renamed = {"value": "lipid", "label": "Lipid", "shape": "outline", "aliases": ["exudate"]}
    ask_for_lesions(study, classes=[renamed])
    assert not desk.grades("file,dr\na.jpg,2\n").failed
    coco = loaded(exported(study.maria))
    names = [coco.cats[each["category_id"]]["name"] for each in coco.anns.values()]
    assert names == ["lipid", "haemorrhage"]
    assert "Lipid × 1" in study.maria.open(f"photographs/{photograph.pk}/").text


def test_the_api_previews_what_each_category_means_and_takes_a_correction(study, desk):
    study.add(name="a.jpg")

    def send(kind="grades", **fields):
        sheet = io.BytesIO(coco_file(OF_TRIANGLE, categories=[{"id": 3, "name": "EX"}]).encode())
        sheet.name = "lesions.json"
        sent = study.maria.post(
            "imports/", {"kind": kind, "sheet": sheet} | fields, format="multipart"
        )
        run_jobs()
        return study.maria.get(f"imports/{sent.json()['id']}/").json()

    [legend] = send(dry_run=True)["columns"]
    assert legend["fixed"]
    assert legend["values"] == [{"text": "EX", "rows": 1, "read_as": None}]
    assert "Import it as those" in send("details")["error"]
    done = send(values=json.dumps({"lesions": {"EX": "exudate"}}), exif="applied", dry_run=False)
    assert "count as absent: microaneurysm, haemorrhage" in done["notes"][0]
    assert desk.answers("lesions") == {"a.jpg": [TRIANGLE]}
