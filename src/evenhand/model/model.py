"""A causal model: a mechanism for each node."""

import html
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evenhand.arrays import Floats
from evenhand.errors import GraphError, LimitError, ModelError, OptionError, listed, unknown
from evenhand.files import PathLike
from evenhand.graph.graph import Graph
from evenhand.model.about import About
from evenhand.model.elimination import IntractableError
from evenhand.model.exact import exact_joint
from evenhand.model.node import Mechanism, Node, check_labels, check_model_size, states_of, within
from evenhand.model.probabilities import simulated_joint
from evenhand.model.simulation import Simulation, batches
from evenhand.model.worlds import ACTUAL

if TYPE_CHECKING:
    import polars as pl

    from evenhand.model.structure import Structures

MAX_SIMULATED_CELLS = 500_000_000


class Model:
    """Nodes and their mechanisms, in any order. `structures` adds groups that are not nodes.

    Model({"guilty": Table(0.3), "seen": Table({"no": 0.1, "yes": 0.8}, parents="guilty")})
    """

    def __init__(
        self,
        nodes: Mapping[str, Mechanism],
        *,
        structures: "Structures | None" = None,
        about: About | None = None,
        path: PathLike | None = None,
    ) -> None:
        if not (isinstance(nodes, Mapping) and nodes):
            raise ModelError("A model needs at least one node: a name with its mechanism.")
        self.mechanisms = mechanisms = dict(nodes)
        """The mechanisms as they were given."""
        self.structures = dict(structures or {})
        self.about = about or About()
        self.path = None if path is None else Path(path)
        """The file that it was read from."""
        _check_mechanisms(mechanisms)
        if structures:
            from evenhand.model.structure import switched

            mechanisms = switched(mechanisms, structures)
        check_labels(list(mechanisms), "node")
        self._switched = mechanisms
        self.nodes: Mapping[str, Node] = _bound(mechanisms)

    @cached_property
    def graph(self) -> Graph:
        """An arrow into each node from each of its parents."""
        arrows = ((parent, name) for name, node in self.nodes.items() for parent in node.parents)
        return Graph(tuple(self.nodes), tuple(arrows))

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """Each node's states, in the order of its axis in a query. A number has none."""
        return {name: node.states for name, node in self.nodes.items()}

    def sole_mechanism(self, name: str) -> Mechanism | None:
        """A node's mechanism as it was given, unless a structural group changes it."""
        changes = (change for groups in self.structures.values() for change in groups.values())
        return None if any(name in change for change in changes) else self.mechanisms.get(name)

    def nodes_given(self, given: Sequence[str]) -> Mapping[str, Node]:
        """The nodes, where some conditions are known to hold for everyone."""
        if not given:
            return self.nodes
        from evenhand.model.given import constrained

        changes = (change for groups in self.structures.values() for change in groups.values())
        return constrained(self.nodes, self._switched, [self.mechanisms, *changes], given)

    def query(
        self,
        target: str,
        do: Sequence[str] = (),
        *,
        given: Sequence[str] = (),
        draws: int | None = None,
        seed: int = 0,
    ) -> Floats:
        """P(target | do, given), with an axis for each node of `do` and then the target's.

        `given` is a condition such as "constraint != NA", or several. They hold for everyone, after
        the intervention too, and fact-finders know it. A setting that rules them out gives NaN.

        It is exact, or refused. With `draws` it is simulated, and then no standard error exceeds
        0.5 / sqrt(draws).
        """
        if isinstance(do, Mapping):
            raise OptionError("`do` lists nodes, not states: the result has an axis for each node.")
        do = [do] if isinstance(do, str) else list(do)
        for name in (*do, target):
            states_of(self.nodes, name)
        if len({*do, target}) <= len(do):
            raise OptionError(f"A query names each node once, not {listed([*do, target])}.")
        nodes = self.nodes_given([given] if isinstance(given, str) else given)
        if draws is not None:
            return simulated_joint(nodes, [target], do, Simulation(draws, seed))
        try:
            return exact_joint(nodes, [target], do)
        except IntractableError as error:
            raise LimitError(f"{error} To simulate it, pass draws=200_000.") from None

    def simulate(self, rows: int, seed: int = 0) -> "pl.DataFrame":
        """Simulated people, with a column for each node."""
        import polars as pl

        from evenhand.model.frames import as_frame

        simulation = Simulation(rows, seed)
        if rows * len(self.nodes) > MAX_SIMULATED_CELLS:
            most = MAX_SIMULATED_CELLS // len(self.nodes)
            raise LimitError(f"At most {most:,} rows can be drawn from this model at once.")
        return pl.concat(
            as_frame(self.nodes, {name: batch.values[ACTUAL, name] for name in self.nodes})
            for batch in batches(self.nodes, [(ACTUAL, name) for name in self.nodes], simulation)
        )

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Write the format that the name asks for, but never over the model's file or `inputs`."""
        from evenhand.model.saving import save_model

        save_model(self, path, [*inputs, *filter(None, [self.path])])

    def __repr__(self) -> str:
        return f"<Model of {len(self.nodes):,} nodes: {listed(self.nodes)}>"

    def _repr_html_(self) -> str:
        def cells(tag: str, *texts: str | None) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts if text)

        rows = "".join(
            "<tr>"
            + cells("td", name, ", ".join(node.states) or "a number")
            + cells("td", ", ".join(node.parents) or "none")
            + "</tr>"
            for name, node in self.nodes.items()
        )
        return (
            cells("h4", self.about.title)
            + cells("p", *(self.about.story or "").split("\n\n"))
            + self.graph._repr_svg_()
            + f"<table><tr>{cells('th', 'Node', 'States', 'Parents')}</tr>{rows}</table>"
        )


def _check_mechanisms(mechanisms: Mapping[str, object]) -> None:
    for name, mechanism in mechanisms.items():
        if not isinstance(mechanism, Node | Mechanism):
            raise ModelError(
                f"{listed([name])} needs a mechanism, such as Table, Logistic or Function, "
                f"not {type(mechanism).__name__}."
            )


def _bound(mechanisms: Mapping[str, Mechanism]) -> dict[str, Node]:
    """Settle the nodes, causes first, and return them in the order given."""
    needs = []
    for name, mechanism in mechanisms.items():
        with within("nodes", name):
            for cause in mechanism.reads(mechanisms):
                if cause not in mechanisms:
                    raise ModelError(unknown("node", cause, mechanisms))
                needs.append((cause, name))
    try:
        order = Graph(tuple(mechanisms), tuple(needs)).order
    except GraphError as error:
        raise ModelError(str(error)) from None
    nodes: dict[str, Node] = {}
    cells = 0
    for name in order:
        with within("nodes", name):
            nodes[name] = node = mechanisms[name].bind(nodes)
        cells += 0 if node.table is None else node.table.size
        check_model_size(cells)
    return {name: nodes[name] for name in mechanisms}
