"""Feeds, which bring pictures by themselves, and their tray."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.importing.report import counted
from annotation.models import Eye, Membership
from frontend.pages import Request, go_back, manager_page, page_of, refusals_shown_on
from learning.arrivals import tray
from learning.arrivals.feeds import (
    OF_DESTINATION,
    OF_KIND,
    feeds_of,
    hindrance_of,
    project_folder,
    remove_feed,
    save_feed,
)
from learning.models import Feed
from methods.decisions.places import Place

PAGE_SIZE = 20
NO_DATE_ORDER = ("", "Not known")


class FeedForm(forms.Form):
    """The model's fields, which `save_feed` checks together."""

    def __init__(self, feed: Feed, data: Any) -> None:
        names = ["name", *OF_KIND[Feed.Kind(feed.kind)], "camera", "destination"]
        names += [name for each in OF_DESTINATION.values() for name in each]
        initial = forms.model_to_dict(feed) | {"camera": feed.camera.name if feed.pk else ""}
        super().__init__(data, initial=initial, label_suffix="")
        self.fields = forms.fields_for_model(Feed, [*names, *["paused"] * bool(feed.pk)])
        self.fields["camera"] = forms.CharField(
            max_length=50,
            widget=forms.TextInput({"list": "cameras"}),
            help_text="The project's name for it. Each camera has its own models.",
        )
        self.fields["destination"] = forms.ChoiceField(
            label="Its pictures go to", choices=Feed.Destination.choices, widget=forms.RadioSelect
        )
        if isinstance(dates := self.fields.get("dates"), forms.ChoiceField):
            dates.choices = Feed._meta.get_field("dates").get_choices(blank_choice=[NO_DATE_ORDER])
        for name in self.fields.keys() & OF_KIND[Feed.Kind.DICOM]:
            self.fields[name].required = True
        for destination, own in OF_DESTINATION.items():
            for name in own:
                self.fields[name].widget.attrs["data-destination"] = destination.value


@manager_page
def feeds(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    context = {
        "feeds": [(feed, hindrance_of(feed)) for feed in feeds_of(project)],
        "page": page_of(request, tray.tray_of(project), PAGE_SIZE),
        "eyes": Eye.choices,
    }
    return TemplateResponse(request, "frontend/feeds/feeds.html", context)


@manager_page
def new_feed(request: Request, member: Membership) -> HttpResponseBase:
    kind = Feed.Kind.FOLDER if request.GET.get("kind") == "folder" else Feed.Kind.DICOM
    return _edit(request, Feed(project=member.project, kind=kind))


@manager_page
def feed(request: Request, member: Membership, feed_id: int) -> HttpResponseBase:
    found = get_object_or_404(member.project.feeds, pk=feed_id)
    if "remove" in request.POST:
        remove_feed(actor=request.user, feed=found)
        messages.success(request, f"Removed {found}.")
        return redirect("feeds", member.project.slug)
    return _edit(request, found)


def _edit(request: Request, feed: Feed) -> HttpResponseBase:
    form = FeedForm(feed, request.POST or None)
    if form.is_valid():
        with refusals_shown_on(form):
            saved = save_feed(actor=request.user, feed=feed, **form.cleaned_data)
            messages.success(request, f"Saved {saved}.")
            return redirect("feeds", feed.project.slug)
    context = {
        "feed": feed,
        "form": form,
        "cameras": feed.project.cameras.all(),
        "folder": project_folder(feed.project),
        "port": settings.DICOM_ADDRESS and settings.DICOM_ADDRESS[1],
        "needs_tls": bool(settings.DICOM_CERTIFICATE),
    }
    return TemplateResponse(request, "frontend/feeds/feed.html", context)


@require_POST
@manager_page
def whole_tray(request: Request, member: Membership) -> HttpResponseBase:
    """Files that have come since the page was drawn are not discarded unseen."""
    in_tray, newest = tray.tray_of(member.project), request.POST.get("newest", "")
    if "discard" in request.POST:
        seen = in_tray.filter(pk__lte=int(newest) if newest.isdecimal() else 0)
        ids = list(seen.values_list("pk", flat=True))
        count = tray.discard(actor=request.user, project=member.project, ids=ids)
        messages.success(request, f"Discarded {counted(count, 'file')}.")
    else:
        count = tray.retry(actor=request.user, project=member.project, ids=None)
        messages.success(request, f"Trying {counted(count, 'file')} again.")
    return redirect("feeds", member.project.slug)


@require_POST
@manager_page
def arrival(request: Request, member: Membership, arrival_id: int) -> HttpResponseBase:
    found = get_object_or_404(tray.arrivals_of(member.project), pk=arrival_id)
    by: dict[str, Any] = {"actor": request.user, "project": member.project}
    texts = {name: request.POST.get(name, "").replace("\0", "") for name in Place._fields}
    if "discard" in request.POST:
        tray.discard(ids=[found.pk], **by)
        messages.success(request, "Discarded the file.")
        return go_back(request, member)
    if Place(**texts) == found.place:
        tray.retry(ids=[found.pk], **by)
    else:
        tray.give_details(arrival_id=found.pk, texts=texts, **by)
    messages.success(request, "The file is on its way. If it cannot be placed, it comes back here.")
    return go_back(request, member)


urlpatterns = [
    path("feeds/", feeds, name="feeds"),
    path("feeds/new/", new_feed, name="new-feed"),
    path("feeds/<int:feed_id>/", feed, name="feed"),
    path("feeds/tray/", whole_tray, name="whole-tray"),
    path("feeds/tray/<int:arrival_id>/", arrival, name="arrival"),
]
