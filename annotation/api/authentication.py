"""Knox's hashed tokens, of which some may only read."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone
from knox import auth
from knox.crypto import hash_token
from knox.models import AuthToken
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from annotation.accounts.members import READ_ONLY
from annotation.compiled import compiled_once
from annotation.models import User


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate(self, request: Request) -> tuple[User, AuthToken] | None:
        # Checked here and not as a permission, which a view could replace with its own.
        found = super().authenticate(request)
        writes = request.method not in SAFE_METHODS
        if found and writes and found[1].token_key.startswith(READ_ONLY):
            raise PermissionDenied("This token is read-only.")
        return found

    def authenticate_credentials(self, token: bytes) -> tuple[User, AuthToken]:
        """In one query. Knox would also fetch all of the owner's other tokens."""
        found = token.isascii() and _unexpired(hash_token(token.decode()), timezone.now())
        if not found:
            raise AuthenticationFailed("Invalid token.")
        return self.validate_user(found[0])


@compiled_once
def _unexpired(digest: str, now: datetime) -> QuerySet[AuthToken]:
    return AuthToken.objects.filter(digest=digest, expiry__gt=now).select_related("user")
