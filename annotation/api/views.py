"""What every API view shares: its base classes, validation, paging and errors."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast
from uuid import UUID

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils.datastructures import MultiValueDict
from rest_framework import serializers, status, views
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from annotation.access import access_as_manager, photograph_of, visible_projects
from annotation.errors import Conflict, Refusal
from annotation.models import Camera, Photograph, User
from annotation.projects.archiving import archived_projects, refuse_if_archived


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
        if request.method not in SAFE_METHODS and request.resolver_match:
            refuse_if_archived(request.resolver_match.url_name, self._is_archived())

    def _is_archived(self) -> bool:
        """Whether the address is within an archived project that the user can see."""
        # Nearly always none is, and this one query spares a grader's submit any other.
        if not (archived := archived_projects()):
            return False
        slug, assignment = self.kwargs.get("slug"), self.kwargs.get("id")
        if slug in archived:
            return visible_projects(self.user).filter(slug=slug).exists()
        own = self.user.assignments.filter(project__slug__in=archived)
        return not slug and isinstance(assignment, UUID) and own.filter(pk=assignment).exists()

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


Shape = serializers.Serializer[Any]


class ManagerView(View):
    """For the managers of the project in the address."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = access_as_manager(self.user, kwargs["slug"])
        self.project = self.member.project

    @property
    def camera(self) -> Camera:
        return get_object_or_404(self.project.cameras, slug=self.kwargs["camera"])

    @property
    def photograph(self) -> Photograph:
        return photograph_of(self.member, self.kwargs["photograph_id"])


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 500


class Paged(View):
    pagination_class = Pages

    def page(
        self,
        rows: QuerySet[Any, Any] | Sequence[Any],
        shape: type[Shape],
        show: Callable[[list[Any]], Sequence[Any]] = list,
    ) -> Response:
        """The page that the address asks for, once `show` has prepared its rows."""
        pages = self.pagination_class()
        chosen = pages.paginate_queryset(rows, self.request, self) or []
        return pages.get_paginated_response(shape(show(chosen), many=True).data)


def changes(shape: type[Shape], request: Request) -> dict[str, Any]:
    """The fields of a PATCH. A misspelt one is refused, or it would seem to have been saved."""
    given = validated(shape, request, partial=True)
    if unknown := sorted(set(request.data) - set(shape().fields)):
        raise Refusal(f"There is no setting “{unknown[0]}”.")
    return given


def query_parameters(shape: type[Shape], request: Request) -> dict[str, Any]:
    """The query string's."""
    return cleaned(shape(data=request.query_params.dict()))


class EstimateSerializer(Shape):
    """A figure with its 95% interval."""

    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()
    n = serializers.IntegerField()


def estimate(**options: Any) -> EstimateSerializer:
    return EstimateSerializer(allow_null=True, **options)


def sentences(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), read_only=True, help_text=help_text)


class CountSerializer(Shape):
    count = serializers.IntegerField(allow_null=True)


LARGEST = 2**63 - 1
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def check_storable(given: Any) -> None:
    for value in _leaves(given):
        if isinstance(value, str) and _NOT_TEXT.search(value):
            raise ParseError("Text may not hold null characters or lone surrogates.")
        if isinstance(value, float) and not math.isfinite(value):
            raise ParseError("A number must be finite.")
        if isinstance(value, int) and abs(value) > LARGEST:
            raise ParseError("A whole number must fit in 64 bits.")


def _leaves(given: Any) -> Iterator[Any]:
    if isinstance(given, MultiValueDict):
        yield from _leaves(list(given.lists()))
    elif isinstance(given, Mapping):
        yield from _leaves(list(given.items()))
    elif isinstance(given, list | tuple):
        for each in given:
            yield from _leaves(each)
    else:
        yield given
