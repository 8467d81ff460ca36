"""A webhook to a receiver on loopback, and the sweep's sending without its threads."""

from annotation.webhooks.managing import SUBSCRIBABLE
from annotation.webhooks.sending import take_turn, webhooks_with_work

EVERYTHING = [event.value for event in SUBSCRIBABLE]


def send_due():
    while ids := webhooks_with_work():
        for pk in ids:
            take_turn(pk)


class Subscription:
    """Made through the API, by the study's admin."""

    def __init__(self, study, receiver, **settings):
        self.admin, self.receiver = study.root, receiver
        settings = {"url": f"{receiver.url}/in?code=hush", "events": EVERYTHING} | settings
        reply = self.admin.post("/api/v1/webhooks/", settings)
        assert reply.status_code == 201, reply.content
        self.id, self.secret = reply.json()["id"], reply.json()["secret"]
        self.address = f"/api/v1/webhooks/{self.id}/"

    def news(self):
        """What arrives from now until nothing more is due."""
        self.receiver.received.clear()
        send_due()
        return self.receiver.events(self.secret)

    def log(self, **query):
        return self.admin.get(f"{self.address}deliveries/", **query).json()["results"]

    def post(self, action):
        return self.admin.post(f"{self.address}{action}/")

    def change(self, **settings):
        return self.admin.client.patch(self.address, settings)
