"""The Settings page's one form, sent whole as a browser sends it."""

from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import Project
from benchmarks.html_forms import Page
from learning.rounds.lifecycle import plan_of
from learning.rounds.plan import choose_plan
from learning.rounds.presets import preset_of


def form_in(reply):
    [form] = [each for each in Page(reply.text).forms if each.attributes.get("id") == "settings"]
    return form


def save(person, reply, **typed):
    sent = form_in(reply).sent
    crlf = {name: [value.replace("\n", "\r\n") for value in sent[name]] for name in sent}
    return person.send("settings/", **crlf | typed)


def test_one_button_saves_every_subject(study):
    page = study.maria.open("settings/")
    assert len(form_in(page).buttons) == 1
    save(study.maria, page, name="Leeds", gold_rate=5, batch_size=12, start_from="none")
    project = Project.objects.get()
    assert (project.name, project.gold_rate) == ("Leeds", 0.05)
    assert (plan_of(project).batch_size, plan_of(project).start_from) == (12, "none")


def test_an_untouched_page_changes_nothing(study):
    choose_plan(actor=None, project=study.project, preset="accurate")
    entries = study.project.audit_entries.count()
    assert "Nothing was changed" in save(study.root, study.root.open("settings/")).text
    assert study.project.audit_entries.count() == entries


def test_one_refusal_saves_nothing_and_loses_nothing_that_was_typed(study):
    typed = {"name": "Leeds", "strategy": "entropy", "validation_share": 60, "test_share": 40}
    refused = save(study.maria, study.maria.open("settings/"), **typed)
    assert "no patients for training" in refused.text
    assert Project.objects.get().name != "Leeds"
    assert refused.text.count('<details class="advanced" open>') == 1

    save(study.maria, refused, validation_share=20)
    project = Project.objects.get()
    assert (project.name, project.test_share) == ("Leeds", 0.4)
    assert plan_of(project).strategy == "entropy"


def test_a_costly_policy_holds_back_the_other_changes_until_it_is_confirmed(study):
    study.join("dave")
    asked = save(study.maria, study.maria.open("settings/"), name="Leeds", policy="triple")
    assert "needs 3 graders" in asked.text
    assert Project.objects.get().name != "Leeds"
    save(study.maria, asked)
    assert Project.objects.values_list("name", "policy").get() == ("Leeds", "triple")


def test_a_page_that_was_left_open_does_not_undo_a_colleagues_change(study):
    left_open = study.maria.open("settings/")
    save(study.root, study.root.open("settings/"), repeat_rate=4, preset="paper", frozen=56)
    save(study.maria, left_open, gold_rate=5, batch_size=12)
    project = Project.objects.get()
    assert (project.gold_rate, project.repeat_rate) == (0.05, 0.04)
    assert (preset_of(plan_of(project)), plan_of(project).fine_tune["frozen"]) == ("paper", 0.56)


def test_a_preset_and_backbones_cannot_both_change(study):
    page = save(study.root, study.root.open("settings/"), preset="paper", backbones="vgg11")
    assert "Each would replace the other" in page.text
    assert preset_of(plan_of(study.project)) == "quick"


def test_a_page_that_comes_back_asks_for_its_file_again(study):
    file = SimpleUploadedFile("theirs.safetensors", b"no model")
    page = save(study.maria, study.maria.open("settings/"), start_from="bundle", bundle=file)
    assert all(text in page.text for text in ["Nothing was saved", "again before you save"])
