from annotation.models.audit import AuditEntry
from annotation.models.blinding import Download, Exposure
from annotation.models.certification import CertificationRules, CertificationTest
from annotation.models.cohorts import Cohort, Examination
from annotation.models.corrections import (
    ImportedDetails,
    ImportedPass,
    ImportRecord,
    LabelWithdrawal,
    Removal,
    RemovedPhotograph,
)
from annotation.models.damage import DamagedOriginal
from annotation.models.erasures import Bar, Erasure
from annotation.models.grades import Consensus, Grade, UrgentFinding
from annotation.models.identities import Identity
from annotation.models.imports import Import
from annotation.models.people import Membership, Role, User
from annotation.models.photographs import (
    Camera,
    Eye,
    FileName,
    MeasuredTraits,
    Patient,
    Photograph,
    Split,
)
from annotation.models.projects import Project, ProtocolVersion, Supply
from annotation.models.readings import Assignment, Purpose, ReaderStudy, Reading, ReadingRequest
from annotation.models.sightings import Sighting
from annotation.models.snapshots import Snapshot
from annotation.models.webhooks import Delivery, Webhook, WebhookEvent

__all__ = [
    "Assignment",
    "AuditEntry",
    "Bar",
    "Camera",
    "CertificationRules",
    "CertificationTest",
    "Cohort",
    "Consensus",
    "DamagedOriginal",
    "Delivery",
    "Download",
    "Erasure",
    "Examination",
    "Exposure",
    "Eye",
    "FileName",
    "Grade",
    "Identity",
    "Import",
    "ImportRecord",
    "ImportedDetails",
    "ImportedPass",
    "LabelWithdrawal",
    "MeasuredTraits",
    "Membership",
    "Patient",
    "Photograph",
    "Project",
    "ProtocolVersion",
    "Purpose",
    "ReaderStudy",
    "Reading",
    "ReadingRequest",
    "Removal",
    "RemovedPhotograph",
    "Role",
    "Sighting",
    "Snapshot",
    "Split",
    "Supply",
    "UrgentFinding",
    "User",
    "Webhook",
    "WebhookEvent",
]
