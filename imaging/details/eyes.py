"""The codes that clinics write for each eye, in sheets and in file names."""

EYES = ("right", "left")

_BY_LANGUAGE = {
    # The right eye's codes, and then the left eye's.
    "English": ("right, r, od, re, right eye", "left, l, os, le, left eye"),
    "English, in short": ("rt", "lt"),
    "Latin": ("dexter, oculus dexter", "sinister, oculus sinister"),
    "Spanish": (
        "d, der, dcho, derecho, derecha, ojo derecho",
        "i, oi, izq, izdo, izquierdo, izquierda, ojo izquierdo",
    ),
    "Portuguese": (
        "dir, direito, direita, olho direito",
        "e, oe, esq, esquerdo, esquerda, olho esquerdo",
    ),
    "French": ("droit, droite, œil droit, oeil droit", "g, og, gauche, œil gauche, oeil gauche"),
    "Italian": ("dx, destro, destra, occhio destro", "sx, sn, sinistro, sinistra, occhio sinistro"),
    "German": ("ra, rechts, rechtes auge", "la, li, links, linkes auge"),
    "Dutch": ("rechter, rechteroog", "linker, linkeroog"),
    "Scandinavian": ("höger, høyre, højre", "vänster, venstre"),
    "Polish and Czech": ("op, prawe, oko prawe, pravé", "ol, lewe, oko lewe, levé"),
    "Turkish": ("sağ, sag, sağ göz", "sol, sol göz"),
    "Russian": ("правый, правый глаз", "левый, левый глаз"),
    "Arabic": ("يمين, اليمنى, العين اليمنى", "يسار, اليسرى, العين اليسرى"),
    "Hindi": ("दाईं, दायां", "बाईं, बायां"),
    "Indonesian and Malay": ("kanan, mata kanan", "kiri, mata kiri"),
    "Chinese and Japanese": ("右, 右眼, 右目", "左, 左眼, 左目"),
    "Korean": ("우, 우안", "좌, 좌안"),
}
_BOTH = "stands for both eyes"

NEVER_GUESSED = {
    "s": "is left in Latin and Italian, but either eye in Turkish",
    "h": "is right in Swedish, but left in Japanese",
    "k": "is either eye in Indonesian",
    "b": "is left in Hungarian, but both eyes in English",
    **dict.fromkeys(["ou", "ao", "odg", "be", "both"], _BOTH),
}
"""Codes that look like an eye's, each with why it is not read as one."""


def _codes(*languages: str) -> dict[str, str]:
    return {
        code: eye
        for language in languages
        for eye, codes in zip(EYES, _BY_LANGUAGE[language], strict=True)
        for code in codes.split(", ")
    }


EYE_CODES = _codes(*_BY_LANGUAGE)
ENGLISH_EYE_CODES = _codes("English")
