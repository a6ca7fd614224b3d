"""A specification as a YAML file that a person can edit, and run again."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from evenhand.errors import FileError, OptionError
from evenhand.files import PathLike, as_path, expanded, read_text, write_text
from evenhand.graph.graph import Graph
from evenhand.model.formats.yaml_text import dump, parse
from evenhand.model.node import LineError
from evenhand.schema.saving import check_format
from evenhand.spec.audit import OPTIONS, PYTHON_ONLY, AuditSpec

FORMAT = 1
MAX_SPEC_CHARACTERS = 4_000_000

_HEAD = """\
# An Evenhand audit. Run it with: evenhand audit --spec FILE
# The source is found from this file's folder. An empty value means the default.
"""


def save_spec(spec: AuditSpec, path: PathLike) -> None:
    """Write every option, those at their defaults too, so that a later default changes nothing.

    Graphs are written out, so that the plan is whole in the one file.
    """
    if objects := spec.objects():
        raise OptionError(
            f"`{objects[0]}` is a Python object, which a file cannot hold. Leave it out."
        )
    if as_path(path).suffix.lower() not in (".yaml", ".yml"):
        raise OptionError(f"A specification's name ends in .yaml, unlike {path}.")
    folder = Path(path).resolve().parent
    source = Path(os.path.relpath(spec.path.resolve(), folder)).as_posix() if spec.path else ""
    values = {name: getattr(spec, name) for name in OPTIONS if name not in PYTHON_ONLY}
    if not spec.is_model:
        standard = spec.standard()
        values["tolerance"] = standard.tolerance
        values["ratio_tolerance"] = standard.ratio_tolerance or "inf"
    content = {"format": FORMAT, "source": source} | {
        name: "" if value == OPTIONS[name].default == () else _plain(value)
        for name, value in values.items()
    }
    write_text(path, _HEAD + dump(content), [*spec.inputs, *filter(None, [spec.path])])


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, Graph):
        return str(value)
    return str(value).lower() if isinstance(value, bool) else "" if value is None else value


def load_spec(path: PathLike, source: object, overrides: Mapping[str, object]) -> AuditSpec:
    """The saved specification, with any source and options that are given in place of its own."""

    def refusal(cause: object) -> FileError:
        return FileError(f"{path} is not a specification ({cause}). `save_spec` writes one.")

    try:
        saved = parse(read_text(path, MAX_SPEC_CHARACTERS)).content
    except LineError as error:
        raise refusal(f"line {error.line}: {error}") from None
    version = saved.pop("format", "") if isinstance(saved, dict) else ""
    is_number = isinstance(version, str) and version.isdecimal() and len(version) < 9
    check_format({"format": int(version) if is_number else None}, FORMAT, path, refusal)
    options = {name: value for name, value in saved.items() if value != ""}
    folder = Path(path).parent
    if (own := options.pop("source", None)) is not None and source is None:
        source = folder / expanded(str(own))
    if "graph" in options:
        graphs = options["graph"] if isinstance(options["graph"], list) else [options["graph"]]
        files = [(it, os.path.join(folder, str(it))) for it in graphs]  # noqa: PTH118
        options["graph"] = [file if os.path.isfile(file) else it for it, file in files]  # noqa: PTH113
    options |= {name: value for name, value in overrides.items() if value is not None}
    spec = AuditSpec.of(source, options)
    return replace(spec, inputs=(*spec.inputs, Path(path).resolve()))
