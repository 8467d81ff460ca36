"""The link that makes the first admin. It is signed, and dies once there is an admin."""

from datetime import timedelta

from django.core import signing

from annotation.models import User

LINK_PREFIX = "first-admin"
SALT = "first admin"
LIFETIME = timedelta(days=1)


def first_admin_path() -> str | None:
    if _has_admin():
        return None
    # `reverse` would load every page into the process that prints the link: 80 MB.
    return f"/{LINK_PREFIX}/{signing.dumps('', salt=SALT)}/"


def link_is_good(token: str) -> bool:
    try:
        signing.loads(token, salt=SALT, max_age=LIFETIME)
    except signing.BadSignature:
        return False
    return not _has_admin()


def _has_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()
