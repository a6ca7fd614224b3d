"""Random models, and their probabilities by plain enumeration."""

import itertools
import math

import numpy as np

import evenhand as eh
from evenhand.model import Model, Table


def audit(model, group="a", outcome="y", decision="c", **options):
    return eh.audit(model, group=group, outcome=outcome, decision=decision, **options)


def risks(findings, error="false_positive", field="estimate"):
    return [getattr(risk, field) for risk in findings.risks if risk.error == error]


def random_model(seed, extra=("u", "v", "w"), density=0.6):
    """Binary y and c, others of two or three states. `nodes` is in causal order, with c last."""
    random = np.random.default_rng(seed)
    names = [*random.permutation(["a", "y", *extra]).tolist(), "c"]
    sizes = {name: 2 if name in "yc" else int(random.integers(2, 4)) for name in names}
    nodes = {}
    for place, name in enumerate(names):
        parents = [p for p in random.permutation(names[:place]) if random.random() < density]
        table = random.dirichlet(np.ones(sizes[name]), [sizes[p] for p in parents])
        nodes[name] = Table(table, parents=list(map(str, parents)), states=range(sizes[name]))
    return Model(nodes)


def people(model, do=None, shown=None):
    """Every assignment with its probability. `shown` replaces what a node sees of its parents."""
    do, shown = do or {}, shown or {}
    choices = [[do[n]] if n in do else range(len(s)) for n, s in model.states.items()]
    for states in itertools.product(*choices):
        person, chance = dict(zip(model.nodes, states, strict=True)), 1.0
        for name, node in model.nodes.items():
            if name not in do:
                sees = person | shown.get(name, {})
                chance *= node.table[(*(sees[p] for p in node.parents), person[name])]
        yield person, chance


def chance(model, event, given=None, do=None, shown=None):
    fitting = [(p, w) for p, w in people(model, do, shown) if (given or {}).items() <= p.items()]
    return sum(w for p, w in fitting if event.items() <= p.items()) / sum(w for _, w in fitting)


def shapley(model, heads, group, reference, y):
    """Each head's mean contribution over all orders."""

    def risk(members):
        shown = {head: {"a": group} for head in members}
        return chance(model, {"c": 1}, do={"a": reference, "y": y}, shown=shown)

    subsets = (c for size in range(len(heads) + 1) for c in itertools.combinations(heads, size))
    value = {frozenset(members): risk(members) for members in subsets}
    shares = dict.fromkeys(heads, 0.0)
    for order in itertools.permutations(heads):
        for place, head in enumerate(order):
            step = value[frozenset(order[: place + 1])] - value[frozenset(order[:place])]
            shares[head] += step / math.factorial(len(heads))
    return shares


def lives(model, settings):
    """One person in several worlds, with the probability of their draws."""
    found = [([{} for _ in settings], 1.0)]
    for name in model.graph.order:
        node, grown = model.nodes[name], []
        for worlds, weight in found:
            rows = [np.cumsum(node.table[tuple(w[p] for p in node.parents)]) for w in worlds]
            cuts = sorted({0.0, 1.0, *(end for row in rows for end in row[:-1])})
            for low, high in itertools.pairwise(cuts):
                states = [int((row[:-1] <= (low + high) / 2).sum()) for row in rows]
                moved = zip(worlds, settings, states, strict=True)
                after = [world | {name: do.get(name, state)} for world, do, state in moved]
                grown.append((after, weight * (high - low)))
        found = grown
    return found


def flip(model, one, other, known=None):
    fitting = [
        (w, p) for w, p in lives(model, [{}, one, other]) if (known or {}).items() <= w[0].items()
    ]
    return sum(p for w, p in fitting if w[1]["c"] != w[2]["c"]) / sum(p for _, p in fitting)
