from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.people import AdminView
from annotation.models import User
from annotation.second_factor import reset_second_factor


class SecondFactorView(AdminView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, user_id: int) -> Response:
        """Remove the second factor of somebody who has lost it, and sign them out."""
        reset_second_factor(actor=self.user, user=get_object_or_404(User, pk=user_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
