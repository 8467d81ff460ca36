"""A visit's result as a FHIR R4 DiagnosticReport, which contains all that it refers to."""

from collections.abc import Iterator
from typing import Any

from annotation import audit
from annotation.models import Eye, Membership, Patient
from learning.models import ScreenedEye, ScreenedVisit, Screening, SignOff
from learning.models.screenings import Review
from learning.screening.explaining import explain, eye_name, urgency_in_words
from learning.screening.showing import sees_all
from learning.screening.signing import sign_offs_of
from learning.versions.promotion import promotion_standing
from methods.decisions.places import day_of
from methods.decisions.recommendations import NOTICE, URGENCY_WORDS

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
CODES = "urn:uuid:4d5b9a0e-7c1f-4b53-9f0a-6e2c8d1a7b34"
"""Retiloop's own code system, which is the same in every installation."""
SNOMED = "http://snomed.info/sct"
CATEGORIES = "http://terminology.hl7.org/CodeSystem/observation-category"
BODY_SITES: dict[str, tuple[str, str]] = {
    Eye.RIGHT: ("1290032005", "Structure of right eye proper"),
    Eye.LEFT: ("1290031003", "Structure of left eye proper"),
}
MODEL, CLINICIAN = {"reference": "#model"}, {"reference": "#clinician"}


def diagnostic_report(*, member: Membership, visit: ScreenedVisit, address: str) -> Json:
    """`address` is that of the visit's page, which also identifies the report."""
    screening, signed, status = visit.screening, visit.sign_off, _status(visit)
    audit.record(
        member.user, "screening.reported", member.project, number=screening.pk, visit=visit.pk
    )
    common = {
        "subject": visit.patient and {"reference": "#patient"},
        "effectiveDateTime": _day(visit.label),
    }
    observations = [each | common for each in _observations(visit, status)]
    # An operator may type any patient's id, and must not learn their birth date by it.
    patient = visit.patient and _patient(visit.patient, with_demographics=sees_all(member))
    times = [
        screening.job.finished_at,
        screening.corrected_at,
        signed.created_at if signed else None,
    ]
    report = {
        "resourceType": "DiagnosticReport",
        "id": f"visit-{visit.pk}",
        "contained": [patient, _device(screening), signed and _practitioner(signed), *observations],
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": address}],
        "status": status,
        "code": _concept("retinal-screening", "Screening of retinal photographs"),
        **common,
        "issued": max(filter(None, times), default=screening.created_at).isoformat(),
        "resultsInterpreter": [signed and CLINICIAN],
        "result": [{"reference": f"#{each['id']}"} for each in observations],
        "conclusion": " ".join(_conclusion(visit)),
        "conclusionCode": [
            _recommendation(screening, (signed or visit).recommendation),
            (signed or visit).urgent and _urgency(True),
        ],
    }
    return dict(_without_blanks(report))


def _status(visit: ScreenedVisit) -> str:
    """A result that has changed since its sign-off is again one that no person has verified."""
    if not visit.sign_off:
        return "preliminary"
    return "amended" if sign_offs_of(visit).count() > 1 else "final"


def _conclusion(visit: ScreenedVisit) -> Iterator[str]:
    labels = visit.screening.labels
    if signed := visit.sign_off:
        yield f"{labels[signed.recommendation]}{', urgent' if signed.urgent else ''}."
        yield f"{visit.review.label} by {signed.clinician}."
        if signed.comment:
            yield f"Their comment: “{signed.comment}”"
    elif visit.review == Review.CHANGED:
        yield "This result has changed since it was signed off, and awaits a new sign-off."
    else:
        yield "No clinician has signed off this result."
    yield f"The model's recommendation: {labels[visit.recommendation]}."
    yield from (*explain(visit), urgency_in_words(visit), NOTICE)


def _observations(visit: ScreenedVisit, status: str) -> Iterator[Json]:
    """The clinician's decision, and then the model's result for the visit and for each eye."""
    screening = visit.screening
    if signed := visit.sign_off:
        code = _concept("clinician-visit", "The clinician's recommendation for the visit")
        yield _observation("decision", code, status, screening, signed.recommendation) | {
            "performer": [CLINICIAN],
            "note": [{"text": signed.comment}],
            "component": [_urgency_component(signed.urgent)],
        }
    if visit.review == Review.OVERRULED:
        status = "preliminary"  # Nobody vouches for what the model said.
    code = _concept("model-visit", "The model's recommendation for the visit")
    yield _of_model("visit", code, status, screening, visit)
    code = _concept("model-eye", "The model's recommendation for an eye")
    for eye in visit.eyes.all():
        site = _concept(*BODY_SITES[eye.side], SNOMED) if eye.side else {}
        observation = _of_model(f"eye-{eye.side or eye.pk}", code, status, screening, eye)
        yield observation | {"bodySite": site | {"text": eye_name(eye)}}


def _observation(id: str, code: Json, status: str, screening: Screening, value: str) -> Json:
    return {
        "resourceType": "Observation",
        "id": id,
        "status": status,
        "category": [_concept("imaging", "Imaging", CATEGORIES)],
        "code": code,
        "valueCodeableConcept": _recommendation(screening, value),
    }


def _of_model(
    id: str, code: Json, status: str, screening: Screening, unit: ScreenedVisit | ScreenedEye
) -> Json:
    protocol = screening.camera.project.protocol
    lack = unit.lack and {
        "code": _concept("lack", "Why it cannot be cleared"),
        "valueCodeableConcept": _concept(f"lack-{unit.lack}", unit.reason),
    }
    probabilities = [
        {
            "code": _concept(
                f"probability-{protocol.target_name(target.name)}", f"Probability: {target.label}"
            ),
            "valueQuantity": {"value": round(unit.probabilities[target.name], 4)},
        }
        for target in protocol.targets
        if target.name in unit.probabilities
    ]
    return _observation(id, code, status, screening, unit.recommendation) | {
        "device": MODEL,
        "component": [_urgency_component(unit.urgency), lack, *probabilities],
    }


def _patient(patient: Patient, *, with_demographics: bool) -> Json:
    """The id is the clinic's, without the number by which we tell its namesakes apart."""
    identifier = patient.identifier.removesuffix(f" ({patient.number})" * (patient.number > 1))
    issuer, born = patient.demographics if with_demographics else ("", "")
    return {
        "resourceType": "Patient",
        "id": "patient",
        "identifier": [{"value": identifier, "assigner": {"display": issuer}}],
        "birthDate": _day(born),
    }


def _practitioner(signed: SignOff) -> Json:
    name = {"text": signed.clinician.username}
    return {"resourceType": "Practitioner", "id": "clinician", "name": [name]}


def _device(screening: Screening) -> Json:
    standing = promotion_standing(screening.promotion)
    return {
        "resourceType": "Device",
        "id": "model",
        "deviceName": [{"name": f"Retiloop, for the camera {screening.camera}", "type": "other"}],
        "version": [{"value": str(screening.version.number)}],
        "property": [
            {
                "type": _concept("gate", "The model's standing at the gate"),
                "valueCode": [_concept(f"gate-{standing.value}", standing.label)],
            },
            {
                "type": _concept("point", "The operating point"),
                "valueCode": [_concept(f"point-{screening.point}", screening.point.capitalize())],
            },
        ],
        "note": [{"text": NOTICE}],
    }


def _recommendation(screening: Screening, name: str) -> Json:
    return _concept(f"recommendation-{name}", screening.labels[name])


def _urgency(urgent: bool | None) -> Json:
    words = {True: "Urgent", False: "Not flagged as urgent", None: "Urgency unknown"}
    return _concept(f"urgent-{URGENCY_WORDS[urgent]}", words[urgent])


def _urgency_component(urgent: bool | None) -> Json:
    return {"code": _concept("urgent", "Urgency"), "valueCodeableConcept": _urgency(urgent)}


def _concept(code: str, display: str, system: str = CODES) -> Json:
    return {"coding": [{"system": system, "code": code, "display": display}], "text": display}


def _day(text: str) -> str | None:
    return day.isoformat() if (day := day_of(text)) else None


def _without_blanks(value: Any) -> Any:
    """FHIR allows no null, and no empty text, list or object. False stands for nothing too."""

    def is_filled(each: object) -> bool:
        return isinstance(each, float) or bool(each)

    if isinstance(value, dict):
        pairs = ((name, _without_blanks(each)) for name, each in value.items())
        return {name: each for name, each in pairs if is_filled(each)}
    if isinstance(value, list):
        return list(filter(is_filled, map(_without_blanks, value)))
    return value
