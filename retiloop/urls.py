from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView

api: list[URLPattern | URLResolver] = [
    path("", include("annotation.api.urls")),
    path("", include("learning.api.urls")),
    path("", include("frontend.reports.api")),
    path("", include("annotation.api.jobs")),
    path("", include("annotation.api.webhooks")),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", TemplateView.as_view(template_name="frontend/api.html"), name="docs"),
]

urlpatterns = [
    path("api/v1/", include((api, "api"))),
    path("", include("frontend.urls")),
]
handler500 = "frontend.server_errors.server_error"
