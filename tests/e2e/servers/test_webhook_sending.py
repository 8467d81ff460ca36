"""A restored backup under `serve`, with one receiver that never answers and one that does."""

import threading

from tests.support.receiver import Receiver
from tests.support.site import Api, Site, wait_for

BACKED_UP_WITH_AN_EVENT_WAITING = """
    from django.core.management import call_command
    from annotation.accounts.members import add_token
    from annotation.webhooks.managing import add_webhook
    from tests.support.cast import NORMAL, Study
    study = Study(roles={{}})
    for url in {urls}:
        webhook = add_webhook(actor=None, url=url, events=["consensus.reached"])
    study.import_grades(study.add().pk, NORMAL)
    token = add_token(actor=None, user=study.root.user)
    call_command("backup", "{backup}")
    print(webhook.secret, token)
"""


def test_restored_webhooks_wait_for_an_admin_and_then_each_gets_its_event(site, tmp_path):
    released, backup = threading.Event(), tmp_path / "backup.tar"
    with Receiver(lambda _: released.wait() and 200) as silent, Receiver() as sound:
        code = BACKED_UP_WITH_AN_EVENT_WAITING.format(urls=[silent.url, sound.url], backup=backup)
        *_, secret, token = Site(tmp_path / "original").python(code).split()
        assert "webhooks are paused" in site.run("restore", backup).stdout
        root = Api(site.serve().url, token)
        assert [each["paused"] for each in root.get("webhooks/").json()] == [True, True]

        root.patch("webhooks/1/", json={"paused": False})
        wait_for(lambda: silent.received)
        assert sound.received == []
        root.patch("webhooks/2/", json={"paused": False})
        wait_for(lambda: root.get("webhooks/2/deliveries/?status=delivered").json()["count"])
        assert sound.events(secret) == [
            ("consensus.reached", {"project": "study", "photograph": 1})
        ]
        assert root.get("webhooks/1/deliveries/?status=waiting").json()["count"] == 1
        released.set()
        wait_for(lambda: root.get("webhooks/1/deliveries/?status=delivered").json()["count"])
