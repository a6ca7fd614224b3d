"""Audit, explain and repair decision systems under causal equal protection.

Each name is imported when it is first used, so that `import evenhand` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evenhand.errors import EvenhandError as EvenhandError

if TYPE_CHECKING:
    from evenhand.api.alternatives import Alternatives as Alternatives
    from evenhand.api.alternatives import alternatives as alternatives
    from evenhand.api.auditing import audit as audit
    from evenhand.api.check import check as check
    from evenhand.api.complaint import complaint as complaint
    from evenhand.api.examples import example as example
    from evenhand.api.policy import Policy as Policy
    from evenhand.api.policy import load_policy as load_policy
    from evenhand.api.repairing import repair as repair
    from evenhand.api.result import Audit as Audit
    from evenhand.api.result import load_audit as load_audit
    from evenhand.graph.graph import Graph as Graph
    from evenhand.graph.reading import read_graph as read_graph
    from evenhand.model.loading import load_model as load_model
    from evenhand.model.model import Model as Model

__version__ = "0.2.0"

_HOMES = {
    "Alternatives": "api.alternatives",
    "Audit": "api.result",
    "Graph": "graph.graph",
    "Model": "model.model",
    "Policy": "api.policy",
    "alternatives": "api.alternatives",
    "audit": "api.auditing",
    "check": "api.check",
    "complaint": "api.complaint",
    "example": "api.examples",
    "load_audit": "api.result",
    "load_model": "model.loading",
    "load_policy": "api.policy",
    "read_graph": "graph.reading",
    "repair": "api.repairing",
}

if not TYPE_CHECKING:
    __all__ = ["EvenhandError", *_HOMES]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
        return getattr(import_module(f"evenhand.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
