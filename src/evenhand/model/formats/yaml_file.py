"""Evenhand's own model file. Every later version must open format 1."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from evenhand.arrays import Floats
from evenhand.errors import LimitError, ModelError, listed, unknown
from evenhand.model.about import About
from evenhand.model.checked import checked
from evenhand.model.fact_finder import FactFinder
from evenhand.model.formats import yaml_text
from evenhand.model.mechanisms import Changed, Linear, Logistic, Table, Threshold
from evenhand.model.node import Mechanism, Nodes, PlacedError, within

if TYPE_CHECKING:
    from evenhand.model.model import Model

FORMAT = 1
MAX_YAML_CHARACTERS = 8_000_000

_KINDS: dict[str, Any] = {
    fields(kind)[0].name: kind for kind in (Table, Logistic, Linear, Threshold, FactFinder)
}
_ABOUT = [field.name for field in fields(About)]


def read_parts(content: Any) -> tuple[dict[str, Any], dict[str, dict[str, Any]], About]:
    """The mechanisms, the structural groups and the description in a parsed file."""
    if not isinstance(content, dict) or "format" not in content:
        raise PlacedError(f"a model file begins with `format: {FORMAT}`, and then has `nodes:`.")
    if content["format"] not in (f"{FORMAT}", f"{FORMAT}.0"):
        found = listed([content["format"]])
        raise PlacedError(f"this Evenhand reads format {FORMAT}, not {found}.", "format")
    _check_keys(content, ["format", "nodes", "structures", *_ABOUT])
    with within("nodes"):
        nodes = _mechanisms(content.get("nodes", ""), _KINDS)
    structures: dict[str, dict[str, Any]] = {}
    for attribute, groups in _entries(content.get("structures", ""), "structures").items():
        structures[attribute] = {}
        for group, changes in _entries(groups, "structures", attribute).items():
            with within("structures", attribute, group):
                structures[attribute][group] = _mechanisms(changes, _KINDS | {"changed": Changed})
    about = checked(About, {key: content[key] for key in _ABOUT if key in content})
    return nodes, structures, about


def _entries(content: Any, *place: str) -> dict[str, Any]:
    """A key with nothing after it has no entries."""
    if content == "" or isinstance(content, dict):
        return dict(content)
    raise PlacedError("expected names, each with a colon and a space after it.", *place)


def _check_keys(given: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in given:
        if key not in known:
            with within(key):
                raise ModelError(unknown("key", key, known))


def _mechanisms(content: Any, kinds: Mapping[str, Any]) -> dict[str, Any]:
    mechanisms = {}
    for name, entry in _entries(content).items():
        with within(name):
            mechanisms[name] = _mechanism(_entries(entry), kinds)
    return mechanisms


def _mechanism(entry: dict[str, Any], kinds: Mapping[str, Any]) -> Any:
    named = [kind for key, kind in kinds.items() if key in entry]
    if len(named) != 1:
        _check_keys(entry, [field.name for kind in kinds.values() for field in fields(kind)])
        raise ModelError(f"a node needs exactly one of {listed(kinds)}.")
    _check_keys(entry, [field.name for field in fields(named[0])])
    for field in fields(named[0]):
        if field.default is MISSING and field.name not in entry:
            raise ModelError(f"`{field.name}` is required.")
    return named[0](**entry)


def write_yaml(model: "Model") -> str:
    def written(mechanisms: Mapping[str, Mechanism | Changed]) -> dict[str, Any]:
        return {name: _written(name, each, model.nodes) for name, each in mechanisms.items()}

    content = {"format": FORMAT, **_plain(model.about), "nodes": written(model.mechanisms)}
    if model.structures:
        content["structures"] = {
            attribute: {group: written(changes) for group, changes in groups.items()}
            for attribute, groups in model.structures.items()
        }
    text = yaml_text.dump(content)
    if len(text) > MAX_YAML_CHARACTERS:
        raise LimitError("This model is too large for a YAML file. Save it as .bif.")
    yaml_text.check_limits(text)
    return text


def _written(name: str, mechanism: Mechanism | Changed, nodes: Nodes) -> Any:
    if isinstance(mechanism, Logistic | Linear | Threshold | FactFinder | Changed):
        return _plain(mechanism)
    node = mechanism.bind(nodes)
    if node.table is None:
        raise ModelError(
            f"{name!r} is Python code that reads numbers, and a model file holds no code. "
            "Save the rest of the model, and add that node in Python."
        )
    parents = {"parents": list(node.parents)} if node.parents else {}
    table = _nested(node.table, [nodes[parent].states for parent in node.parents])
    return {**parents, "states": list(node.states), "table": table}


def _nested(table: Floats, axes: Sequence[Sequence[str]]) -> Any:
    if not axes:
        return [float(f"{probability:.15g}") for probability in table]
    return {state: _nested(rows, axes[1:]) for state, rows in zip(axes[0], table, strict=True)}


def _plain(value: Any) -> Any:
    """Dataclasses as mappings, without the fields that are as by default."""
    if is_dataclass(value):
        given = ((field, getattr(value, field.name)) for field in fields(value))
        return {
            field.name: _plain(item)
            for field, item in given
            if item
            != (field.default_factory() if callable(field.default_factory) else field.default)
        }
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
