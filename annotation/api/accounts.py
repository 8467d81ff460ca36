"""Members, accounts and API tokens, under /api/v1/."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.members import (
    READ_ONLY,
    add_token,
    add_user,
    invite,
    outsider_named,
    revoke_token,
    set_active,
    set_admin,
    set_roles,
)
from annotation.accounts.password_links import issue_link, password_link
from annotation.accounts.two_factor import reset_second_factor
from annotation.api.views import ManagerView, Paged, Shape, View, changes, validated
from annotation.models import Project, Role, User


class RolesSerializer(Shape):
    roles = serializers.ListField(child=serializers.ChoiceField(Role.choices), min_length=1)
    trainee = serializers.BooleanField(
        required=False, help_text="No live work until they pass the test. Left out, it stays as is."
    )


class MemberSerializer(RolesSerializer):
    id = serializers.IntegerField(source="user_id")
    name = serializers.CharField(source="user.username")
    active = serializers.BooleanField(source="user.is_active")


class NewcomerSerializer(RolesSerializer):
    name = serializers.CharField(max_length=150)
    existing = serializers.BooleanField(default=False, help_text="They have an account already.")


class AccountSerializer(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField(source="username")
    active = serializers.BooleanField(source="is_active")
    admin = serializers.BooleanField(source="is_superuser")


class NewAccountSerializer(Shape):
    name = serializers.CharField(max_length=150)
    admin = serializers.BooleanField(default=False)


class StandingSerializer(Shape):
    active = serializers.BooleanField()
    admin = serializers.BooleanField()


class LinkSerializer(Shape):
    id = serializers.IntegerField()
    link = serializers.CharField(allow_null=True, help_text="It sets their password, once.")


def link_reply(view: View, person: User, project: Project | None = None) -> Response:
    token = issue_link(actor=view.user, user=person, project=project)
    reply = {"id": person.pk, "link": password_link(view.request, person, token)}
    return Response(reply, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})


class MembersView(ManagerView, Paged):
    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's people."""
        members = self.project.memberships.current().select_related("user")
        return self.page(members.order_by("user"), MemberSerializer)

    @extend_schema(request=NewcomerSerializer, responses={201: LinkSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Invite a new person, or add somebody who has an account."""
        given, project = validated(NewcomerSerializer, request), self.project
        if not given.pop("existing"):
            return link_reply(self, invite(actor=self.user, project=project, **given), project)
        person = outsider_named(project, given.pop("name"))
        set_roles(actor=self.user, project=project, user=person, **given)
        return Response({"id": person.pk, "link": None}, status.HTTP_201_CREATED)


class ColleagueView(ManagerView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        members = self.project.memberships.current()
        self.person = get_object_or_404(members, user=kwargs["user_id"]).user


class MemberView(ColleagueView):
    @extend_schema(request=RolesSerializer, responses=MemberSerializer)
    def put(self, request: Request, slug: str, user_id: int) -> Response:
        """Give exactly these roles."""
        roles = validated(RolesSerializer, request)
        member = set_roles(actor=self.user, project=self.project, user=self.person, **roles)
        return Response(MemberSerializer(member).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, user_id: int) -> Response:
        """Take somebody off the project. Their grades stay."""
        set_roles(actor=self.user, project=self.project, user=self.person, roles=[])
        return Response(status=status.HTTP_204_NO_CONTENT)


class MemberLinkView(ColleagueView):
    @extend_schema(request=None, responses={201: LinkSerializer})
    def post(self, request: Request, slug: str, user_id: int) -> Response:
        """A new password link, for somebody in your care."""
        return link_reply(self, self.person, self.project)


class DeactivateView(ColleagueView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str, user_id: int) -> Response:
        """Deactivate somebody in your care. Only an admin can undo it."""
        set_active(actor=self.user, user=self.person, active=False, project=self.project)
        return Response(status=status.HTTP_204_NO_CONTENT)


class AdminView(View):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not self.user.is_superuser:
            raise PermissionDenied("Only an admin can manage accounts.")


class AccountsView(AdminView, Paged):
    @extend_schema(responses=AccountSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every account."""
        return self.page(User.objects.order_by("pk"), AccountSerializer)

    @extend_schema(request=NewAccountSerializer, responses={201: LinkSerializer})
    def post(self, request: Request) -> Response:
        """Make an account."""
        given = validated(NewAccountSerializer, request)
        return link_reply(self, add_user(actor=self.user, **given))


class AccountView(AdminView):
    @extend_schema(request=StandingSerializer, responses=AccountSerializer)
    def patch(self, request: Request, user_id: int) -> Response:
        """Deactivate or reactivate an account, or change whether it is an admin's."""
        person, given = get_object_or_404(User, pk=user_id), changes(StandingSerializer, request)
        with transaction.atomic():
            if "active" in given:
                set_active(actor=self.user, user=person, active=given["active"])
            if "admin" in given:
                set_admin(actor=self.user, user=person, admin=given["admin"])
        return Response(AccountSerializer(person).data)


class AccountLinkView(AdminView):
    @extend_schema(request=None, responses={201: LinkSerializer})
    def post(self, request: Request, user_id: int) -> Response:
        """A new password link."""
        return link_reply(self, get_object_or_404(User, pk=user_id))


class TokenSerializer(Shape):
    key = serializers.CharField(source="token_key", help_text="Its first characters.")
    read_only = serializers.SerializerMethodField()  # type: ignore[assignment]
    created = serializers.DateTimeField()
    expiry = serializers.DateTimeField()

    def get_read_only(self, token: AuthToken) -> bool:
        return token.token_key.startswith(READ_ONLY)


class NewTokenSerializer(Shape):
    read_only = serializers.BooleanField(default=False, write_only=True)  # type: ignore[assignment]
    token = serializers.CharField(read_only=True, help_text="It is not shown again.")


class TokensView(Paged):
    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your tokens."""
        tokens = AuthToken.objects.filter(user=self.user)
        return self.page(tokens.order_by("-created"), TokenSerializer)

    @extend_schema(request=NewTokenSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        """Make a token. This takes a session, so that no token can outlive itself."""
        if request.auth:
            raise PermissionDenied("A token cannot make another. Sign in, or use add_token.")
        token = add_token(actor=self.user, user=self.user, **validated(NewTokenSerializer, request))
        headers = {"Cache-Control": "no-store"}
        return Response({"token": token}, status.HTTP_201_CREATED, headers=headers)


class TokenView(View):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, key: str) -> Response:
        """Revoke a token."""
        token = get_object_or_404(AuthToken, user=self.user, token_key=key)
        revoke_token(actor=self.user, token=token)
        return Response(status=status.HTTP_204_NO_CONTENT)


class SecondFactorView(AdminView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, user_id: int) -> Response:
        """Remove the second factor of somebody who has lost it, and sign them out."""
        reset_second_factor(actor=self.user, user=get_object_or_404(User, pk=user_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
