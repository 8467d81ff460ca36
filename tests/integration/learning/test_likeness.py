from dataclasses import asdict, replace

import numpy as np

from annotation.models import Camera, Exposure, Role
from jobs.dispatch import stop
from jobs.models import Job, Status
from learning.embeddings import similarity
from learning.models import Embedding, Shard
from methods.projection import lay_out
from tests.integration.learning.conftest import SMALL
from tests.support.cast import run_jobs


def answered(person, page, **query):
    person.open(page, **query)
    run_jobs()
    return person.open(page, **query)


def neighbours(person, pk, **query):
    page = answered(person, f"photographs/{pk}/similar/", **query)
    return [photograph.pk for photograph, _ in page.context["neighbours"]]


def map_page(camera="eidon"):
    return f"cameras/{Camera.objects.get(slug=camera).pk}/map/"


def groups(person, camera="eidon", **query):
    found = answered(person, map_page(camera), **query).context["groups"]
    return {group.label: sorted(point[0].pk for point in group.points) for group in found}


def exposed(person):
    return sorted(Exposure.objects.filter(user=person.user).values_list("photograph", flat=True))


def test_similar_photographs_are_the_nearest_across_shards_and_cameras(clinic, study):
    graded = clinic.add(8, graded=True)
    ids = np.array([*graded, *clinic.add(9), *clinic.add(9, camera="nidek")])
    vectors = np.stack([clinic.vectors[pk] for pk in ids])
    vectors = (vectors - vectors.mean(0)) / vectors.std(0)
    order = ids[np.argsort(-(vectors @ vectors[0]) / np.linalg.norm(vectors, axis=1))].tolist()
    assert neighbours(study.maria, ids[0]) == order[1:21]
    assert neighbours(study.maria, ids[0], graded="on") == [pk for pk in order[1:] if pk in graded]


def test_a_page_asks_once_and_again_only_for_new_vectors_or_after_a_failure(clinic, study):
    page = f"photographs/{clinic.add(3)[0]}/similar/"
    assert "Waiting for a worker" in study.maria.open(page).text
    assert "hx-get" not in answered(study.maria, page).text
    assert Job.objects.get().queue == "short"

    clinic.add(1)
    poll = {"path": f"/projects/study/{page}", "headers": {"HX-Request": "true"}}
    assert len(study.maria.client.get(**poll).context["neighbours"]) == 2
    study.maria.open(page)
    stop(Job.objects.all(), Status.FAILED, "The disk is gone.")
    assert "The disk is gone." in study.maria.client.get(**poll).text
    assert len(answered(study.maria, page).context["neighbours"]) == 3


def test_pages_say_when_nothing_is_embedded_and_are_for_managers(study):
    for page in f"photographs/{study.add().pk}/similar/", map_page():
        assert "been analysed yet" in study.maria.open(page).text
        assert study.alice.open(page).status_code == 403
    assert not Job.objects.exists()


def test_a_camera_with_a_network_of_its_own_is_kept_apart(clinic, study):
    eidon, nidek = clinic.add(6), clinic.add(6, camera="nidek")
    clinic.run_round("nidek")
    tuned, camera = replace(SMALL, weights="tuned"), Camera.objects.get(slug="nidek")
    camera.rounds.update(recipes=[asdict(tuned)])
    Shard.objects.filter(camera=camera).update(recipe_key=tuned.key)
    Embedding.objects.filter(photograph__in=nidek).update(recipe_key=tuned.key)
    assert sorted(neighbours(study.maria, eidon[0])) == eidon[1:]
    assert groups(study.maria, "nidek", colour="camera") == {"nidek": nidek}
    assert "analysed them: eidon." in study.maria.open(map_page("nidek")).text


def test_the_map_is_a_bounded_sample_by_grade_or_camera(clinic, study, monkeypatch):
    monkeypatch.setattr(similarity, "MAP_POINTS", 12)
    graded, _ = clinic.add(4, graded=True), clinic.add(10)
    nidek = clinic.add(3, camera="nidek")
    found = groups(study.maria)
    assert (found["Moderate"], found["None"]) == (graded[::2], graded[1::2])
    assert len(found["Not graded yet"]) == 2 + 3
    assert exposed(study.maria) == graded
    assert groups(study.maria, "nidek", colour="camera")["nidek"] == nidek
    assert Job.objects.count() == 1


def test_a_manager_who_grades_sees_nothing_of_what_they_may_read(clinic, study):
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    graded, unread = clinic.add(6, graded=True), clinic.add(4)
    study.configure(policy="single")
    amendable = study.photograph_of(gina.grade()).pk
    for pk in {*unread, amendable}:
        assert "hidden from you" in answered(gina, f"photographs/{pk}/similar/", labels="on").text

    assert groups(gina) == {"eidon": graded}
    assert sorted(neighbours(gina, graded[0])) == graded[1:]
    assert "eferable" not in gina.open(f"photographs/{graded[0]}/similar/").text
    assert exposed(gina) == []
    assert "Referable" in gina.open(f"photographs/{graded[0]}/similar/", labels="on").text
    assert exposed(gina) == graded
    assert set(groups(gina, colour="grade")) == {"None", "Moderate"}


def test_a_manager_who_adjudicates_sees_only_finished_photographs(clinic, study):
    graded, _ = clinic.add(6, graded=True), clinic.add(4)
    adele = study.join("adele", Role.MANAGER, Role.ADJUDICATOR)
    assert groups(adele, colour="camera") == {"eidon": graded}


def test_the_layout_keeps_kinds_together():
    rng, kinds = np.random.default_rng(0), np.arange(60) % 3
    points = lay_out(rng.normal(size=(3, 32))[kinds] * 3 + rng.normal(size=(60, 32)))
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(60) * 9
    assert (kinds[distances.argmin(1)] == kinds).all()
