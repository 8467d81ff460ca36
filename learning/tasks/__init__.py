"""Each task imports its work as it runs, so that only workers load torch or FAISS."""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
