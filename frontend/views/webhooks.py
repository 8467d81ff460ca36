"""Webhooks and their log, for admins."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import include, path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.models import Delivery, Project, Webhook
from annotation.webhooks.log import deliveries_for, projects_read_by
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
from frontend.pages import Request, page_of, refusals_shown_on
from frontend.submissions import SecretPage


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=1000,
        help_text="Use https, unless the receiver is on a network that you trust.",
    )
    project = forms.ModelChoiceField(
        Project.objects.filter(deleted_at=None), required=False, empty_label="Every project"
    )
    events = forms.MultipleChoiceField(
        label="Send an event when",
        choices=[(event.value, event.label) for event in SUBSCRIBABLE],
        initial=[event.value for event in SUBSCRIBABLE],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


def webhook_page(view: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse]:
    """A view that returns nothing, or is refused, leads back to the webhook's page."""

    @never_cache
    @wraps(view)
    def page(request: Request, webhook_id: int, **kwargs: Any) -> HttpResponse:
        webhook = get_object_or_404(access_webhooks(request.user), pk=webhook_id)
        try:
            if response := view(request, webhook, **kwargs):
                return response
        except Refusal as refusal:
            messages.error(request, str(refusal))
        return redirect("webhook", webhook_id)

    return page


def secret_page(request: Request, webhook: Webhook) -> HttpResponse:
    return SecretPage(request, "frontend/webhooks/secret.html", {"webhook": webhook})


@never_cache
def webhooks(request: Request) -> HttpResponse:
    rows = access_webhooks(request.user)
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form, "url"):
            return secret_page(request, add_webhook(actor=request.user, **form.cleaned_data))
    context = {"webhooks": rows, "form": form}
    return TemplateResponse(request, "frontend/webhooks/webhooks.html", context)


@webhook_page
def settings_and_log(request: Request, webhook: Webhook) -> HttpResponse | None:
    form = WebhookForm(request.POST or None, initial=forms.model_to_dict(webhook))
    if form.is_valid():
        with refusals_shown_on(form, "url"):
            change_webhook(actor=request.user, webhook=webhook, **form.cleaned_data)
            messages.success(request, "The webhook is saved.")
            return None
    log = deliveries_for(request.user, webhook)
    status = request.GET.get("status")
    context = {
        "webhook": webhook,
        "form": form,
        "page": page_of(
            request, log.filter(status=status) if status in Delivery.Status.values else log, 20
        ),
        "status": status,
        "statuses": Delivery.Status,
        "any_failed": log.filter(status=Delivery.Status.FAILED).exists(),
        "blinded": bool(projects_read_by(request.user)),
    }
    return TemplateResponse(request, "frontend/webhooks/webhook.html", context)


@require_POST
@webhook_page
def pause(request: Request, webhook: Webhook) -> None:
    change_webhook(actor=request.user, webhook=webhook, paused=request.POST.get("paused") == "yes")


@require_POST
@webhook_page
def new_secret(request: Request, webhook: Webhook) -> HttpResponse:
    renew_secret(actor=request.user, webhook=webhook)
    return secret_page(request, webhook)


@require_POST
@webhook_page
def test(request: Request, webhook: Webhook) -> None:
    send_test(actor=request.user, webhook=webhook)
    messages.success(request, "A test event is queued. The log shows what becomes of it.")


@require_POST
@webhook_page
def send_again(request: Request, webhook: Webhook, delivery_id: UUID | None = None) -> None:
    log = deliveries_for(request.user, webhook)
    delivery = get_object_or_404(log, key=delivery_id) if delivery_id else None
    resend(actor=request.user, webhook=webhook, delivery=delivery)
    what = "The event is" if delivery else "The failed events are"
    messages.success(request, f"{what} queued again.")


@require_POST
@webhook_page
def delete(request: Request, webhook: Webhook) -> HttpResponse:
    delete_webhook(actor=request.user, webhook=webhook)
    messages.success(request, f"The webhook to {webhook.host} is deleted.")
    return redirect("webhooks")


one_webhook = [
    path("", settings_and_log, name="webhook"),
    path("pause/", pause, name="webhook-pause"),
    path("secret/", new_secret, name="webhook-secret"),
    path("test/", test, name="webhook-test"),
    path("resend-failed/", send_again, name="webhook-resend-failed"),
    path("deliveries/<uuid:delivery_id>/resend/", send_again, name="webhook-resend"),
    path("delete/", delete, name="webhook-delete"),
]
urlpatterns = [
    path("webhooks/", webhooks, name="webhooks"),
    path("webhooks/<int:webhook_id>/", include(one_webhook)),
]
