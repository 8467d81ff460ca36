from django.urls import include, path

SUBJECTS = [
    *("screenings", "visit_results", "drift", "feeds"),
    *("plan", "cameras", "field_masks", "history", "similarity", "sources"),
    *("exports", "erasures", "corrections"),
    *("heatmaps", "errors", "robustness"),
    *("overview", "patients", "scores"),
    "outside",
    "planner",
    "reports",
    "rereading",
    "rounds",
    "versions",
]

urlpatterns = [path("", include(f"learning.api.{name}")) for name in SUBJECTS]
