"""Pictures that are not colour photographs leave a colour camera's pool, and can come back."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.grading import managing
from annotation.models import Camera, Grade, Photograph, Role, Split
from annotation.photographs import set_aside
from annotation.projects.cohorts import cohort_named
from jobs.dispatch import enqueue
from tests.support.cast import MODERATE, NORMAL, as_file, run_jobs
from tests.support.confirming import confirm
from tests.support.modalities import colour, monochrome, vessel_mask


def reasons(study):
    rows = study.maria.get("photographs/", set_aside="any").json()["results"]
    return {row["file"]: row["set_aside"] for row in rows}


def act(study, action, *photographs):
    reply = study.maria.post(f"photographs/{action}/", {"ids": [each.pk for each in photographs]})
    return reply.json()["count"]


def graded_by(person):
    """The names of all that this person is given, until the queue is empty."""
    names = []
    while (assignment := person.next())["id"]:
        names.append(Photograph.objects.get(requests__assignments=assignment["id"]).name)
        person.act(assignment, "grade", answers=NORMAL)
    return names


@pytest.mark.parametrize("infrared", ["a_infrared.jpg", "z_infrared.jpg"])
def test_an_import_names_what_it_sets_aside_in_whatever_order_it_comes(study, desk, infrared):
    desk.write("export/colour.jpg", as_file(colour()).getvalue())
    desk.write(f"export/{infrared}", as_file(monochrome(1)).getvalue())
    desk.write("export/vessels.png", as_file(vessel_mask(), "PNG").getvalue())
    done = desk.photographs(desk.path / "export")

    assert not done.failed
    assert f"{infrared} is monochrome" in done.said
    assert "vessels.png is drawn in flat colours" in done.said
    assert "1 added; 2 stored but set aside." in done.said
    assert reasons(study) == {infrared: "monochrome", "vessels.png": "mask"}
    assert graded_by(study.alice) == ["colour.jpg"]


def test_an_upload_says_which_earlier_pictures_it_sets_aside(study):
    def upload(name, image):
        file = SimpleUploadedFile(name, as_file(image).getvalue())
        return study.maria.post("photographs/", {"file": file, "camera": "c"}, format="multipart")

    assert upload("infrared.jpg", monochrome(1)).json()["outcome"] == "added"
    [revised] = upload("colour.jpg", colour()).json()["revised"]
    assert (revised["name"], revised["outcome"]) == ("infrared.jpg", "set_aside")
    reply = upload("autofluorescence.jpg", monochrome(2))
    assert (reply.status_code, reply.json()["outcome"]) == (201, "set_aside")


def test_a_red_free_camera_keeps_its_photographs_but_not_its_masks(study):
    study.add(colour(), name="colour.jpg")
    study.add(vessel_mask(), camera="red-free", name="vessels.jpg")
    study.add(monochrome(1), camera="red-free", name="grey.jpg")
    assert reasons(study) == {"vessels.jpg": "mask"}
    assert sorted(graded_by(study.alice)) == ["colour.jpg", "grey.jpg"]


@pytest.mark.parametrize("place", [0, 3])
def test_a_stray_colour_photograph_leaves_a_red_free_camera_usable(study, monkeypatch, place):
    monkeypatch.setattr(set_aside, "MONOCHROME_PER_COLOUR", 2)
    pictures = [monochrome(seed) for seed in (1, 2, 3)]
    pictures.insert(place, colour())
    for picture in pictures:
        study.add(picture)
    assert (reasons(study), Camera.objects.get().monochrome) == ({}, True)


def test_a_grader_is_not_shown_a_lesion_mask_with_the_rest_of_the_visit(study):
    study.add(colour(), patient="one")
    study.add(vessel_mask(), patient="one")
    assert study.alice.next()["visit"] == []


def test_a_label_leaves_the_export_and_returns_with_its_picture(study):
    photograph = study.add()
    study.alice.grade(MODERATE)
    study.bob.grade(MODERATE)
    before = study.maria.get("consensus/").json()

    assert [act(study, "set-aside", photograph) for _ in range(2)] == [1, 0]
    assert (study.labels(), Grade.objects.count()) == ({}, 2)
    [change] = study.maria.get("consensus/", changed_since=before["as_of"]).json()["results"]
    assert (change["photograph"], change["resolution"]) == (photograph.pk, "withdrawn")
    assert study.maria.post(f"photographs/{photograph.pk}/reopen/").status_code == 400

    assert [act(study, "bring-back", photograph) for _ in range(2)] == [1, 0]
    assert list(study.labels().values()) == before["results"]
    history = study.maria.get(f"photographs/{photograph.pk}/").json()["history"]
    actions = [each["details"] for each in history if each["kind"] == "action"][1:]
    assert [(each["by"], each["action"]) for each in actions] == [
        ("maria", "photograph.set_aside"),
        ("maria", "photograph.brought_back"),
    ]


def test_a_half_read_photograph_waits_and_is_then_finished(study):
    photograph = study.add()
    first, held = study.alice.grade(NORMAL), study.bob.next()
    act(study, "set-aside", photograph)
    assert study.bob.act(held, "grade", answers=NORMAL).status_code == 409
    assert study.alice.act(first, "amend", answers=MODERATE).status_code == 200
    assert study.dave.next()["id"] is None

    act(study, "bring-back", photograph)
    study.bob.grade(MODERATE)
    assert study.labels()[photograph.pk]["dr"] == "2"


def test_nothing_but_a_manager_returns_a_picture_to_the_pool(study, desk):
    study.add(colour(), name="colour.jpg")
    grey = study.add(monochrome(1), name="grey.jpg", field_name="macula")
    study.configure(graded_fields=["macula"])
    assert not desk.details("file,eye\ngrey.jpg,left\n").failed
    assert "1 added" in desk.grades("file,dr\ngrey.jpg,2\n").said
    assert act(study, "queue", grey) == 0
    assert (reasons(study), study.labels()) == ({"grey.jpg": "monochrome"}, {})

    page = study.maria.open(f"photographs/{grey.pk}/").text
    assert "set aside because it is monochrome" in page
    confirm(study.maria, "photographs/bring-back/?set_aside=any", all="")
    study.add(monochrome(2), name="later.jpg")
    assert reasons(study) == {"later.jpg": "monochrome"}
    assert study.labels()[grey.pk]["dr"] == "2"


def test_the_gallery_gives_the_reason_even_to_a_manager_who_grades(study):
    photograph, both = study.add(), study.join("erin", Role.MANAGER, Role.GRADER)
    confirm(both, "photographs/set-aside/", ticked=photograph.pk)
    page = both.open("photographs/").text
    assert "1 picture is set aside" in page
    assert '<span class="badge">By a manager</span>' in page


def test_a_patient_whose_picture_is_set_aside_can_be_erased(study):
    act(study, "set-aside", study.add(patient="one"))
    study.maria.post("erasures/", {"patient": "one", "confirm": True})
    run_jobs()
    assert not Photograph.objects.exists()


def test_pictures_stored_by_the_first_release_are_examined_after_the_upgrade(study):
    study.add(monochrome(1), name="infrared.jpg")
    study.add(colour(), name="colour.jpg")
    study.add(monochrome(2), camera="red-free", name="red-free.jpg")
    Photograph.objects.update(modality="", set_aside_reason="", state="pool")
    Camera.objects.update(monochrome=False)
    for photograph in Photograph.objects.all():
        study.import_grades(photograph.pk, MODERATE)

    enqueue("annotation.examine_modalities", project_id=study.project.pk)
    run_jobs()
    assert reasons(study) == {"infrared.jpg": "monochrome"}
    assert sorted(row["file"] for row in study.labels().values()) == ["colour.jpg", "red-free.jpg"]
    assert Grade.objects.count() == 3


def test_a_cohort_of_any_size_is_queued_in_slices(study, monkeypatch):
    monkeypatch.setattr(managing, "CHUNK", 2)
    photographs = study.add_many(5, split=Split.COHORT, cohort="Later")
    cohort = cohort_named(study.project, "Later")
    assert "Queued 5 photographs" in study.maria.send(f"cohorts/{cohort.pk}/grade/").text
    ids = [*range(10**6, 10**6 + 10_000), study.add().pk]
    monkeypatch.setattr(managing, "CHUNK", 5000)
    assert managing.queue_photographs(actor=None, project=study.project, ids=ids) == 1
    assert Photograph.objects.filter(state="queued").count() == len(photographs) + 1
