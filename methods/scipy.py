"""SciPy's modules, each imported at first use, for code that a bundle's model also imports.

Fitting needs SciPy. Screening must not, since the light install has no room for it.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):  # Tools look for such names in every module.
        raise AttributeError(name)
    return import_module(f"scipy.{name}")
