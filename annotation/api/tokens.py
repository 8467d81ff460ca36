"""One's own API tokens."""

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.managing import Paged, Shape
from annotation.api.replies import View, validated
from annotation.people import READ_ONLY, add_token, revoke_token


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
