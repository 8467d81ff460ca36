from django.urls import include, path

SUBJECTS = [
    *("screenings", "drift"),
    *("plan", "cameras", "history", "likeness"),
    "erasures",
    "reports",
    "rounds",
    "versions",
]

urlpatterns = [path("", include(f"learning.api.{name}")) for name in SUBJECTS]
