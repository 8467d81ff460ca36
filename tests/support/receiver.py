"""An HTTP server on loopback that keeps what it is sent, and answers as it is told to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import standardwebhooks


class Received(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    def verified(self, secret):
        return standardwebhooks.Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """While it is down it holds its port, and connections are refused.

    `answer` is given each request, and returns a status, (status, JSON), (status, JSON, headers),
    or None to hang up.
    """

    def __init__(self, answer=lambda request: 204, *, down=False):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer, self.received, self.is_up = answer, [], False
        if not down:
            self.come_up()

    def come_up(self):
        self.server_activate()
        self.is_up = True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *failure):
        if self.is_up:
            self.shutdown()
        self.server_close()

    def events(self, secret):
        """The type and data of each, in the order of arrival. Raises if one is wrongly signed."""
        payloads = [each.verified(secret) for each in self.received]
        return [(payload["type"], payload["data"]) for payload in payloads]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, dict(self.headers), body)
        self.server.received.append(request)
        if (answer := self.server.answer(request)) is None:
            self.close_connection = True
            return
        with suppress(ConnectionError):  # The sender may have given up waiting.
            self._reply(*answer if isinstance(answer, tuple) else [answer])

    def do_GET(self):
        self.do_POST()

    def _reply(self, status, content=None, headers=()):
        body = b"" if content is None else json.dumps(content).encode()
        usual = {"Content-Type": "application/json"} if body else {}
        self.send_response(status)
        for name, value in (usual | {"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
