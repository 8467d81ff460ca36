"""Every route, as every kind of person. A new route fails here until it has an entry."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import get_resolver, reverse
from django.urls.resolvers import RegexPattern
from knox.models import AuthToken
from rest_framework.test import APIClient

from annotation.accounts.members import add_token, invite
from annotation.grading.managing import queue_photographs
from annotation.grading.reader_studies import start_study
from annotation.models import AuditEntry, Role
from annotation.photographs.gallery import PhotographFilter
from annotation.projects.settings import publish_protocol
from annotation.webhooks.managing import add_webhook, send_test
from jobs.models import Job
from learning.reports.requests import start_report
from learning.rounds.lifecycle import start_round
from tests.support.cast import PROLIFERATIVE, Study
from tests.support.feeds import arrival_in_tray
from tests.support.screened import stored_screening
from tests.support.versions import outside_model, untrained_version

ADMIN = {"root"}
MANAGERS = ADMIN | {"maria"}
MEMBERS = MANAGERS | {"alice", "bob", "carol"}
OPERATORS = {"otto", "olga"}  # The screening is otto's.
CLINIC = OPERATORS | {"clara"}
SIGNED_IN = MEMBERS | CLINIC | {"outsider", "neighbour", "former"}
ANYONE = SIGNED_IN | {"anonymous"}

ENTRIES = [
    (ANYONE, "login set-password api:schema"),
    (set(), "first-admin"),
    (SIGNED_IN, "api:projects api:tokens"),
    (ADMIN, "api:accounts api:account api:account-link"),
    ({"alice"}, "api:token"),
    (MEMBERS, "api:project api:overruled"),
    (MANAGERS, "api:settings api:protocols api:audit api:quality"),
    (MANAGERS, "api:plan api:plan-starter"),
    (MANAGERS, "planner camera-forecast api:planner"),
    (MANAGERS, "api:members api:member api:member-link api:member-deactivate"),
    (MANAGERS, "api:photograph api:photograph-picture api:photograph-mask api:photograph-reveal"),
    (MANAGERS, "api:photograph-reopen api:photograph-refer api:photograph-ask-again"),
    (MANAGERS, "api:photograph-gold api:queue-these api:offer-stranded api:similar"),
    (MANAGERS, "api:urgent api:urgent-unseen api:ack"),
    (MANAGERS, "api:studies api:study api:study-answers api:study-close"),
    (MANAGERS, "api:cameras api:camera api:curve api:doubts api:map"),
    (SIGNED_IN, "logout home account new-token api:docs"),
    (ADMIN, "new-project accounts account-link account-active account-admin"),
    (ADMIN, "jobs job-cancel job-retry api:jobs api:job-cancel api:job-retry api:workers"),
    (ADMIN, "webhooks webhook webhook-pause webhook-secret webhook-test webhook-delete"),
    (ADMIN, "webhook-resend webhook-resend-failed api:webhook-resend api:webhook-resend-failed"),
    (ADMIN, "api:webhooks api:webhook api:webhook-secret api:webhook-test api:webhook-deliveries"),
    (MEMBERS | CLINIC, "project"),  # It sends the clinic's staff on to their own page.
    (MEMBERS, "grade adjudicate review api:next api:recent api:protocol"),
    (MEMBERS, "finish-amending"),
    ({"alice"}, "revoke-token api:grade api:amend api:skip"),
    ({"alice"}, "api:assignment-picture api:assignment-companion api:assignment-earlier"),
    (MEMBERS, "api:progress"),
    (set(), "provider provider-return provider-connect"),
    (ANYONE, "login-code"),
    (SIGNED_IN, "second-factor"),
    (ADMIN, "account-second-factor api:account-second-factor"),
    ({"maria"}, "api:import api:import-run api:import-results"),
    (MANAGERS, "import api:photographs api:imports api:consensus api:consensus-file"),
    (MANAGERS, "camera-card run-round cancel-round api:rounds api:round api:round-cancel"),
    (MANAGERS, "models camera-models model model-gate model-promote model-roll-back model-bundle"),
    (MANAGERS, "api:gate api:versions api:version api:version-gate api:version-promote"),
    (MANAGERS, "api:version-roll-back api:version-bundle"),
    (MANAGERS, "camera camera-curve send-doubted camera-map similar"),
    (MANAGERS, "gallery queue-these gold-these offer-stranded cameras rename-camera"),
    (MANAGERS, "photograph photograph-picture photograph-mask photograph-reveal"),
    (MANAGERS, "photograph-reopen photograph-refer photograph-ask-again photograph-gold"),
    (MANAGERS, "project-figures api:overview score-all api:score-all"),
    (MANAGERS, "patients patient api:patients api:patient"),
    (MANAGERS, "camera-sources split-camera move-these api:sources api:split api:move"),
    (MANAGERS, "cohorts grade-cohort api:cohorts api:grade-cohort"),
    (MANAGERS, "mistakes code-mistake api:mistakes api:mistake-causes api:code-mistake"),
    (MANAGERS, "robustness cancel-robustness api:robustness api:robustness-cancel"),
    (MANAGERS, "api:heatmaps api:heatmap api:heatmap-picture"),
    (MANAGERS, "urgent urgent-reveal urgent-acknowledge"),
    (MANAGERS, "export download-snapshot delete-snapshot api:grades api:grades-file"),
    (MANAGERS, "export-coco api:coco"),
    (MANAGERS, "export-predictions export-embeddings api:predictions-file api:embeddings-file"),
    (MANAGERS, "api:snapshots api:snapshot api:snapshot-file"),
    (MANAGERS, "erasures erase-patient resume-erasure readmit-patient api:erasure-preview"),
    (MANAGERS, "api:erasures api:erasure api:erasure-resume api:erasure-readmit"),
    (MANAGERS, "quality studies new-study study study-answers close-study"),
    (MANAGERS, "people member-roles member-link member-deactivate"),
    (MEMBERS, "certification certification-cases certification-review api:certification"),
    (MEMBERS, "api:start-practice api:start-test api:hand-in api:certification-review"),
    ({"alice"}, "api:feedback"),
    (MANAGERS, "certification-rules member-standing member-trainee read-again"),
    (MANAGERS, "api:certification-rules api:member-standing api:read-again"),
    (SIGNED_IN, "manual manual-page"),
    (SIGNED_IN, "protocol-preview api:check-protocol"),
    (MANAGERS, "edit-protocol"),
    (MANAGERS, "protocol new-protocol protocol-version protocol-download"),
    (MANAGERS, "reports report make-report api:reports api:report api:report-file"),
    (MANAGERS, "outside-models outside-model outside-gate outside-report"),
    (MANAGERS, "api:outside-models api:outside-gate"),
    (MANAGERS, "api:report-files api:report-part api:report-archive"),
    (MANAGERS, "screening-send screening-correct screening-delete api:screening-send"),
    (MANAGERS, "drift api:drift"),
    (MANAGERS | CLINIC, "screenings screening-check-id api:screenings"),
    (MANAGERS | {"otto", "clara"}, "screening visit-result api:screening api:screening-file"),
    (MANAGERS | {"otto", "clara"}, "api:screened-picture api:screened-heatmap"),
    (MANAGERS | {"otto", "clara"}, "api:visit-result api:visit-fhir"),
    (MANAGERS | {"clara"}, "sign-offs api:sign-offs"),
    ({"clara"}, "api:sign-off"),
    (MANAGERS, "set-aside bring-back camera-field-mask photograph-field-mask"),
    (MANAGERS, "api:set-aside api:bring-back api:camera-field-mask api:photograph-field-mask"),
    (MANAGERS, "feeds new-feed feed whole-tray arrival api:feeds api:feed api:arrivals"),
    (MANAGERS, "api:arrival api:arrival-picture api:retry-arrivals api:discard-arrivals"),
    (MANAGERS, "settings resolving audit"),
    (MANAGERS, "remove-these import-history undo-import api:removals"),
    (MANAGERS, "api:remove-these api:import-history api:undo-import"),
    (MANAGERS, "archive-project restore-project delete-project"),
    (MANAGERS, "api:archive-project api:restore-project api:delete-project"),
]
ADMITTED = {name: people for people, names in ENTRIES for name in names.split()}
MAY_ONLY_LOOK = {
    "api:projects": SIGNED_IN - ADMIN,
    "api:screenings": {"clara"},
    "api:screening": CLINIC,
    "visit-result": SIGNED_IN - {"clara"},
}
NEAR_SCREENING = re.compile("screen|visit|sign-off|export|eras|consensus")
"""One gate shuts all other routes to the clinic's staff, and otto alone tries it everywhere."""


def routes(patterns=None, namespace="", parameters=()):
    """Each route's name, and the names of its address's parameters."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        pattern = each.pattern
        own = pattern.regex.groupindex if isinstance(pattern, RegexPattern) else pattern.converters
        if hasattr(each, "url_patterns"):
            inner = f"{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, inner, (*parameters, *own))
        else:
            yield f"{namespace}{each.name}", (*parameters, *own)


class World:
    """A project with one of everything, and somebody of each kind."""

    def __init__(self, study):
        project, maria = study.project, study.maria.user
        source = f"{project.protocol_version.source}earlier_visits: true\n"
        publish_protocol(actor=None, project=project, source=source)
        study.add_many(2, patient="one", eye="left", visit="2024-03-01")
        queue_photographs(actor=None, project=project, ids=[project.photographs.earliest("pk").pk])
        study.add(patient="one", eye="left", visit="2023-03-01")
        assignment = study.alice.grade(PROLIFERATIVE)
        study.bob.grade(PROLIFERATIVE)
        photograph = study.photograph_of(assignment)
        everything = PhotographFilter({}, member=project.memberships.get(user=maria))
        reader_study, _ = start_study(name="s", readers=[study.dave.user], choice=everything)
        add_token(actor=None, user=study.alice.user)
        sheet = SimpleUploadedFile("visits.csv", b"file,visit\na.jpg,1\n")
        upload = study.maria.post(
            "imports/", {"kind": "details", "sheet": sheet}, format="multipart"
        )
        webhook = add_webhook(
            actor=None, url="http://127.0.0.1/", events=["round.finished"], project=project
        )
        clinic = {name: study.join(name, Role.OPERATOR) for name in sorted(OPERATORS)}
        clinic["clara"] = study.join("clara", Role.CLINICIAN)
        screened = stored_screening(project.cameras.create(slug="x", name="X"), clinic["otto"].user)
        arrival = arrival_in_tray(photograph.camera)
        self.values = {
            **{"webhook_id": webhook.pk, "delivery_id": send_test(actor=None, webhook=webhook).key},
            **{"screening_id": screened.screening_id, "image_id": screened.pk},
            "visit_id": screened.eye.visit_id,
            **{"feed_id": arrival.feed_id, "arrival_id": arrival.pk},
            "slug": project.slug,
            "camera_id": photograph.camera_id,
            "camera": photograph.camera.slug,
            "version_id": (version := untrained_version(photograph.camera)).pk,
            "outside_id": outside_model(photograph).pk,
            "photograph_id": photograph.pk,
            "patient_id": photograph.patient_id,
            "cohort_id": project.cohorts.create(slug="later", name="Later").pk,
            "finding_id": project.urgent_findings.get().pk,
            "job_id": project.imports.get().job_id,
            "snapshot_id": project.snapshots.create(name="s", selection={}).pk,
            "erasure_id": project.erasures.create(photographs=[], files=[]).pk,
            "record_id": project.import_records.create(key=assignment["id"]).pk,
            "study_id": reader_study.pk,
            "heatmap_id": version.heatmaps.create(
                photograph=photograph, job=Job.objects.create()
            ).pk,
            "report_id": start_report(actor=maria, version=version).pk,
            "file_name": "flow-counts.csv",
            "manual_file": "cohorts.md",
            "user_id": invite(actor=maria, project=project, name="new", roles=[Role.GRADER]).pk,
            "key": AuthToken.objects.get().token_key,
            **{"number": 1, "suffix": "csv", "token": "forged", "uidb64": "MQ"},
        }
        self.ids = {
            "api:round": start_round(actor=maria, camera=photograph.camera).pk,
            "api:import": upload.json()["id"],
            "api:": assignment["id"],
        }
        other = Study("other", roles={"neighbour": list(Role)})
        study.join("former", Role.MANAGER)
        self.clients = {name: getattr(study, name).client for name in MEMBERS} | {
            **{name: person.client for name, person in clinic.items()},
            "outsider": study.join("outsider").client,
            "former": study.join("former").client,
            "neighbour": other.neighbour.client,
            "anonymous": APIClient(),
        }

    def address(self, name, parameters, **changes):
        pk = next((pk for prefix, pk in self.ids.items() if name.startswith(prefix)), None)
        values = self.values | {"id": pk} | changes
        return reverse(name, kwargs={parameter: values[parameter] for parameter in parameters})

    def refusals(self, person, address):
        """By method, how it was refused: None where it was not. Nothing that is done stays."""
        client, outcomes = self.clients[person], {}
        cookies = {key: morsel.value for key, morsel in client.cookies.items()}
        for method in ("get", "post", "put", "patch", "delete"):
            with transaction.atomic():
                entries = AuditEntry.objects.count()
                reply = getattr(client, method)(address)
                to_login = reply.get("Location", "").startswith("/login/?next=")
                if to_login or reply.status_code in (401, 403, 404):
                    outcomes[method] = 401 if to_login else reply.status_code
                    assert AuditEntry.objects.count() == entries
                elif reply.status_code != 405:
                    outcomes[method] = None
                transaction.set_rollback(True)
            client.cookies.load(cookies)
        return outcomes


@pytest.fixture
def world(study):
    return World(study)


def test_every_route_has_an_entry():
    assert sorted(name for name, _ in routes()) == sorted(ADMITTED)


@pytest.mark.timeout(900)  # Thousands of requests take a minute, or over five on a busy machine.
@pytest.mark.parametrize("people", [{"alice"}, ANYONE - {"alice"}], ids=["a grader", "the others"])
def test_each_route_admits_its_people_and_nobody_else(world, people):
    wrong = []
    for name, parameters in routes():
        address = world.address(name, parameters)
        spared = set() if NEAR_SCREENING.search(name) else CLINIC - {"otto"}
        for person in sorted(people - spared):
            refusals = world.refusals(person, address)
            outcomes = set(refusals.values())
            if person in ADMITTED[name] & MAY_ONLY_LOOK.get(name, set()):
                right = refusals.pop("get") is None and set(refusals.values()) == {403}
            elif person in ADMITTED[name]:
                right = outcomes == {None}
            elif "slug" in parameters and person in SIGNED_IN - MEMBERS - CLINIC:
                right = outcomes == {404}  # To them, a hidden project looks like a missing one.
            else:
                right = outcomes and None not in outcomes
            if not right:
                wrong.append((name, person, outcomes))
    assert wrong == []


def test_a_manager_cannot_reach_another_projects_things_through_their_own(world):
    reached = [
        name
        for name, parameters in routes()
        if "slug" in parameters and set(parameters) - {"slug", "number", "suffix"}
        if set(world.refusals("neighbour", world.address(name, parameters, slug="other")).values())
        != {404}
    ]
    assert reached == []
