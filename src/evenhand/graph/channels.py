"""When the edge g-formula is a chain of regressions (Shpitser and Tchetgen Tchetgen 2016).

Each arrow out of the group gets a copy of the group to itself. The chain holds if every link is,
given those before it, independent of the other copies and of the natural group and outcome.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from evenhand.graph.adjustment import Adjustment, Stage
from evenhand.graph.facts import channels_of
from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import Dag, ancestry, offspring, separated
from evenhand.graph.plan import Plan

_COPY = "\0the group as seen by "


@dataclass(frozen=True)
class Link:
    """Nodes that respond together to the first `stages` interventions, and to one channel."""

    nodes: tuple[str, ...]
    stages: int
    channel: str | None


@dataclass(frozen=True)
class Chain:
    adjustment: Adjustment
    """Its first stage holds the covariates that come before every link."""
    links: tuple[Link, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        """The last link is summed out with the decision, and needs no columns."""
        nodes = (node for link in self.links[:-1] for node in link.nodes)
        return (*self.adjustment.stages[0].covariates, *nodes)


@dataclass(frozen=True)
class Channels:
    reaching: dict[str, bool]
    """Each channel, and whether it reaches the decision past the outcome."""
    chain: Chain | None
    """None where the channels are not identified."""


def find_channels(plan: Plan, together: Collection[str] = ()) -> Channels:
    """Evidence without a column joins the direct channel. The nodes `together` form one channel."""
    graph, question = plan.graph.projected(plan.graph.measured - plan.available), plan.question
    reaching = channels_of(graph, question)
    name = {head: ", ".join(together) if head in together else head for head in reaching}
    active = {head: name[head] for head in reaching if reaching[head]}
    chain = None
    if isinstance(plan.route, Adjustment) and active:
        causes = ancestry(graph.cut(into=plan.facts.acting), [question.decision]) & graph.measured
        chains = (_chain(graph, plan.route, active, nodes) for nodes in (set(active), causes))
        chain = next((chain for chain in chains if _holds(graph, question, chain)), None)
    return Channels({name[head]: reaching[head] for head in reaching}, chain)


def _chain(graph: Graph, route: Adjustment, channels: dict[str, str], nodes: set[str]) -> Chain:
    causes = [stage.cause for stage in route.stages]
    affected = [offspring(graph.dag, [cause]) for cause in causes]
    layers: list[list[str]] = [[] for _ in range(len(causes) + 1)]
    late = {node for stage in route.stages[1:] for node in stage.covariates}
    # Nodes that share a channel stay side by side where they can, and so make one link.
    pooled = {node for node, channel in channels.items() if channel != node}
    for node in graph.dag.topological_order(key=pooled.__contains__):
        if node in nodes.union(route.variables) - {*causes, route.target}:
            after = [place + 1 for place, reached in enumerate(affected) if node in reached]
            layers[max(after, default=int(node in late))].append(node)
    links: list[Link] = []
    for stages, layer in enumerate([*layers[1:-1], [*layers[-1], route.target]], start=1):
        for node in layer:
            channel = channels.get(node, links[-1].channel if links else None)
            if links and links[-1].stages == stages and links[-1].channel in (channel, None):
                links[-1] = Link((*links[-1].nodes, node), stages, channel)
            else:
                links.append(Link((node,), stages, channel))
    adjusted = tuple(
        Stage(cause, tuple(layer)) for cause, layer in zip(causes, layers, strict=False)
    )
    return Chain(replace(route, stages=adjusted), tuple(links))


def _holds(graph: Graph, question: Question, chain: Chain) -> bool:
    causes = [stage.cause for stage in chain.adjustment.stages]
    heads = set(graph.dag.children[question.group])
    cut, copies = graph.cut(out_of=causes), {_COPY + head: head for head in heads}
    split = Dag([*cut.nodes, *copies], [*cut.edges, *copies.items()])
    history = list(chain.adjustment.stages[0].covariates)
    if not separated(graph.dag, history, graph.selected):
        return False
    for link in chain.links:
        nodes = [question.decision] if link is chain.links[-1] else link.nodes
        others = [_COPY + head for head in heads - set(link.nodes)]
        if not separated(split, nodes, [*causes[: link.stages], *others], history):
            return False
        if not separated(graph.dag, nodes, graph.selected, [*history, *causes[: link.stages]]):
            return False
        history += link.nodes
    return True
