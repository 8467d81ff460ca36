"""Reader studies: making one, following it, and taking its answers away."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.export.responses import attachment, for_excel
from annotation.grading import reader_studies
from annotation.models import Membership, Project
from annotation.photographs.gallery import PhotographFilter
from annotation.quality.report import study_panel
from frontend.pages import Request, manager_page, page_of, refusals_shown_on
from frontend.views.grading.quality import chosen, chosen_target, detail, summary

PER_PAGE = 25


class StudyForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autofocus": True}))
    sample = forms.IntegerField(
        label="Random sample",
        min_value=1,
        max_value=reader_studies.MOST_PHOTOGRAPHS,
        required=False,
        help_text="How many of the photographs to draw. Leave it empty to send them all. "
        f"A study takes at most {reader_studies.MOST_PHOTOGRAPHS:,}.",
    )

    def __init__(self, data: Any, project: Project) -> None:
        super().__init__(data)
        self.fields["readers"] = forms.ModelMultipleChoiceField(
            reader_studies.possible_readers(project),
            widget=forms.CheckboxSelectMultiple,
            help_text="Nobody is sent a photograph whose grades they have seen.",
        )


@manager_page
def study_list(request: Request, member: Membership) -> HttpResponseBase:
    newest_first = reader_studies.with_counts(member.project.reader_studies.order_by("-pk"))
    page = page_of(request, newest_first, PER_PAGE)
    return TemplateResponse(request, "frontend/grading/reader_studies/list.html", {"page": page})


@manager_page
def new_study(request: Request, member: Membership) -> HttpResponseBase:
    """The query string is the gallery's, and chooses the photographs."""
    choice = PhotographFilter(request.GET, member=member)
    form = StudyForm(request.POST or None, member.project)
    if form.is_valid():
        with refusals_shown_on(form):
            study, spared = reader_studies.start_study(choice=choice, **form.cleaned_data)
            messages.success(request, "The study has begun. Readers find it under Grade.")
            for reader, count in spared.items():
                photographs = f"{count:,} photograph{pluralize(count)}"
                text = f"{reader} is left out for {photographs} whose grades they have seen."
                messages.warning(request, text)
            return redirect("study", member.project.slug, study.pk)
    context = {"form": form, "choice": choice, "found": choice.qs.count()}
    return TemplateResponse(request, "frontend/grading/reader_studies/new.html", context)


@manager_page
def study_page(request: Request, member: Membership, study_id: int) -> HttpResponseBase:
    study = get_object_or_404(
        reader_studies.with_counts(member.project.reader_studies.all()), pk=study_id
    )
    context: dict[str, object] = {"study": study}
    if not reader_studies.still_reading(study, request.user):
        panel = study_panel(study, member)
        if measure := chosen(request, "question", panel.measures):
            context |= detail(request, panel, measure)
            return TemplateResponse(request, "frontend/grading/quality/question.html", context)
        context |= summary(panel, chosen_target(request, panel))
    context["progress"] = reader_studies.progress(study)
    return TemplateResponse(request, "frontend/grading/reader_studies/study.html", context)


@require_POST
@manager_page
def study_answers(request: Request, member: Membership, study_id: int) -> HttpResponseBase:
    """A POST, because it ends the viewer's blindness to these photographs."""
    study = get_object_or_404(member.project.reader_studies, pk=study_id)
    lines = reader_studies.export_answers(actor=request.user, study=study)
    name = f"{member.project.slug}-study-{study.pk}.csv"
    return for_excel(attachment(name, "text/csv; charset=utf-8", lines))


@require_POST
@manager_page
def close_study(request: Request, member: Membership, study_id: int) -> HttpResponseBase:
    study = get_object_or_404(member.project.reader_studies, pk=study_id)
    if count := reader_studies.close_study(actor=request.user, study=study):
        messages.success(request, f"Withdrew {count:,} unread reading{pluralize(count)}.")
    return redirect("study", member.project.slug, study.pk)


urlpatterns = [
    path("studies/", study_list, name="studies"),
    path("studies/new/", new_study, name="new-study"),
    path("studies/<int:study_id>/", study_page, name="study"),
    path("studies/<int:study_id>/answers.csv", study_answers, name="study-answers"),
    path("studies/<int:study_id>/close/", close_study, name="close-study"),
]
