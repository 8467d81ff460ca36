"""Signing in through the real pages."""

import re
from base64 import b32decode

from django.test import Client
from django_otp.oath import totp

from tests.support.site import PASSWORD

RECOVERY_CODE = r"\b[a-z2-7]{4}-[a-z2-7]{4}(?=[\n<])"
CALL = "/api/v1/projects/study/queue/recent/"


class Phone:
    """Sets itself up from the page, as a person who types the key would."""

    def __init__(self, client, page="/account/two-factor/"):
        shown = re.search(r'id="key">(.+?)<', client.get(page).text)[1]
        self.key = b32decode(shown.replace(" ", ""))
        self.recovery = re.findall(RECOVERY_CODE, client.post(page, {"code": self.code(0)}).text)

    def code(self, steps_ahead=1):
        return f"{totp(self.key, drift=steps_ahead):06}"


def after_password(name="alice", page="/login/"):
    client = Client()
    reply = client.post(page, {"username": name, "password": PASSWORD})
    assert reply.status_code == 302
    return client


def is_in(client):
    """To pages and to the API alike."""
    statuses = client.get("/account/").status_code, client.get(CALL).status_code
    assert statuses in [(200, 200), (302, 401)]
    return statuses[0] == 200
