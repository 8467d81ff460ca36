from django.urls import URLPattern, URLResolver, include, path

from annotation.api import (
    accounts,
    audit,
    gallery,
    photographs,
    projects,
    quality,
    reader_studies,
    urgent,
)

one_photograph = [
    path("picture/", photographs.PhotographPictureView.as_view(), name="photograph-picture"),
    path("mask/", photographs.MaskPreviewView.as_view(), name="photograph-mask"),
    path("reveal/", photographs.RevealView.as_view(), name="photograph-reveal"),
    path("reopen/", photographs.ReopenView.as_view(), name="photograph-reopen"),
    path("refer/", photographs.ReferView.as_view(), name="photograph-refer"),
    path("ask-again/", photographs.AskAgainView.as_view(), name="photograph-ask-again"),
    path("gold/", photographs.GoldView.as_view(), name="photograph-gold"),
]

member = [
    path("", accounts.MemberView.as_view(), name="member"),
    path("link/", accounts.MemberLinkView.as_view(), name="member-link"),
    path("deactivate/", accounts.DeactivateView.as_view(), name="member-deactivate"),
]

study = [
    path("", reader_studies.StudyView.as_view(), name="study"),
    path("answers.csv", reader_studies.AnswersView.as_view(), name="study-answers"),
    path("close/", reader_studies.CloseView.as_view(), name="study-close"),
]

project: list[URLPattern | URLResolver] = [
    path("", projects.ProjectView.as_view(), name="project"),
    path("settings/", projects.SettingsView.as_view(), name="settings"),
    path("protocols/", projects.ProtocolsView.as_view(), name="protocols"),
    path("members/", accounts.MembersView.as_view(), name="members"),
    path("members/<int:user_id>/", include(member)),
    path("photographs/", gallery.PhotographsView.as_view(), name="photographs"),
    path("photographs/queue/", gallery.QueueView.as_view(), name="queue-these"),
    path("photographs/ask-again/", gallery.OfferStrandedView.as_view(), name="offer-stranded"),
    path("photographs/<int:photograph_id>/", include(one_photograph)),
    path("urgent/", urgent.FindingsView.as_view(), name="urgent"),
    path("urgent/unseen/", urgent.UnseenView.as_view(), name="urgent-unseen"),
    path("urgent/<int:finding_id>/acknowledge/", urgent.AcknowledgeView.as_view(), name="ack"),
    path("quality/", quality.QualityView.as_view(), name="quality"),
    path("overruled/", quality.OverruledView.as_view(), name="overruled"),
    path("studies/", reader_studies.StudiesView.as_view(), name="studies"),
    path("studies/<int:study_id>/", include(study)),
    path("audit/", audit.TrailView.as_view(), name="audit"),
]

urlpatterns = [
    path("protocols/check/", projects.CheckProtocolView.as_view(), name="check-protocol"),
    path("projects/", projects.ProjectsView.as_view(), name="projects"),
    path("projects/<slug:slug>/", include(project)),
    path("accounts/", accounts.AccountsView.as_view(), name="accounts"),
    path("accounts/<int:user_id>/", accounts.AccountView.as_view(), name="account"),
    path("accounts/<int:user_id>/link/", accounts.AccountLinkView.as_view(), name="account-link"),
    path(
        "accounts/<int:user_id>/two-factor/",
        accounts.SecondFactorView.as_view(),
        name="account-second-factor",
    ),
    path("tokens/", accounts.TokensView.as_view(), name="tokens"),
    path("tokens/<slug:key>/", accounts.TokenView.as_view(), name="token"),
]
