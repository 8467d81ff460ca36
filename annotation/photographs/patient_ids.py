"""The rules for patient ids, under the name by which a released migration imports them."""

from imaging.details.patient_ids import (
    are_two_people,
    is_placeholder,
    issuer_key,
    patient_key,
    same_id,
)

__all__ = ["are_two_people", "is_placeholder", "issuer_key", "patient_key", "same_id"]
