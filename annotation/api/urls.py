from django.urls import URLPattern, URLResolver, include, path

from annotation.api import grading, imports, lesions

project: list[URLPattern | URLResolver] = [
    path("imports/", imports.ImportsView.as_view(), name="imports"),
    path("imports/<uuid:id>/", imports.ImportView.as_view(), name="import"),
    path("imports/<uuid:id>/run/", imports.RunView.as_view(), name="import-run"),
    path("imports/<uuid:id>/results/", imports.ResultsView.as_view(), name="import-results"),
    path("cohorts/", include("annotation.api.cohorts")),
    path("queue/next/", grading.NextView.as_view(), name="next"),
    path("queue/recent/", grading.RecentView.as_view(), name="recent"),
    path("queue/progress/", grading.ProgressView.as_view(), name="progress"),
    path("protocols/<int:number>/", grading.ProtocolView.as_view(), name="protocol"),
    path("coco.json", lesions.CocoView.as_view(), name="coco"),
    path("", include("annotation.api.exports")),
]

assignment = [
    path("picture/", grading.AssignmentPictureView.as_view(), name="assignment-picture"),
    path("picture/<int:number>/", grading.CompanionView.as_view(), name="assignment-companion"),
    path("earlier/<int:number>/", grading.EarlierView.as_view(), name="assignment-earlier"),
    path("grade/", grading.GradeView.as_view(), name="grade"),
    path("amend/", grading.AmendView.as_view(), name="amend"),
    path("skip/", grading.SkipView.as_view(), name="skip"),
]

urlpatterns = [
    path("", include("annotation.api.managing_urls")),
    path("", include("annotation.api.certification")),
    path("projects/<slug:slug>/", include(project)),
    path("assignments/<uuid:id>/", include(assignment)),
]
