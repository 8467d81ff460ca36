from django.urls import include, path

OF_THE_SITE = [
    *("accounts", "provider", "second_factor"),
    *("administration", "jobs", "passwords", "projects", "tokens"),
]
OF_A_PROJECT = [
    *("overview", "workstation", "review"),
    *("importing", "gallery", "history", "urgent", "cameras", "cohorts"),
    *("camera", "likeness", "versions", "reports", "scrutiny"),
    *("quality", "studies"),
    *("exporting", "erasing"),
    *("screening", "drift"),
    *("people", "protocols", "configuration", "audit"),
]

urlpatterns = [
    *(path("", include(f"frontend.views.{name}")) for name in OF_THE_SITE),
    *(path("projects/<slug:slug>/", include(f"frontend.views.{name}")) for name in OF_A_PROJECT),
]
