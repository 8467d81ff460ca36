"""Audit entries in plain words."""

from typing import Any

from django import template

register = template.Library()

WORDING = {
    "admin.made": "Made an admin",
    "admin.unmade": "Took away an admin's rights",
    "arrival.described": "Gave the details of a file in the tray",
    "arrivals.discarded": "Discarded files from the tray",
    "arrivals.retried": "Had files in the tray tried again",
    "arrivals.viewed": "Viewed the tray's pictures",
    "backup.made": "Made a backup",
    "backup.restored": "Restored a backup",
    "camera.mask_set": "Changed a camera's field mask",
    "camera.renamed": "Renamed a camera",
    "certification.configured": "Changed what trainees must do",
    "certification.failed": "Did not pass the certification test",
    "certification.passed": "Passed the certification test",
    "certification.started": "Began the certification test",
    "certification.void": "Handed in a certification test that had lost too many cases",
    "certification.waived": "Waived a trainee's test",
    "consensus.exported": "Exported the labels",
    "embeddings.exported": "Exported embeddings",
    "export.started": "Had predictions or embeddings computed for an export",
    "export.stopped": "Stopped the computing for an export",
    "feed.added": "Added a feed",
    "feed.changed": "Changed a feed",
    "feed.removed": "Removed a feed",
    "gate.configured": "Changed the gate",
    "examinations.imported": "Imported clinical examinations",
    "grade.amended": "Amended a grade",
    "grade.submitted": "Graded a photograph",
    "grade.withdrawn": "Withdrew a grade, to have it read again",
    "grades.exported": "Exported the individual grades",
    "grades.imported": "Imported a grade",
    "grades.undone": "Took back a photograph's imported grades",
    "import.undone": "Undid an import",
    "job.cancelled": "Cancelled a job",
    "job.retried": "Queued a job again",
    "identity.connected": "Connected their hospital account",
    "label.restored": "Restored a label that nobody could read again",
    "labels.doubted": "Sent doubted labels for another read",
    "link.issued": "Issued a password link",
    "mistake.coded": "Gave the cause of a model's mistake",
    "model.exported": "Exported a model",
    "model.judged": "Put a model before the gate",
    "model.promoted": "Promoted a model",
    "model.rolled_back": "Rolled back a model",
    "password.changed": "Changed their password",
    "password.set": "Set their password by link",
    "patient.erased": "Erased a patient",
    "patient.readmitted": "Allowed an erased patient to be imported again",
    "photograph.added": "Imported a photograph",
    "photograph.damaged": "Found a photograph's stored file missing or damaged",
    "photograph.brought_back": "Brought back a picture that was set aside",
    "photograph.described": "Changed a photograph's details",
    "photograph.gold_set": "Changed whether a photograph is gold",
    "photograph.mended": "Mended a photograph's stored file",
    "photograph.mask_set": "Changed a photograph's field mask",
    "photograph.moved": "Moved a photograph to another camera",
    "photograph.offered_again": "Offered a skipped photograph again",
    "photograph.referred": "Sent a photograph to the adjudicator",
    "photograph.removed": "Removed a photograph",
    "photograph.reopened": "Reopened a photograph",
    "photograph.set_aside": "Set a picture aside",
    "photograph.viewed": "Viewed a picture",
    "photograph.visit_changed": "Removed another photograph of its visit",
    "photographs.moved": "Moved photographs to another camera",
    "photographs.queued": "Queued photographs",
    "photographs.removed": "Confirmed the removal of photographs",
    "plan.changed": "Changed the settings of rounds",
    "practice.started": "Began a set of practice cases",
    "predictions.exported": "Exported a model's predictions",
    "predictions.imported": "Imported an outside model's predictions",
    "project.archived": "Archived the project",
    "project.configured": "Changed the settings",
    "project.created": "Made the project",
    "project.deleted": "Deleted a project",
    "project.restored": "Restored the project from the archive",
    "protocol.published": "Published a protocol",
    "reading.skipped": "Skipped a photograph",
    "report.asked": "Asked for a report on a model",
    "report.downloaded": "Downloaded a report",
    "robustness.cancelled": "Cancelled a robustness test",
    "robustness.started": "Started a robustness test",
    "roles.set": "Set a person's roles",
    "round.cancelled": "Cancelled a round",
    "round.started": "Started a round",
    "round.started_itself": "Started a round by itself",
    "ruling.amended": "Amended a ruling",
    "ruling.submitted": "Adjudicated a photograph",
    "snapshot.deleted": "Deleted a snapshot",
    "snapshot.downloaded": "Downloaded a snapshot",
    "snapshot.made": "Made a snapshot",
    "second_factor.added": "Turned on two-factor sign-in",
    "second_factor.codes_renewed": "Made new recovery codes",
    "second_factor.recovered": "Used a recovery code",
    "second_factor.removed": "Turned off two-factor sign-in",
    "screening.corrected": "Corrected a screening's details",
    "screening.deleted": "Deleted a screening",
    "screening.exported": "Exported a screening's results",
    "screening.reported": "Fetched a visit's result as FHIR",
    "screening.signed_off": "Signed off a visit's result",
    "screening.extended": "Added late pictures to a screening",
    "screening.started": "Screened photographs",
    "screening.viewed": "Viewed a screening's pictures",
    "study.closed": "Closed a reader study",
    "study.exported": "Exported a reader study",
    "study.started": "Started a reader study",
    "token.added": "Made an API token",
    "token.revoked": "Revoked an API token",
    "trainee.enrolled": "Made somebody a trainee",
    "urgent.acknowledged": "Acknowledged an urgent finding",
    "user.activated": "Reactivated an account",
    "user.added": "Made an account",
    "user.deactivated": "Deactivated an account",
    "webhook.added": "Added a webhook",
    "webhook.changed": "Changed a webhook",
    "webhook.deleted": "Deleted a webhook",
    "webhook.resent": "Sent a webhook's events again",
    "webhook.secret_renewed": "Made a new secret for a webhook",
    "webhook.tested": "Sent a test event to a webhook",
    "work.reread": "Had a person's work read again",
}
AUTOMATIC = {
    "label.restored",
    "photograph.brought_back",
    "photograph.set_aside",
    "round.started_itself",
}


@register.filter
def origin(action: str) -> str:
    """What caused an audit entry that has no actor."""
    return "Retiloop" if action in AUTOMATIC else "Command line"


@register.filter
def in_words(action: str) -> str:
    return WORDING.get(action) or action.replace(".", " ").replace("_", " ").capitalize()


@register.filter
def particulars(details: dict[str, Any]) -> str:
    """An entry's details in words. One for changed settings has their old values under "was"."""
    was = details.get("was", {})
    said = []
    for name, value in details.items():
        if name != "was":
            values = [was[name], value] if name in was else [value]
            change = " → ".join(_plain(name, each) for each in values)
            said.append(f"{name.replace('_', ' ')}: {change}")
    return " · ".join(said)


def _plain(name: str, value: Any) -> str:
    if value is None:
        return "none"
    if name.endswith("_share") or name in ("gold_rate", "repeat_rate", "frozen", "pass_mark"):
        return f"{value * 100:.4g}%"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return f"({particulars(value)})"
    if isinstance(value, list):
        value = ", ".join(_plain(name, each) for each in value)
    return f"{value:.4g}" if isinstance(value, float) else str(value) or "none"
