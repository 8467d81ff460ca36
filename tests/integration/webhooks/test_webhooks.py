"""Events of grading, how they are delivered, and what an admin can do about them."""

import html
import queue
import re
import threading
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from annotation.grading.imported import ImportedLabel, record_all_labels
from annotation.models import AuditEntry, Delivery, Role, Webhook
from annotation.webhooks import log, sending
from jobs.dispatch import stop
from jobs.models import Job, Status
from jobs.runner import run_job
from learning.erasure.erasing import erase_patient
from learning.rounds.lifecycle import cancel_round, start_round
from tests.integration.annotation.test_compiled_queries import recorded_queries
from tests.support.cast import NORMAL, PROLIFERATIVE, Study
from tests.support.graded import add_pool
from tests.support.receiver import Receiver
from tests.support.webhooks import Subscription, send_due


@pytest.fixture(scope="module")
def _study(module_db):
    return Study()


@pytest.fixture
def study(_study, db):
    return _study


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def hook(study, receiver):
    return Subscription(study, receiver)


@pytest.fixture
def wait(monkeypatch):
    """Moves a clock that otherwise stands still, a minute ahead of the rows that a test adds."""
    clock = SimpleNamespace(time=timezone.now() + timedelta(minutes=1))
    clock.now = lambda: clock.time
    for module in sending, log:
        monkeypatch.setattr(module, "timezone", clock)

    def wait(**duration):
        clock.time += timedelta(**duration)

    return wait


def import_labels(study, count):
    ids = [photograph.pk for photograph in add_pool(study.project, count)]
    record_all_labels(study.project, {pk: [ImportedLabel(NORMAL, list(NORMAL))] for pk in ids})
    return ids


def photographs(events):
    return [data["photograph"] for _, data in events]


def test_an_urgent_finding_and_a_consensus_arrive_signed_with_only_ids(study, hook):
    about = {"project": "study", "photograph": study.add().pk}
    study.alice.grade(PROLIFERATIVE)
    [finding] = study.maria.get("urgent/").json()["results"]
    assert hook.news() == [("grading.urgent", about | {"finding": finding["id"]})]
    study.bob.grade(PROLIFERATIVE)
    assert hook.news() == [("consensus.reached", about)]

    [request], [newest, _] = hook.receiver.received, hook.log()
    assert (request.path, request.headers["webhook-id"]) == ("/in?code=hush", newest["id"])
    assert (newest["status"], newest["payload"]) == ("delivered", request.verified(hook.secret))
    with pytest.raises(WebhookVerificationError):
        request._replace(body=request.body.replace(b"study", b"other")).verified(hook.secret)
    assert hook.news() == []


def test_a_webhook_gets_only_its_events_of_its_project(study, receiver):
    Study("other", roles={})
    Subscription(study, receiver, project="other")
    Subscription(study, receiver, events=["round.finished"])
    ours = Subscription(study, receiver, project="study", events=["consensus.reached"])
    ids = import_labels(study, 2)
    assert photographs(ours.news()) == ids


def test_nothing_is_sent_for_a_rollback_or_of_an_erased_photograph(study, hook):
    with transaction.atomic():
        import_labels(study, 1)
        transaction.set_rollback(True)
    erased, kept = import_labels(study, 2)
    erase_patient(actor=None, project=study.project, photograph=erased)
    assert photographs(hook.news()) == [kept]


def test_an_import_stores_its_events_in_one_query_and_an_urgent_one_overtakes_them(study, hook):
    with recorded_queries() as queries:
        ids = import_labels(study, 30)
    assert sum("annotation_delivery" in sql for sql in queries) == 1
    urgent = study.add()
    study.alice.grade(PROLIFERATIVE)
    assert photographs(hook.news()) == [urgent.pk, *ids]


def test_a_receiver_that_is_down_for_a_minute_gets_every_event_once(study, wait):
    with Receiver(down=True) as receiver:
        hook, ids = Subscription(study, receiver), []
        for _ in range(6):
            ids += import_labels(study, 3)
            send_due()
            wait(seconds=10)
        attempts = [each for row in hook.log() for each in row["last_attempts"]]
        assert {each["outcome"] for each in attempts} == {"The connection was refused"}
        assert len(attempts) < 10  # It is left to recover, and not tried for each event.
        receiver.come_up()
        wait(seconds=30)
        assert sorted(photographs(hook.news())) == ids
    assert hook.admin.get(hook.address).json()["failures"] == 0


def test_events_that_are_always_refused_hold_up_no_other(study, hook, wait):
    refused = [b'"photograph":%d}' % pk for pk in import_labels(study, 4)]
    hook.receiver.answer = lambda sent: 500 if any(each in sent.body for each in refused) else 200
    for _ in range(5):
        send_due()
        wait(minutes=5)
    [accepted] = import_labels(study, 1)
    send_due()
    assert [row["payload"]["data"]["photograph"] for row in hook.log(status="delivered")] == [
        accepted
    ]


def test_a_redirect_is_not_followed(hook):
    with Receiver() as elsewhere:
        hook.receiver.answer = lambda _: (307, None, {"Location": elsewhere.url})
        hook.post("test")
        assert (hook.news(), elsewhere.received) == ([("webhook.test", {"webhook": hook.id})], [])
    [row] = hook.log(status="waiting")
    assert (
        row["last_attempts"][0]["outcome"] == "307 Temporary Redirect. Redirects are not followed"
    )


def test_a_silent_receiver_is_given_up_on(hook, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)
    released = threading.Event()
    hook.receiver.answer = lambda _: released.wait() and None
    hook.post("test")
    send_due()
    released.set()
    assert hook.log()[0]["last_attempts"][0]["outcome"].startswith("No answer within")


def test_a_turn_that_hangs_holds_up_neither_the_sweep_nor_another_webhook(monkeypatch):
    began, released = queue.SimpleQueue(), threading.Event()
    monkeypatch.setattr(sending, "webhooks_with_work", lambda: [1, 2])
    monkeypatch.setattr(sending, "take_turn", lambda pk: (began.put(pk), released.wait()))
    with sending.WebhookSender() as tick:
        tick(), tick()
        assert {began.get(), began.get()} == {1, 2}
        released.set()
    assert began.empty()


def test_a_dead_sweeps_claim_holds_for_a_minute_even_if_the_clock_goes_back(study, hook, wait):
    for change in {"seconds": 61}, {"minutes": -2}:
        [pk] = import_labels(study, 1)
        Delivery.objects.update(due_at=timezone.now() - timedelta(hours=1))
        Webhook.objects.update(busy_until=sending.timezone.now() + sending.LEASE)
        sending.take_turn(hook.id)
        assert len(hook.log(status="waiting")) == 1
        wait(**change)
        assert photographs(hook.news()) == [pk]


def test_an_event_fails_after_three_days_can_be_resent_and_goes_after_thirty(study, hook, wait):
    def after(**duration):
        wait(**duration)
        log.prune_deliveries()
        return [row["status"] for row in hook.log()]

    hook.change(paused=True)
    import_labels(study, 2)
    assert (hook.news(), hook.post("test").status_code) == ([], 400)
    assert (after(days=2), after(days=1)) == (["waiting"] * 2, ["failed"] * 2)
    wait(days=-3)
    hook.change(paused=False)
    newer, older = (row["id"] for row in hook.log())
    hook.post(f"deliveries/{newer}/resend")
    send_due()
    hook.post("resend-failed")
    send_due()
    assert [each.headers["webhook-id"] for each in hook.receiver.received] == [newer, older]
    assert (after(days=29), after(days=1)) == (["delivered"] * 2, [])


def test_a_new_secret_is_shown_once_and_the_old_one_signs_for_a_day(hook, wait):
    new = hook.post("secret").json()["secret"]
    hook.post("test")
    assert hook.news() == hook.receiver.events(new) != []
    wait(days=1)
    hook.post("test")
    send_due()
    assert " " not in hook.receiver.received[-1].headers["webhook-signature"]

    places = ["/api/v1/webhooks/", hook.address, "/webhooks/", f"/webhooks/{hook.id}/"]
    assert not any("whsec_" in hook.admin.get(address).text for address in places)
    trail = AuditEntry.objects.filter(action__startswith="webhook.")
    assert (trail.count(), re.findall("whsec_|hush", str([*trail.values()]))) == (4, [])


def test_an_address_that_cannot_work_is_refused(hook):
    wrong = ["records/in", "ftp://localhost/", "http://", "http://localhost:99999/", "http://[::1"]
    wrong += ["http://local host/", "http://a..localhost/", "http://me:secret@localhost/"]
    assert {hook.change(url=url).status_code for url in wrong} == {400}
    assert {hook.change(**each).status_code for each in [{"events": []}, {"project": "x"}]} == {400}
    assert hook.change(url=" http://localhost:8000/ ").json()["url"] == "http://localhost:8000/"


def test_the_log_keeps_an_admin_who_grades_blind(study, hook, wait):
    root = study.join("root", Role.GRADER)
    study.add()
    study.alice.grade(PROLIFERATIVE), root.grade(PROLIFERATIVE)
    assert [event for event, _ in hook.news()] == ["grading.urgent", "consensus.reached"]
    assert hook.log() == []
    assert "There are no events yet" in root.get(f"/webhooks/{hook.id}/").text
    wait(minutes=10)
    assert [row["event"] for row in hook.log()] == ["consensus.reached"]


def test_an_admin_adds_tests_resends_and_deletes_on_the_pages(study, receiver):
    def press(action, **fields):
        return study.root.send(f"/webhooks/{Webhook.objects.get().pk}/{action}", **fields).text

    fields = {"url": receiver.url, "events": ["round.finished"], "project": study.project.pk}
    assert "Give a whole address" in study.root.send("/webhooks/", **fields | {"url": "x"}).text
    secret = html.unescape(
        re.search(r"whsec_[^<]+", study.root.send("/webhooks/", **fields).text)[0]
    )
    assert "Waiting" in press("test/")
    send_due()
    assert "204 No Content" in press(f"deliveries/{Delivery.objects.get().key}/resend/")
    assert "Resume" in press("pause/", paused="yes")
    assert sending.webhooks_with_work() == []
    press("pause/", paused="no")
    send_due()
    assert [event for event, _ in receiver.events(secret)] == ["webhook.test"] * 2
    assert "is saved" in press("", url=receiver.url, events=["grading.urgent"])
    assert [*Webhook.objects.values_list("project", "events")] == [(None, ["grading.urgent"])]
    assert "is deleted" in press("delete/")
    assert not Delivery.objects.exists()


def test_a_round_is_announced_once_however_it_ends(study, hook):
    def ended(how):
        round = start_round(actor=None, camera=camera)
        how(round)
        [(event, data)] = hook.news()
        assert (event, data.pop("project"), data.pop("round")) == (
            "round.finished",
            "study",
            round.pk,
        )
        return data

    def fail(round):
        stop(Job.objects.filter(pk=round.job.pk), Status.FAILED)

    def finish(round):
        with patch("jobs.runner._work"):
            for job in round.steps.values():
                assert hook.news() == []
                run_job(job.pk)

    camera = study.add().camera
    endings = [finish, fail, lambda round: cancel_round(actor=None, round=round)]
    assert [*map(ended, endings)] == [{"status": each} for each in ("done", "failed", "cancelled")]
