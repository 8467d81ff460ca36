"""Reading settings from the environment. A malformed one stops start-up and names itself."""

import os
import secrets
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from pydantic import PositiveInt, TypeAdapter, ValidationError

T = TypeVar("T")

LOOPBACK = ("localhost", "127.0.0.1", "::1")
SHORTEST_SECRET = 32
UNESCAPED = "check its port, and percent-encode any sign in its password, as in %2F for /"
"""Python's own message would quote the password."""

flag = TypeAdapter(bool).validate_python
positive = TypeAdapter(PositiveInt).validate_python
device: Callable[[str], str] = TypeAdapter(Literal["auto", "cpu", "cuda"]).validate_python
preset: Callable[[str], str] = TypeAdapter(
    Literal["lesions", "quick", "accurate", "paper"]
).validate_python


def setting(name: str, parse: Callable[[str], T], default: T) -> T:
    if not (text := os.environ.get(name)):
        return default
    try:
        return parse(text)
    except ValidationError as error:
        raise ImproperlyConfigured(f"{name} is malformed: {error.errors()[0]['msg']}.") from None
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} is malformed: {error}.") from None


def required(name: str, by: str) -> str:
    if not (text := os.environ.get(name)):
        raise ImproperlyConfigured(f"{name} is missing, and {by} needs it.")
    return text


def address(text: str) -> SplitResult:
    url = urlsplit(text.rstrip("/"))
    if url.scheme not in {"http", "https"} or not url.hostname or url.path:
        raise ValueError("give a scheme and a host, as in https://retiloop.example.org")
    _ = url.port  # Reading it checks it.
    return url


def host_and_port(text: str) -> tuple[str, int]:
    url = urlsplit(f"//{text}")
    if not url.hostname or url.port is None or url.netloc != text:
        raise ValueError("give an address and a port, as in 0.0.0.0:11112")
    return url.hostname, url.port


def absolute_path(text: str) -> Path:
    if not (path := Path(text).expanduser()).is_absolute():
        raise ValueError("give the whole path, as in /srv/cameras")
    return path


def postgresql(text: str) -> dict[str, Any]:
    if not text.startswith(("postgres://", "postgresql://")):
        raise ValueError("it must start with postgresql://")
    try:
        database: dict[str, Any] = dict(environ.Env.db_url_config(text))
    except ValueError:
        raise ValueError(UNESCAPED) from None
    options = database.get("OPTIONS", {})
    host = database["HOST"] or options.get("host") or os.environ.get("PGHOST", "")
    remote = host and host not in LOOPBACK and not host.startswith("/")
    defaults: dict[str, Any] = {"connect_timeout": 5}
    # Left to itself, libpq accepts any certificate, or none.
    if remote and "sslmode" not in options and "PGSSLMODE" not in os.environ:
        authorities = os.environ.get("PGSSLROOTCERT") or ssl.get_default_verify_paths().cafile
        defaults |= {"sslmode": "verify-full", "sslrootcert": authorities or "system"}
    return database | {"OPTIONS": defaults | options}


def redis(text: str) -> str:
    if not text.startswith(("redis://", "rediss://")):
        raise ValueError("it must start with redis:// or rediss://")
    try:
        url = urlsplit(text)
        _ = url.port
    except ValueError:
        raise ValueError(UNESCAPED) from None
    if url.scheme == "redis":
        return text
    # Celery accepts any certificate, unless these are given and spelled as it expects.
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
    options.update(parse_qsl(url.query))
    if options["ssl_cert_reqs"] not in ("required", "CERT_REQUIRED", "none", "CERT_NONE"):
        raise ValueError("ssl_cert_reqs must be required or none")
    return url._replace(query=urlencode(options)).geturl()


def secret(text: str) -> str:
    """Check a secret key's length.

    Whoever guesses it can sign the link that makes the first admin.
    """
    if len(text) < SHORTEST_SECRET:
        raise ValueError("it is too short. Make one with `openssl rand -hex 32`")
    return text


def bucket(text: str) -> dict[str, str]:
    url = urlsplit(text)
    name, _, folder = url.path.strip("/").partition("/")
    if url.scheme not in {"http", "https"} or not url.hostname or url.username or not name:
        raise ValueError("give the server and the bucket, as in https://s3.example.org/retiloop")
    return {"endpoint_url": f"{url.scheme}://{url.netloc}", "bucket_name": name, "location": folder}


def private_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"RETILOOP_HOME cannot be made: {error}.") from None
    return path


def stored_secret(path: Path) -> str:
    """The secret in this file, made by the first process that asks for it."""
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and path.read_text()):  # A full disk leaves an empty one.
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
