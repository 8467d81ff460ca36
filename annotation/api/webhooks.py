"""Webhooks and their log, for admins."""

from functools import cached_property
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import visible_projects
from annotation.api.views import Paged, Shape, View, changes, query_parameters, validated
from annotation.errors import Refusal
from annotation.models import Delivery, Webhook, WebhookEvent
from annotation.webhooks.log import deliveries_for
from annotation.webhooks.managing import (
    SUBSCRIBABLE,
    access_webhooks,
    add_webhook,
    change_webhook,
    delete_webhook,
    renew_secret,
    resend,
    send_test,
)


class NewWebhookSerializer(Shape):
    url = serializers.CharField(max_length=1000)
    events = serializers.ListField(
        child=serializers.ChoiceField([event.value for event in SUBSCRIBABLE]), min_length=1
    )
    project = serializers.CharField(
        default=None, allow_null=True, help_text="Its slug, or null for every project."
    )


class WebhookSettingsSerializer(NewWebhookSerializer):
    paused = serializers.BooleanField(help_text="Events are then kept, but not sent.")


class WebhookSerializer(WebhookSettingsSerializer):
    id = serializers.IntegerField()
    project = serializers.CharField(source="project.slug", allow_null=True)
    failures = serializers.IntegerField(help_text="Attempts since the last one that succeeded.")


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(help_text="It is not shown again.")


class DeliveryAttemptSerializer(Shape):
    at = serializers.DateTimeField()
    outcome = serializers.CharField()


class DeliverySerializer(Shape):
    id = serializers.UUIDField(source="key", help_text="As in the header `webhook-id`.")
    event = serializers.ChoiceField(WebhookEvent.values)
    payload = serializers.DictField()
    status = serializers.ChoiceField(Delivery.Status.values)
    attempts = serializers.IntegerField()
    last_attempts = DeliveryAttemptSerializer(many=True)
    created_at = serializers.DateTimeField()


class DeliveriesQuery(Shape):
    status = serializers.ChoiceField(Delivery.Status.values, required=False)


class WebhookAdminView(View):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.webhooks = access_webhooks(self.user)

    @cached_property
    def webhook(self) -> Webhook:
        return get_object_or_404(self.webhooks, pk=self.kwargs["webhook_id"])

    def with_project(self, given: dict[str, Any]) -> dict[str, Any]:
        if (slug := given.get("project")) is None:
            return given
        if project := visible_projects(self.user).filter(slug=slug).first():
            return given | {"project": project}
        raise Refusal(f"There is no project “{slug}”.")


def secret_reply(webhook: Webhook) -> Response:
    reply = WebhookWithSecretSerializer(webhook).data
    return Response(reply, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})


class WebhooksView(WebhookAdminView):
    @extend_schema(operation_id="webhooks_list", responses=WebhookSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every webhook."""
        return Response(WebhookSerializer(self.webhooks, many=True).data)

    @extend_schema(request=NewWebhookSerializer, responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request) -> Response:
        """Add a webhook. Only this reply has its secret."""
        given = self.with_project(validated(NewWebhookSerializer, request))
        return secret_reply(add_webhook(actor=self.user, **given))


class WebhookView(WebhookAdminView):
    @extend_schema(responses=WebhookSerializer)
    def get(self, request: Request, webhook_id: int) -> Response:
        """Its settings, and whether it is failing."""
        return Response(WebhookSerializer(self.webhook).data)

    @extend_schema(request=WebhookSettingsSerializer, responses=WebhookSerializer)
    def patch(self, request: Request, webhook_id: int) -> Response:
        """Change, pause or resume it."""
        given = self.with_project(changes(WebhookSettingsSerializer, request))
        change_webhook(actor=self.user, webhook=self.webhook, **given)
        return Response(WebhookSerializer(self.webhook).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, webhook_id: int) -> Response:
        """Delete it, with its log and its waiting events."""
        delete_webhook(actor=self.user, webhook=self.webhook)
        return Response(status=status.HTTP_204_NO_CONTENT)


class SecretView(WebhookAdminView):
    @extend_schema(request=None, responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request, webhook_id: int) -> Response:
        """Make a new secret. For a day, events are signed with the old one too."""
        renew_secret(actor=self.user, webhook=self.webhook)
        return secret_reply(self.webhook)


class SendTestView(WebhookAdminView):
    @extend_schema(request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, webhook_id: int) -> Response:
        """Queue a test event."""
        delivery = send_test(actor=self.user, webhook=self.webhook)
        return Response(DeliverySerializer(delivery).data, status.HTTP_202_ACCEPTED)


class DeliveriesView(WebhookAdminView, Paged):
    @extend_schema(parameters=[DeliveriesQuery], responses=DeliverySerializer(many=True))
    def get(self, request: Request, webhook_id: int) -> Response:
        """Its log, newest first. An admin who also grades does not see what would unblind them."""
        wanted = query_parameters(DeliveriesQuery, request)
        deliveries = deliveries_for(self.user, self.webhook).filter(**wanted)
        return self.page(deliveries, DeliverySerializer)


class ResendFailedView(WebhookAdminView):
    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, webhook_id: int) -> Response:
        """Queue every failed delivery again."""
        resend(actor=self.user, webhook=self.webhook)
        return Response(status=status.HTTP_202_ACCEPTED)


class ResendView(WebhookAdminView):
    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, webhook_id: int, delivery_id: UUID) -> Response:
        """Queue one delivery again, under the same id."""
        delivery = get_object_or_404(deliveries_for(self.user, self.webhook), key=delivery_id)
        resend(actor=self.user, webhook=self.webhook, delivery=delivery)
        return Response(status=status.HTTP_202_ACCEPTED)


one_webhook = [
    path("", WebhookView.as_view(), name="webhook"),
    path("secret/", SecretView.as_view(), name="webhook-secret"),
    path("test/", SendTestView.as_view(), name="webhook-test"),
    path("resend-failed/", ResendFailedView.as_view(), name="webhook-resend-failed"),
    path("deliveries/", DeliveriesView.as_view(), name="webhook-deliveries"),
    path("deliveries/<uuid:delivery_id>/resend/", ResendView.as_view(), name="webhook-resend"),
]
urlpatterns = [
    path("webhooks/", WebhooksView.as_view(), name="webhooks"),
    path("webhooks/<int:webhook_id>/", include(one_webhook)),
]
