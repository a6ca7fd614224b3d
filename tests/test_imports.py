"""No module imports, however indirectly or late, one that imports it."""

import ast
from pathlib import Path

import networkx as nx

import evenhand

SOURCE = Path(evenhand.__file__).parent


def module_of(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


def imports_run(node):
    """The `from` imports under a node, but for those that only annotations need."""
    if isinstance(node, ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_run(child)


def test_there_is_no_import_cycle():
    paths = {module_of(path): path for path in SOURCE.rglob("*.py")}
    imports = nx.DiGraph()
    for module, path in paths.items():
        for node in imports_run(ast.parse(path.read_text("utf-8"))):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                imports.add_edge(module, whole if whole in paths else node.module)
    cycles = [sorted(part) for part in nx.strongly_connected_components(imports) if len(part) > 1]
    assert cycles == []
