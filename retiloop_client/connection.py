"""Calls to the API, with paging, waiting, and retries that never carry a change out twice."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.exceptions import ChunkedEncodingError, ConnectTimeout, SSLError
from urllib3.exceptions import NewConnectionError

Row = dict[str, Any]

PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
"""Seconds before each further try. Together they outlast a restart of the server."""
POLL_SECONDS = 0.5
TOO_MANY_REQUESTS = 429
OUTAGES = (502, 503, 504)


class RetiloopError(Exception):
    """A call has failed. The message says why."""


class Refused(RetiloopError):
    """The server has answered with an error."""

    def __init__(self, reply: requests.Response) -> None:
        self.status, self.reason = reply.status_code, _reason(reply)
        super().__init__(f"{self.reason} (HTTP {self.status})")


class Unreachable(RetiloopError):
    """No try got an answer. The call is safe to repeat."""


class OutcomeUnknown(RetiloopError):
    """A change was sent, and its answer was lost. Look on the server before you repeat it."""


class Connection:
    """Takes addresses relative to `/api/v1/`, and the keyword arguments of `requests`."""

    def __init__(
        self, server: str, token: str, *, timeout: float = 120, pauses: Sequence[float] = PAUSES
    ) -> None:
        server, token = server.strip().rstrip("/").removesuffix("/api/v1"), token.strip()
        if urlsplit(server).scheme not in ("http", "https"):
            raise ValueError("The server's address must start with https:// or http://.")
        if not (token.isascii() and token.isprintable() and token):
            raise ValueError("This is not a token. Make one on your account's page.")
        self.server, self.timeout, self.pauses = server, timeout, pauses

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Token {token}"
            return request

        self.session = requests.Session()
        self.session.auth = sign  # A plain header would give way to an entry in .netrc.

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, params=query).json()

    def pages(self, path: str, **query: Any) -> Iterator[Row]:
        """Every item of a list, whether or not it comes in pages."""
        page = self.get(path, **query)
        while isinstance(page, dict) and page["next"]:
            yield from page["results"]
            # Behind a proxy `next` may name another host, which must not get the token.
            page = self.request("GET", path, params=urlsplit(page["next"]).query).json()
        yield from page["results"] if isinstance(page, dict) else page

    def wait(self, path: str, on_progress: Callable[[Row], object] | None = None) -> Row:
        """A round, import, report or screening, once it is neither queued nor running."""
        while (state := self.get(path))["status"] in ("queued", "running"):
            if on_progress:
                on_progress(state)
            time.sleep(POLL_SECONDS)
        return dict(state)

    def request(
        self, method: str, path: str, *, repeatable: bool = False, **options: Any
    ) -> requests.Response:
        """Make a call, and try again through an outage.

        A change is sent again only if it cannot have arrived, unless it is `repeatable`: doing it
        twice does it once. Give files as bytes, since an open file is used up by the first try.
        """
        repeatable = repeatable or method.upper() in ("GET", "HEAD")
        for pause in self.pauses:
            try:
                return self._try(method, path, repeatable, options)
            except Unreachable:
                time.sleep(pause)
        return self._try(method, path, repeatable, options)

    def _try(
        self, method: str, path: str, repeatable: bool, options: dict[str, Any]
    ) -> requests.Response:
        # Following a redirect would turn a POST into a GET, which then seems to succeed.
        options = {"timeout": self.timeout, "allow_redirects": False} | options
        try:
            reply = self.session.request(method, f"{self.server}/api/v1/{path}", **options)
        except (requests.ConnectionError, requests.Timeout, ChunkedEncodingError) as error:
            if isinstance(error, SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise RetiloopError(
                    f"The certificate of {self.server} is not trusted. For your own authority, "
                    "set REQUESTS_CA_BUNDLE."
                ) from error
            if repeatable or _never_left(error):
                raise Unreachable(f"{self.server} does not answer.") from error
            raise OutcomeUnknown(f"The answer to {method} {path} was lost.") from error
        if reply.status_code == TOO_MANY_REQUESTS or (reply.status_code in OUTAGES and repeatable):
            raise Unreachable(str(Refused(reply)))
        if reply.status_code in OUTAGES and not _is_json(reply):  # A proxy's, and not Retiloop's.
            raise OutcomeUnknown(f"The answer to {method} {path} was lost: {Refused(reply)}")
        if reply.status_code >= 300:
            raise Refused(reply)
        return reply


def _never_left(error: requests.RequestException) -> bool:
    cause = getattr(error.args[0], "reason", None) if error.args else None
    return isinstance(error, ConnectTimeout) or isinstance(cause, NewConnectionError)


def _is_json(reply: requests.Response) -> bool:
    return reply.headers.get("Content-Type", "").startswith("application/json")


def _reason(reply: requests.Response) -> str:
    if reply.is_redirect:
        return f"The server redirects to {reply.headers['Location'].partition('?')[0]}"
    if not _is_json(reply):
        return reply.reason
    said = reply.json()
    if isinstance(said, dict) and (sentence := said.get("detail") or said.get("error")):
        return str(sentence)
    return _faults(said)


def _faults(said: Any) -> str:
    """What is wrong with each field, on one line."""
    if isinstance(said, dict):
        return " ".join(f"{name}: {_faults(faults)}" for name, faults in said.items())
    return " ".join(map(_faults, said)) if isinstance(said, list) else str(said)
