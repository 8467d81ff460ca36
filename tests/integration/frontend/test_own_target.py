"""A study whose main target has its own name never says "referable"."""

import io
import re
from html.parser import HTMLParser
from zipfile import ZipFile

import pytest
from django.core.management import call_command

from annotation.errors import Refusal
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import built_in_source, validate
from annotation.protocols.wording import Wording
from learning.rounds.plan import choose_plan
from tests.integration.security.test_every_page import trained_world, walk
from tests.support.glaucoma import GLAUCOMA, disc
from tests.support.site import ROOT

WORD = re.compile(r".{0,40}referable.{0,40}", re.I)


class Words(HTMLParser):
    """What a person reads or hears of a page."""

    def __init__(self, markup):
        super().__init__()
        self.text = ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        spoken = ("title", "alt", "aria-label", "placeholder")
        self.text += "".join(f" {value} " for name, value in attributes if name in spoken)

    def handle_data(self, data):
        self.text += data


def maculopathy(name):
    renamed = built_in_source(name).replace("label: Referable\n", "label: DME\n")
    return renamed.replace("referable", "maculopathy").replace("Referable", "Treatable")


@pytest.mark.slow
@pytest.mark.django_db
def test_no_page_report_or_note_of_such_a_study_says_referable(without_compacting):
    world = trained_world(maculopathy)
    client, slug = world.clients["maria"], world.values["slug"]
    pages = [each for each in world.addresses if "/projects/" in each and "/api/" not in each]
    said = {address: Words(text).text for address, _, text in walk(client, pages)}
    said = {address: text for address, text in said.items() if "/manual/" not in address}
    del said[f"/projects/{slug}/protocol/new/?from=fundus12"]  # A built-in protocol's text.

    api = f"/api/v1/projects/{slug}/"
    archive = client.get(f"{api}reports/{world.values['report_id']}/files.zip").content
    with ZipFile(io.BytesIO(archive)) as files:
        for name in files.namelist():
            # The names of measures are keys of the API.
            said[name] = name + re.sub(r"\w*referable_\w+", "", files.read(name).decode())
    said["labels"] = client.get(f"{api}consensus.csv").getvalue().decode()
    call_command("plan_study", slug, stdout=(printed := io.StringIO()))
    said["plan_study"] = printed.getvalue()

    assert {place: found for place, text in said.items() if (found := WORD.findall(text))} == {}
    assert sum("DME-positive" in text for text in said.values()) >= 8
    assert ",maculopathy," in said["labels"]


def test_no_template_says_the_word_by_itself():
    """The walk cannot reach every branch of every page."""
    said = {
        path.name: found
        for path in ROOT.glob("frontend/templates/**/*.html")
        if (found := WORD.findall(re.sub(r"(?s){{.*?}}|{%.*?%}", "", path.read_text())))
    }
    assert said == {}


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        (Wording("Glaucoma"), "Glaucoma: 2 glaucoma-positive, 3 glaucoma-negative in “referable”"),
        (Wording("DME"), "DME: 2 DME-positive, 3 DME-negative in “referable”"),
        (Wording("Myopia", "myopic"), "Myopia: 2 myopic, 3 not myopic in “referable”"),
        (Wording("Referable"), "Referable disease: 2 referable, 3 not referable in “referable”"),
    ],
)
def test_a_sentence_takes_the_targets_words_and_keeps_the_users(wording, expected):
    sentence = "Referable disease: 2 referable, 3 not referable in “referable”"
    assert wording.reword(sentence) == expected


def test_the_main_target_is_the_first_unless_another_is_named():
    second = "  - {name: notched, label: Notched, yes_if: {notch: [yes]}}\nurgent_if"
    two = GLAUCOMA.replace("urgent_if", second)
    assert validate(two).referable.label == "Glaucoma"
    referral = "screening: {referrals: [{name: clinic, label: Clinic, targets: [notched]}]}"
    assert validate(f"{two}main_target: notched\n{referral}").referable.label == "Notched"
    with pytest.raises(Refusal, match="no target is named “absent”"):
        validate(f"{two}main_target: absent")
    with pytest.raises(Refusal, match="the name “notch” is taken"):
        validate(GLAUCOMA.replace("name: glaucoma", "name: notch"))


def test_a_protocol_that_was_replaced_before_any_grading_leaves_no_trace(study):
    publish_protocol(actor=None, project=study.project, source=GLAUCOMA)
    study.add()
    for grader in study.alice, study.bob:
        grader.grade(disc(0.8))
    choose_plan(actor=None, project=study.project, preset="lesions")  # It asks for the starter.
    pages = ("quality/", "photographs/", "settings/")
    said = [Words(study.maria.open(page).text).text for page in pages]
    assert "The starter is not used" in said[2]
    said.append(study.maria.get("consensus.csv").getvalue().decode())
    assert [WORD.findall(text) for text in said] == [[], [], [], []]
    assert "Glaucoma-positive" in said[1]


def test_the_main_target_cannot_become_another_once_grading_has_begun(study):
    study.add()
    study.alice.grade()
    with pytest.raises(Refusal, match="start a new project"):
        publish_protocol(actor=None, project=study.project, source=GLAUCOMA)
    relabelled = built_in_source("icdr").replace("label: Referable\n", "label: Sight at risk\n")
    assert publish_protocol(actor=None, project=study.project, source=relabelled).number == 2
