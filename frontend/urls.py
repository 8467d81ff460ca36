from django.urls import include, path

OF_THE_SITE = [
    *("accounts.signing_in", "accounts.oidc", "accounts.two_factor"),
    *(
        "accounts.administration",
        "jobs",
        "webhooks",
        "accounts.password_links",
        "projects.home",
        "accounts.own_account",
        "manual",
    ),
]
OF_A_PROJECT = [
    *("projects.overview", "grading.workstation", "grading.review"),
    *(
        "importing",
        "photographs.gallery",
        "photographs.history",
        "photographs.patient",
        "grading.urgent",
        "projects.cameras",
        "projects.cohorts",
    ),
    *(
        "learning.camera",
        "learning.planner",
        "photographs.similarity",
        "photographs.sources",
        "learning.versions",
        "learning.outside",
        "learning.reports",
        "learning.analysis",
    ),
    *("grading.quality", "grading.reader_studies"),
    *("grading.certification", "grading.standing"),
    *("export", "lesions", "learning.exports", "erasure", "corrections"),
    *("screening", "visit_results", "feeds"),
    *("projects.members", "projects.protocols", "projects.settings", "projects.audit"),
]

urlpatterns = [
    *(path("", include(f"frontend.views.{name}")) for name in OF_THE_SITE),
    *(path("projects/<slug:slug>/", include(f"frontend.views.{name}")) for name in OF_A_PROJECT),
]
