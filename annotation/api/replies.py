"""What every API view shares: who is asking, and how a refusal is told."""

from collections.abc import Iterable
from typing import Any, cast

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from rest_framework import status, views
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from annotation.api.storable import check_storable
from annotation.errors import Conflict, Refusal
from annotation.models import User


class OneFormatPerAddress(DefaultContentNegotiation):
    """The address decides the format, so `Accept: text/csv` or `image/*` is never refused."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class View(views.APIView):
    content_negotiation_class = OneFormatPerAddress

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        check_storable([kwargs, request.query_params])

    @property
    def user(self) -> User:
        """Never anonymous: every view requires authentication."""
        return cast(User, self.request.user)


def validated(shape: type[Serializer[Any]], request: Request, **options: Any) -> dict[str, Any]:
    try:
        check_storable(request.data)
        return cleaned(shape(data=request.data, **options))
    except RecursionError:
        raise ParseError("The request is nested too deeply.") from None


def cleaned(serializer: Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    check_storable(serializer.validated_data)  # A number may have come as text, such as "NaN".
    return dict(serializer.validated_data)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        conflict = isinstance(error, Conflict)
        code = status.HTTP_409_CONFLICT if conflict else status.HTTP_400_BAD_REQUEST
        return Response({"detail": str(error)}, code)
    if isinstance(error, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        error = ParseError("The request is too large, or has too many fields or files.")
    return views.exception_handler(error, context)
