"""Causal models: files, exact inference, simulation and counterfactuals.

Every audit asks `is_model_source`, so the rest is imported only when it is first used.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from evenhand.errors import FileError, listed
from evenhand.files import as_path

if TYPE_CHECKING:
    from evenhand.model.about import About, DefaultQuestion
    from evenhand.model.black_boxes import Classifier, Function
    from evenhand.model.fact_finder import FactFinder
    from evenhand.model.loading import load_model
    from evenhand.model.mechanisms import Changed, Linear, Logistic, Table, Threshold
    from evenhand.model.model import Model

__all__ = [
    "SUFFIXES",
    "About",
    "Changed",
    "Classifier",
    "DefaultQuestion",
    "FactFinder",
    "Function",
    "Linear",
    "Logistic",
    "Model",
    "Table",
    "Threshold",
    "is_model_source",
    "load_model",
]

YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (*YAML_SUFFIXES, ".bif", ".xdsl", ".net", ".xmlbif", ".bifxml")

_HOMES = {
    "about": ("About", "DefaultQuestion"),
    "black_boxes": ("Classifier", "Function"),
    "fact_finder": ("FactFinder",),
    "mechanisms": ("Changed", "Linear", "Logistic", "Table", "Threshold"),
    "model": ("Model",),
    "loading": ("load_model",),
}


def model_suffix(path: str | os.PathLike[str]) -> str | None:
    """Which of `SUFFIXES` a file's name ends in, gzipped or not."""
    name = str(path).lower().removesuffix(".gz")
    return next((suffix for suffix in SUFFIXES if name.endswith(suffix)), None)


def required_suffix(path: object) -> str:
    """The same, for a name that has to be that of a model file."""
    if (suffix := model_suffix(as_path(path))) is None:
        raise FileError(
            f"The name of a model file ends in {listed(SUFFIXES)}: {path!s:.200} does not."
        )
    return suffix


def is_model_source(source: object) -> bool:
    """Whether this is a model or the path of a model file."""
    if isinstance(source, str | os.PathLike):
        return model_suffix(source) is not None
    home = sys.modules.get(f"{__name__}.model")
    return home is not None and isinstance(source, home.Model)


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
