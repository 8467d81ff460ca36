import re
from html import unescape
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import AuditEntry, Patient, Photograph
from annotation.protocols.files import built_in_source
from inference.encoders.recipe import Recipe
from learning.rounds.lifecycle import change_plan, plan_of
from tests.support.cast import MILD, MODERATE, NORMAL, run_jobs
from tests.support.confirming import confirm
from tests.support.graded import add_graded

PLAN = {"strategy": "omedal", "batch_size": 30, "held_out_share": "33.33", "held_out_goal": 100}
PLAN |= {"labels_per_round": 0}


def test_a_new_policy_is_shown_as_under_way_until_grades_are_resolved_anew(study):
    photograph = study.add()
    study.alice.grade()
    reply = study.maria.send("settings/", section="policy", policy="single", second_read_share=10)
    assert "is being applied to existing" in reply.text
    run_jobs()
    assert "is being applied to existing" not in study.maria.open("settings/resolving/").text
    assert study.labels()[photograph.pk]["resolution"] == "single"


def test_a_refused_setting_says_why_and_changes_nothing(study):
    laxer = {"policy": "double", "held_out_policy": "single", "second_read_share": 10}
    assert "cannot be laxer" in study.maria.send("settings/", section="policy", **laxer).text
    reply = study.maria.send("settings/", section="split", validation_share=60, test_share=40)
    assert "no patients for training" in reply.text
    assert not AuditEntry.objects.filter(action="project.configured").exists()


def test_percentages_are_stored_as_shares_and_other_sections_stay(study):
    study.maria.send("settings/", section="checks", gold_rate="2.5", repeat_rate=0)
    study.maria.send("settings/", section="name", name="Leeds <b>")
    study.project.refresh_from_db()
    assert (study.project.gold_rate, study.project.test_share) == (0.025, 0.15)
    assert "Leeds &lt;b&gt;" in study.maria.open("settings/").text


def test_the_plan_changes_only_in_what_was_edited(study):
    study.maria.send("settings/", section="rounds", **PLAN | {"strategy": "entropy"})
    plan = plan_of(study.project)
    assert (plan.strategy, plan.held_out_share) == ("entropy", 1 / 3)


def test_grading_is_limited_to_fields_that_exist(study):
    study.add(field_name="macula")
    disc = study.add(field_name="disc")
    supply = {"section": "supply", "supply": "continue"}
    assert "valid choice" in study.maria.send("settings/", **supply, graded_fields=["x"]).text
    study.maria.send("settings/", **supply, graded_fields=["macula"])
    assert list(Photograph.objects.filter(state="set_aside")) == [disc]


def test_an_edited_protocol_is_a_new_version_and_the_old_one_stays(study):
    source = built_in_source("icdr").replace("Macular oedema", "Maculopathy")
    reply = study.maria.send("protocol/new/", source=source.replace("\n", "\r\n"))
    assert "Published version 2" in reply.text
    assert "Maculopathy" in reply.text
    assert "Macular oedema" in study.maria.open("protocol/1/").text
    file = study.maria.open("protocol/2/download/")
    assert file.text == source
    assert file["Content-Disposition"] == 'attachment; filename="study-protocol-2.yaml"'
    assert "Nothing has changed" in study.maria.send("protocol/new/", source=source).text


def test_a_protocol_can_start_from_a_built_in_one_or_be_uploaded(study):
    assert "name: nhs" in study.maria.open("protocol/new/", **{"from": "nhs"}).text
    file = SimpleUploadedFile("ours.yaml", built_in_source("fundus12").encode("utf-8-sig"))
    assert "Twelve major" in study.maria.send("protocol/new/", source="unused", file=file).text


def test_the_manuals_example_and_its_refusal_are_real(study):
    manual = (Path(__file__).parents[3] / "docs" / "protocols.md").read_text(encoding="utf-8")
    source, *_, refusal = re.findall(r"```\w*\n(.*?)```", manual, re.S)
    assert "Published version 2" in study.maria.send("protocol/new/", source=source).text
    faulty = source.replace("{cupping: [advanced]}", "{cupping: [severe]}")
    assert refusal.strip() in study.maria.send("protocol/new/", source=faulty).text


def test_a_faulty_protocol_is_refused_with_its_place_and_its_text_kept(study):
    source = built_in_source("icdr").replace("urgent_if: {dr: [4]", "urgent_if: {dr: [5]")
    line = source[: source.index("urgent_if")].count("\n") + 1
    for sent in ({"source": source}, {"file": SimpleUploadedFile("p.yaml", source.encode())}):
        reply = study.maria.send("protocol/new/", **sent)
        assert f"Line {line} (urgent_if › dr)" in reply.text
        assert "urgent_if: {dr: [5]" in reply.text
    huge = SimpleUploadedFile("p.yaml", b"#" * 500_000)
    assert "at most 100,000" in study.maria.send("protocol/new/", file=huge).text
    assert study.project.protocol_versions.count() == 1


def test_a_renamed_camera_is_found_by_its_new_name(study):
    eidon = study.add().camera
    study.add(camera="nidek")
    assert "already called" in study.maria.send(f"cameras/{eidon.pk}/rename/", name="NIDEK").text
    assert "needs a letter" in study.maria.send(f"cameras/{eidon.pk}/rename/", name="?").text
    confirm(study.maria, f"cameras/{eidon.pk}/rename/", name="Eidon FA")
    assert study.add(camera="eidon fa").camera == eidon
    assert "2 photographs" in study.maria.open("cameras/").text


def test_a_policy_that_withdraws_labels_says_how_many_and_waits_for_consent(study):
    alice, bob, dave = study.alice.user, study.bob.user, study.dave.user
    passes = [({alice: MILD, bob: MILD}, None)] * 2 + [({alice: MILD, bob: NORMAL}, MILD)]
    add_graded(study.project, [*passes, ({alice: MILD, bob: MILD, dave: MILD}, None)])
    triple = {"section": "policy", "policy": "triple", "second_read_share": 10}
    page = study.maria.send("settings/", **triple).text
    assert "2 labels would be withdrawn" in page
    consent = unescape(re.search(r'name="confirmed" value="(.*?)"', page).group(1))
    study.maria.send("settings/", **triple, spare_adjudicator="on", confirmed=consent)
    run_jobs()
    assert len(study.labels()) == 4

    study.maria.send("settings/", **triple, confirmed=consent)
    run_jobs()
    assert len(study.labels()) == 2


def test_the_forecast_counts_the_negatives_that_will_be_sampled_and_the_held_out(study):
    study.configure(policy="single")
    alone = [({study.alice.user: answers}, None) for answers in [NORMAL] * 16 + [MODERATE] * 2]
    add_graded(study.project, alone)
    Patient.objects.filter(pk__in=Patient.objects.order_by("pk")[:3]).update(split="test")
    new = {"policy": "positives", "held_out_policy": "double", "second_read_share": 0.5}
    forecast = study.maria.client.patch("/api/v1/projects/study/settings/", new).json()["detail"]
    study.configure(**new)
    withdrawn = len(alone) - len(study.labels())
    assert 5 < withdrawn < len(alone)
    assert forecast.startswith(f"{withdrawn} labels would be withdrawn")


def test_a_policy_that_lacks_people_waits_for_consent(study):
    study.join("dave")
    reply = study.maria.send("settings/", section="policy", policy="triple", second_read_share=10)
    assert "needs 3 graders, and the project has 2" in reply.text
    study.project.refresh_from_db()
    assert study.project.policy == "double"


def test_the_audit_trail_gives_a_settings_old_and_new_value_as_the_form_does(study):
    study.maria.send("settings/", section="checks", gold_rate=30, repeat_rate=0)
    study.maria.send("settings/", section="rounds", **PLAN | {"held_out_share": 20})
    change_plan(actor=None, project=study.project, recipes=[Recipe(size=256)])
    page = study.maria.open("audit/").text
    [recipe] = re.findall(r"→ \((.*?)\)", page)
    assert {"backbone: resnet50.a1_in1k", "size: 256"} <= set(recipe.split(" · "))
    assert "gold rate: 0% → 30%" in page
    assert "held out share: 33.33% → 20%" in page


def test_a_badly_indented_protocol_gets_a_plain_hint(study):
    source = built_in_source("icdr").replace("  - name: dr", " - name: dr")
    assert "indented like their neighbours" in study.maria.send("protocol/new/", source=source).text
