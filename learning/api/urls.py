from django.urls import include, path

SUBJECTS = [
    *("plan", "cameras", "history", "likeness"),
    "erasures",
    "rounds",
    "versions",
]

urlpatterns = [path("", include(f"learning.api.{name}")) for name in SUBJECTS]
