"""Projects, their settings and their protocols."""

from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_membership, visible_projects
from annotation.api.views import ManagerView, Paged, Shape, View, changes, sentences, validated
from annotation.errors import Conflict
from annotation.grading.waiting import MOST_COUNTED, waiting_for
from annotation.models import Project, ProtocolVersion, Role
from annotation.projects.impact import costs_of_settings
from annotation.projects.settings import (
    POLICY_SETTINGS,
    check_may_start_project,
    configure_project,
    last_resolving,
    publish_protocol,
    start_own_project,
)
from annotation.projects.staffing import shortages, stranded
from annotation.protocols import files
from annotation.protocols.drafts import check_draft
from annotation.protocols.updates import update_for
from jobs.models import Status


class ProjectSerializer(serializers.ModelSerializer[Project]):
    protocol = serializers.ChoiceField(list(files.BUILT_IN), default="icdr", write_only=True)
    protocol_source = serializers.CharField(
        required=False,
        write_only=True,
        trim_whitespace=False,
        help_text="The text of your own protocol, in place of a built-in one.",
    )

    class Meta:
        model = Project
        fields = [
            *("slug", "name", "protocol", "protocol_source"),
            *("policy", "validation_share", "test_share", "archived_at"),
        ]
        read_only_fields = ["archived_at"]
        extra_kwargs = {"name": {"required": False}}


class ProtocolUpdateSerializer(Shape):
    name = serializers.CharField()
    changes = sentences("What was corrected.")
    source = serializers.CharField(help_text="To post to `protocols/`.")  # type: ignore[assignment]
    discards_edits = serializers.BooleanField(help_text="Whether the project has edited its copy.")


class WaitingSerializer(Shape):
    can_grade = serializers.BooleanField()
    to_grade = serializers.IntegerField(
        allow_null=True, help_text=f"Up to {MOST_COUNTED}. Null where checks are mixed in."
    )
    to_adjudicate = serializers.IntegerField()


class OverviewSerializer(Shape):
    slug = serializers.CharField()
    name = serializers.CharField()
    protocol_version = serializers.IntegerField()
    protocol_update = ProtocolUpdateSerializer(
        required=False, allow_null=True, help_text="For managers: a corrected built-in protocol."
    )
    roles = serializers.ListField(child=serializers.ChoiceField(Role.choices), help_text="Yours.")
    waiting = WaitingSerializer(help_text="For you.")
    shortages = sentences("For managers: why grading could not complete.")
    stranded = serializers.IntegerField(
        required=False, help_text="For managers: photographs that nobody is left to finish."
    )


class SettingsSerializer(serializers.ModelSerializer[Project]):
    graded_fields = serializers.ListField(
        child=serializers.CharField(max_length=50, allow_blank=True), max_length=100
    )
    confirm = serializers.BooleanField(
        write_only=True, help_text="Accept what a change of policy would cost."
    )
    resolving = serializers.SerializerMethodField(help_text="The job after a change of policy.")

    class Meta:
        model = Project
        fields = [
            *("name", *sorted(POLICY_SETTINGS), "confirm", "resolving", "supply", "graded_fields"),
            *("gold_rate", "repeat_rate", "validation_share", "test_share"),
        ]

    def get_resolving(self, project: Project) -> Status | None:
        return Status(job.status) if (job := last_resolving(project)) else None


class ProtocolVersionSerializer(serializers.ModelSerializer[ProtocolVersion]):
    class Meta:
        model = ProtocolVersion
        fields = ["number", "created_at", "source"]
        read_only_fields = ["number"]
        extra_kwargs = {"source": {"trim_whitespace": False, "help_text": "The YAML file's text."}}


class ProtocolFaultSerializer(Shape):
    place = serializers.ListField(help_text="The keys and indexes that lead to it.")
    problem = serializers.CharField()


class ProtocolDraftSerializer(Shape):
    source = serializers.CharField(  # type: ignore[assignment]
        trim_whitespace=False, help_text="YAML or JSON. The reply has it as YAML."
    )
    protocol = serializers.DictField(source="protocol.model_dump", read_only=True)
    fault = ProtocolFaultSerializer(read_only=True, allow_null=True, help_text="The first one.")


class CheckProtocolView(View):
    @extend_schema(request=ProtocolDraftSerializer, responses=ProtocolDraftSerializer)
    def post(self, request: Request) -> Response:
        """Check a protocol without publishing it."""
        source = validated(ProtocolDraftSerializer, request)["source"]
        return Response(ProtocolDraftSerializer(check_draft(source)).data)


class ProjectsView(Paged):
    @extend_schema(operation_id="projects_list", responses=ProjectSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your projects."""
        return self.page(visible_projects(self.user), ProjectSerializer)

    @extend_schema(request=ProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """For admins: make a project, which you then manage."""
        check_may_start_project(self.user)
        project = start_own_project(admin=self.user, **validated(ProjectSerializer, request))
        return Response(ProjectSerializer(project).data, status.HTTP_201_CREATED)


class ProjectView(View):
    @extend_schema(responses=OverviewSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Your roles in a project, and what holds it up."""
        member = access_membership(self.user, slug)
        project = member.project
        reply = {
            "slug": project.slug,
            "name": project.name,
            "protocol_version": project.protocol_version.number,
            "roles": member.roles,
            "waiting": asdict(waiting_for(member)),
        }
        if member.manager:
            reply |= {"shortages": list(shortages(project)), "stranded": stranded(project).count()}
            update = update_for(project.protocol)
            reply["protocol_update"] = update and asdict(update)
        return Response(reply)


class SettingsView(ManagerView):
    @extend_schema(responses=SettingsSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """How the project is graded."""
        return Response(SettingsSerializer(self.project).data)

    @extend_schema(request=SettingsSerializer, responses=SettingsSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change settings. A policy that withdraws labels or lacks people gives 409 at first."""
        settings = changes(SettingsSerializer, request)
        confirmed = settings.pop("confirm", False)
        if not confirmed and (costs := costs_of_settings(self.project, **settings)):
            raise Conflict(f"{' '.join(costs)} Send it again with confirm to go ahead.")
        project = configure_project(actor=self.user, project=self.project, **settings)
        return Response(SettingsSerializer(project).data)


class ProtocolsView(ManagerView, Paged):
    @extend_schema(responses=ProtocolVersionSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The protocol's versions, newest first."""
        versions = self.project.protocol_versions.order_by("-number")
        return self.page(versions, ProtocolVersionSerializer)

    @extend_schema(request=ProtocolVersionSerializer, responses=ProtocolVersionSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Publish a new version. If nothing has changed, the newest stands."""
        source = validated(ProtocolVersionSerializer, request)["source"]
        version = publish_protocol(actor=self.user, project=self.project, source=source)
        return Response(ProtocolVersionSerializer(version).data)
