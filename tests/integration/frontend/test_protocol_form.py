"""What the protocol's form asks of the server."""

import json

import pytest

from annotation.models import Project
from annotation.protocols import files
from annotation.protocols.drafts import as_draft, check_draft
from tests.support.glaucoma import GLAUCOMA
from tests.support.lesions import with_lesions

CHECK = "/api/v1/protocols/check/"


@pytest.mark.parametrize(
    "source",
    [GLAUCOMA, files.built_in_source("icdr"), with_lesions()],
    ids=["own", "icdr", "lesions"],
)
def test_a_protocol_comes_back_from_the_form_as_it_was(source):
    protocol = files.validate(source)
    checked = check_draft(json.dumps(as_draft(protocol)))
    assert (checked.fault, files.validate(checked.source)) == (None, protocol)
    assert "unknown_if:\n    gradable: [no]" in checked.source


def test_an_unfinished_protocol_has_its_fault_placed_and_its_sound_questions_shown(study):
    reply = study.maria.post(CHECK, {"source": GLAUCOMA.replace("    maximum: 1\n", "")}).json()
    assert reply["fault"] == {"place": ["questions", 1, "maximum"], "problem": "field required"}
    assert [each["name"] for each in reply["protocol"]["questions"]] == ["gradable", "notch"]
    assert study.maria.post(CHECK, {"source": "questions: ["}).status_code == 400
    for odd in "questions: 3", "questions: [a, [b]]", "targets: [a]", "main_target: [a]":
        assert study.maria.post(CHECK, {"source": odd}).json()["fault"]


def test_only_the_preview_may_be_framed(study):
    preview, form = study.maria.get("/protocol-preview/"), study.maria.open("protocol/edit/")
    assert "frame-ancestors 'self'" in preview["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in form["Content-Security-Policy"]


def test_a_project_starts_with_its_own_protocol_as_version_one(study):
    settings = {"name": "Discs", "protocol": "own", "policy": "double"}
    settings |= {"validation_share": 10, "test_share": 95}
    assert "Build the protocol of Discs" in study.root.send("/new-project/", **settings).text
    refused = study.root.send("/new-project/", **settings, source=GLAUCOMA).text
    assert "leave no patients for training" in refused
    assert "Cup-to-disc ratio" in refused

    study.root.send("/new-project/", **settings | {"test_share": 15}, source=GLAUCOMA)
    study.root.post("/api/v1/projects/", {"slug": "api", "protocol_source": GLAUCOMA})
    for slug in "discs", "api":
        assert Project.objects.get(slug=slug).protocol_versions.get().source == GLAUCOMA
