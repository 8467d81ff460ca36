from django.urls import include, path

SUBJECTS = [
    "rounds",
]

urlpatterns = [path("", include(f"learning.api.{name}")) for name in SUBJECTS]
