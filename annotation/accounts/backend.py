"""Django's backend for accounts, with less work for every request of somebody signed in."""

from django.contrib.auth.backends import ModelBackend
from django.db.models import QuerySet

from annotation.compiled import compiled_once
from annotation.models import User


class AccountBackend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return next(filter(self.user_can_authenticate, _user(user_id)), None)


@compiled_once
def _user(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk)
