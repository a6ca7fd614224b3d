"""One grammar for arrow text, dagitty's `dag { }` and DOT, which differ only in their first word.

Graphviz's own reader is not used: it prints its errors, and splits a name such as `2nd` in two.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, product
from typing import cast

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from evenhand.errors import GraphError, LimitError, listed, unknown
from evenhand.graph.graph import MAX_ARROWS, MAX_NODES, Graph
from evenhand.graph.sketch import (
    DOUBTFUL,
    LATENT,
    SELECTED,
    UNDIRECTED,
    AttributedGraph,
    Attributes,
)

MAX_NESTING = 20

_GRAMMAR = r"""
start: HEADER _OPEN body _CLOSE _SEMICOLON? | body
body: (_statement | _SEMICOLON)*
group: _SUBGRAPH? _OPEN (_statement | _SEMICOLON | COMMA)* _CLOSE
_statement: chain | setting
chain: _end (LINK _end)* marks
_end: (BARE | QUOTED) PORT? | group
marks: (_MARKS (mark | setting | _SEMICOLON | COMMA)* _END_MARKS)*
mark: BARE | QUOTED
setting: (BARE | QUOTED) _EQUALS VALUE

HEADER.2: /(strict\s+)?(dag|digraph|graph|pdag|mag|pag)(\s+([\w.]+|"[^"\n]*"))?\s*(?=\{)/i
_SUBGRAPH.2: /subgraph(\s+([\w.]+|"[^"\n]*"))?\s*(?=\{)/i
LINK: /<-+>?|-+>|--+|[→←↔]/
BARE: /LETTER+([-\/]LETTER+)*/
QUOTED: /"([^"\\\n]|\\.)*"|'[^'\n]*'|`[^`\n]*`|\u201c[^\u201d\n]*\u201d|\u2018[^\u2019\n]*\u2019/
VALUE: /"([^"\\]|\\.)*"|<([^<>]|<[^<>]*>)*>|[^\s,;\[\]{}"<>]+/s
PORT: /(:(\w+|"[^"\n]*")){1,2}/
_OPEN: "{"
_CLOSE: "}"
_MARKS: "["
_END_MARKS: "]"
_SEMICOLON: ";"
_EQUALS: "="
COMMA: ","
%ignore /[\s\u200b\ufeff]+|(#|\/\/)[^\n]*|\/\*.*?\*\//s
""".replace("LETTER", r"[\w.\u00c0-\u1fff\u200c\u200d\u3001-\ud7ff]")

_NODE_MARKS = (*LATENT, *SELECTED, "exposure", "outcome", "adjusted", "source", "target", *"eoa")
_HINTS = {
    ",": "Separate statements with ; or a new line, and list several nodes as { a b }.",
    '"': "A quoted name must end on its line.",
}
_HINT = 'Write arrows as a -> b, and put a name with unusual characters in quotes: "age (years)".'

Node = Tree[Token]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(text: str) -> Graph:
    try:
        *header, body = _parser().parse(text).children
    except UnexpectedCharacters as error:
        raise _unexpected(error.char, error.line, error.column) from None
    except UnexpectedToken as error:
        if (token := error.token).type != "$END":
            raise _unexpected(str(token), error.line, error.column) from None
        raise _at(token, "the graph ends too soon. A name, a ] or a } is missing.") from None
    kind = str(header[0]).lower().removeprefix("strict").split()[0] if header else None
    if kind not in (None, "dag", "digraph"):
        raise _at(
            cast(Token, header[0]),
            f"a `{kind}` has undirected edges; begin with `dag` or `digraph`. {UNDIRECTED}",
        )
    if kind is None and (settings := _parts(cast(Node, body), "setting")):
        raise _at(cast(Token, settings[0].children[0]), f"did not expect = after this. {_HINT}")
    _check_spaces(cast(Node, body), text, headed=kind is not None)
    reader = _Reader(is_dot=kind == "digraph")
    reader.block(cast(Node, body), {"node": {}, "edge": {}}, depth=0)
    # Programs that write DOT often number the nodes and put the column in the label.
    labels = {
        node: str(attributes["label"])
        for node, attributes in reader.parsed.nodes.items()
        if node.isdigit() and attributes.get("label", r"\N") != r"\N"
    }
    return reader.parsed.graph(labels)


@dataclass
class _Reader:
    is_dot: bool
    parsed: AttributedGraph = field(default_factory=AttributedGraph)

    def block(self, block: Node, outer: dict[str, Attributes], depth: int) -> list[str]:
        """Add a block's nodes and edges, and return the nodes that it names."""
        if depth > MAX_NESTING:
            raise LimitError(f"A graph's braces may be nested {MAX_NESTING} deep.")
        defaults, named = dict(outer), []
        for chain in _parts(block, "chain"):
            *steps, marks = filter(self._is_no_port, chain.children)
            first = steps[0]
            word = first.lower() if isinstance(first, Token) and len(steps) == 1 else None
            attributes = _attributes(cast(Node, marks), on_edge=len(steps) > 1 or word == "edge")
            if self.is_dot and word in ("node", "edge", "graph"):
                defaults[word] = {**defaults.get(word, {}), **attributes}
                continue
            ends = [self._end(end, defaults, depth) for end in steps[::2]]
            for link, (tails, heads) in zip(steps[1::2], pairwise(ends), strict=True):
                self._join(cast(Token, link), tails, heads, {**defaults["edge"], **attributes})
            for node in ends[0] if len(ends) == 1 else ():
                self.parsed.nodes[node] |= attributes
            named += [node for end in ends for node in end]
        return list(dict.fromkeys(named))

    def _is_no_port(self, part: Node | Token) -> bool:
        """DOT's `a:n` is the node `a`, met on its north side. Elsewhere it may be one name."""
        is_port = isinstance(part, Token) and part.type == "PORT"
        if is_port and not self.is_dot:
            raise _at(cast(Token, part), f"did not expect {listed([str(part)])}. {_HINT}")
        return not is_port

    def _end(self, end: Node | Token, defaults: dict[str, Attributes], depth: int) -> list[str]:
        if isinstance(end, Tree):
            return self.block(end, defaults, depth + 1)
        name = _unquoted(end).strip()
        self.parsed.nodes.setdefault(name, dict(defaults["node"]))
        return [name]

    def _join(self, link: Token, tails: list[str], heads: list[str], marks: Attributes) -> None:
        backward, forward = link[0] in "<←↔", link[-1] in ">→↔"
        if not (tails and heads):
            raise _at(link, "one side of this arrow is empty. Name a node there.")
        if not (backward or forward):
            raise _at(link, f"{link[:9]} is an undirected edge. {UNDIRECTED}")
        if len(self.parsed.edges) + len(tails) * len(heads) > MAX_ARROWS:
            raise LimitError(f"A graph may have {MAX_NODES:,} nodes and {MAX_ARROWS:,} arrows.")
        if backward:
            marks = {**marks, "dir": "both" if forward else "back"}
        self.parsed.edges += [(tail, head, marks) for tail, head in product(tails, heads)]


def _attributes(marks: Node, on_edge: bool) -> dict[str, object]:
    """A mistyped mark is refused. Any other setting is about layout, and does no harm."""
    attributes: dict[str, object] = {}
    own, foreign = (DOUBTFUL, _NODE_MARKS) if on_edge else (_NODE_MARKS, DOUBTFUL)
    for part in _parts(marks, "mark", "setting"):
        token, *value = cast(list[Token], part.children)
        key = _unquoted(token).lower()
        if key in foreign and (not value or key in ("latent", "selected", "doubtful")):
            example = f"b [{key}]" if on_edge else f"a -> b [{key}]"
            raise _at(token, f"this mark needs a statement of its own, such as: {example}")
        if not value and key not in own:
            raise _at(token, unknown("mark", key, [mark for mark in own if len(mark) > 1]))
        attributes[key] = _unquoted(value[0]) if value else True
    return attributes


def _check_spaces(body: Node, text: str, headed: bool) -> None:
    """Refuse two words side by side that may be one name.

    Braces list nodes with spaces, unless they use commas. dagitty and DOT also let a space end a
    statement, which is believed where one of the two words stands alone elsewhere.
    """
    alone = Counter(
        end for tree in body.iter_subtrees() if tree.data == "chain" for end in _words(tree)
    )
    joined = list(_side_by_side(body, text))
    alone.subtract(word for pair in joined for word in pair)
    unclear = [
        (first, second)
        for first, second in joined
        if not (headed and (first == second or max(alone[first], alone[second]) > 0))
    ]
    for group in body.find_data("group"):
        if any(isinstance(child, Token) for child in group.children):
            unclear += _side_by_side(group, text)
    if unclear:
        first, second = unclear[0]
        raise _at(
            first,
            f"is {listed([f'{first} {second}'])} one node or two? Put a name with a space in "
            "quotes, or put ; between two statements.",
        )


def _side_by_side(block: Node, text: str) -> Iterator[tuple[Token, Token]]:
    """The unquoted words that end one statement and begin the next, with only spaces between."""
    for before, after in pairwise(_parts(block, "chain")):
        for last, first in zip(_words(before)[-1:], _words(after), strict=False):
            if last.line == first.line and text[last.end_pos : first.start_pos].isspace():
                yield last, first


def _words(chain: Node) -> list[Token]:
    return [end for end in chain.children if isinstance(end, Token) and end.type == "BARE"]


def _parts(tree: Node, *kinds: str) -> list[Node]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data in kinds]


def _unquoted(token: Token) -> str:
    if token[0] == '"':
        return re.sub(r'\\(["\\n])', lambda it: it[1].replace("n", "\n"), token[1:-1])
    return token[1:-1] if token.type == "QUOTED" else str(token)


def _unexpected(found: str, line: int, column: int) -> GraphError:
    hint = UNDIRECTED if found in "-@" else _HINTS.get(found, _HINT)
    return GraphError(
        f"In the graph, line {line}, column {column}: did not expect {listed([found])}. {hint}"
    )


def _at(token: Token, problem: str) -> GraphError:
    return GraphError(f"In the graph, line {token.line}, column {token.column}: {problem}")
