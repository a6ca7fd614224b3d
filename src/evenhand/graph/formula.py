"""Formulas in the probabilities that a table shows, kept simple as they are built.

A product is a tuple of terms. A variable that a sum binds hides one of the same name outside it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from evenhand.graph.graph import written
from evenhand.graph.paths import reached


@dataclass(frozen=True)
class Factor:
    """P(head | given), as it is seen."""

    head: str
    given: tuple[str, ...] = ()

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset((self.head, *self.given))


@dataclass(frozen=True)
class Sum:
    over: tuple[str, ...]
    terms: "Product"

    @cached_property
    def free(self) -> frozenset[str]:
        return free_in(self.terms).difference(self.over)


@dataclass(frozen=True)
class Normalised:
    """A product divided by its sum over `head`, which makes it a distribution of `head`."""

    head: str
    terms: "Product"

    @cached_property
    def free(self) -> frozenset[str]:
        return free_in(self.terms)


Term = Factor | Sum | Normalised
Product = tuple[Term, ...]


@dataclass(frozen=True)
class Formula:
    """P(targets | do) as a product of terms."""

    targets: tuple[str, ...]
    do: tuple[str, ...]
    """Those of the interventions that can change the targets."""
    terms: Product

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factors_in(self.terms)))

    @property
    def variables(self) -> tuple[str, ...]:
        """The nodes that need a column."""
        return tuple(sorted(free_in(self.factors)))

    def __str__(self) -> str:
        names = {node: written(node) for node in (*self.targets, *self.do)}
        return _text(self.terms, names)


def free_in(terms: Product) -> frozenset[str]:
    return frozenset().union(*(term.free for term in terms))


def factors_in(terms: Product) -> Iterator[Factor]:
    for term in terms:
        yield from [term] if isinstance(term, Factor) else factors_in(term.terms)


def summed(over: Collection[str], terms: Product) -> Product:
    """The sum of a product over some of its variables."""
    left, kept = set(over), list(terms)
    while place := _lone_variable(left, kept):
        variable, index = place
        left.remove(variable)
        term = kept[index]
        # A distribution sums to 1.
        inner = summed([variable, *term.over], term.terms) if isinstance(term, Sum) else ()
        kept[index : index + 1] = inner
    outside = tuple(term for term in kept if not term.free & left)
    return outside + tuple(
        Sum(tuple(sorted(part)), tuple(term for term in kept if term.free & part))
        for part in _components(left, kept)
    )


def normalised(head: str, terms: Product) -> Term:
    """The distribution of `head` that is proportional to a product."""
    first, *others = (term for term in terms if head in term.free)
    if not others and not isinstance(first, Sum) and first.head == head:
        return first
    return Normalised(head, (first, *others))


def _lone_variable(variables: set[str], terms: list[Term]) -> tuple[str, int] | None:
    """A variable that can be summed within one term, and that term's place."""
    uses = Counter(variable for term in terms for variable in term.free & variables)
    for index, term in enumerate(terms):
        for variable in sorted(term.free) if isinstance(term, Sum) else [term.head]:
            if uses[variable] == 1:
                return variable, index
    return None


def _components(variables: set[str], terms: list[Term]) -> Iterator[set[str]]:
    """The sets of variables that shared terms connect, which must be summed together."""
    scopes = [term.free & variables for term in terms]
    seen: set[str] = set()
    for scope in scopes:
        if scope - seen:
            component = reached(scope, lambda node: chain(*(it for it in scopes if node in it)))
            seen |= component
            yield component


def _text(terms: Product, names: Mapping[str, str]) -> str:
    if len(terms) == 1 and isinstance(terms[0], Sum):
        inner = {
            node: names[node] + "'" if node in names else written(node) for node in terms[0].over
        }
        body = _text(terms[0].terms, {**names, **inner})
        return f"sum[{', '.join(inner.values())}] {body}"
    return " ".join(_term_text(term, names) for term in terms) or "1"


def _term_text(term: Term, names: Mapping[str, str]) -> str:
    if isinstance(term, Sum):
        return f"({_text((term,), names)})"
    if isinstance(term, Normalised):
        total = summed([term.head], term.terms)
        return f"({_text(term.terms, names)}) / ({_text(total, names)})"
    given = " | " + ", ".join(names[node] for node in term.given) if term.given else ""
    return f"P({names[term.head]}{given})"
