from django.urls import include, path

SUBJECTS = [
    *("plan", "cameras", "history", "likeness"),
    "rounds",
]

urlpatterns = [path("", include(f"learning.api.{name}")) for name in SUBJECTS]
