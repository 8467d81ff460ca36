"""When two patient ids are one person's. Import, the split, screening and erasure all ask here.

`Patient.key` and the digests of erased ids are stored, so a change to `patient_key` needs a
migration.
"""

import re
import unicodedata
from functools import lru_cache

from imaging.tags import Demographics

_PLACEHOLDER = re.compile(
    r"""
    0{2,} | 9{6,} | x{3,}
    | (?:no|unknown|missing|default|dummy|test|new|anon|anonymous)? (?:patient|pat)? (?:id)?
    | anon[iy]m(?:e|o|i[sz]ed?|i[sz]ation|isiert|ous)? (?:patient|id)?
    | deid | deidentified | unidentified | redacted | removed | withheld | hidden
    | na | nan | nil | none | null | unk | undefined | unassigned | empty | blank | tbc | tbd
    | not(?:applicable|assigned|available|given|known|provided|recorded|set|specified)
    | noname | nomrn | demo | temp | emergency | unbekannt | inconnu | desconocido
    """,
    re.VERBOSE,
)


@lru_cache(4096)
def is_placeholder(identifier: str) -> bool:
    """Whether it is blank, or what people and anonymisers write where there is no id.

    A single 0 is an id, because data sets number their patients from it.
    """
    letters_and_digits = "".join(filter(str.isalnum, _plain(identifier)))
    return bool(_PLACEHOLDER.fullmatch(letters_and_digits))


@lru_cache(4096)
def patient_key(identifier: str) -> str:
    """What all spellings of an id have in common. It is empty for a placeholder.

    Leading zeros, letter case, spaces and Unicode forms make no difference. Punctuation does, since
    1-23 and 12-3 may be two sites' patients.
    """
    return "" if is_placeholder(identifier) else _plain(identifier).lstrip("0") or "0"


def same_id(first: str, second: str) -> bool:
    """Whether two spellings are one id. A placeholder is nobody's id, so it matches none."""
    return patient_key(first) == patient_key(second) != ""


def are_two_people(first: Demographics, second: Demographics) -> bool:
    """Whether two records with one id are of different people.

    Birth dates decide where both are known, because one hospital's cameras may each spell the
    issuer in their own way.
    """
    if first.birth_date and second.birth_date:
        return first.birth_date != second.birth_date
    issuers = {issuer_key(first.issuer), issuer_key(second.issuer)}
    return len(issuers - {""}) == 2


def issuer_key(issuer: str) -> str:
    return "" if is_placeholder(issuer) else _plain(issuer)


def _plain(text: str) -> str:
    if text.isascii():
        return "".join(text.lower().split())
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return "".join(map(_plain_character, folded))


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cf":  # Cf is invisible, such as a direction mark.
        return ""
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    return str(unicodedata.decimal(character, character))
