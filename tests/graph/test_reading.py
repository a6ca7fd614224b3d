from contextlib import suppress

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.errors import EvenhandError, FileError, GraphError, LimitError
from evenhand.graph.graph import Graph
from evenhand.graph.reading import MAX_GRAPH_CHARACTERS, read_graph
from tests.support.shared import shared

FORK = {("a", "b"), ("a", "c"), ("b", "c")}
GML = """graph [ directed 1 node [ id 0 label "a" ] node [ id 1 label "b" ] node [ id "c" ]
edge [ source 0 target 1 ] edge [ source 0 target "c" ] edge [ source 1 target "c" ] ]"""


@pytest.mark.parametrize(
    "text",
    [
        "a -> b -> c; a -> c",
        "a->b->c\na->c\n",
        "c <- b <- a -> c;;",
        "a → b → c ← a",
        "a -> { b c }; b --> c",
        "{a, b} -> c\r\na -> b",
        "a -> {b -> c}",
        "# why\na -> b // because\n/* and\nso */ 'b' -> \"c\"; \u201ca\u201d -> `c`",
        "dag { a -> b b -> c a -> c }",
        'dag {\nbb="0,0,1,1"\na [exposure,pos="-1,2"]\na -> b [pos="1,1"]\na -> c\nb -> c\n}',
        "strict digraph G { rankdir=LR; node [shape=box]; a -> b -> c; c -> a [dir=back] }",
        'digraph "g"\n{\ngraph [size=-1.5]\nsubgraph s { a [label=<<b>A</b>>] b } -> c; a -> b }',
        "digraph { 0 [label=a]; 1 [label=b]; 2 [label=c]; 0 -> 1 -> 2; 0 -> 2 }",
        'digraph { node []; a:n -> b:p:sw; a:"p 1" -> c; b -> c }',
        GML,
        'Creator "someone"\n' + GML,
    ],
)
def test_every_spelling_gives_the_same_graph_as_text_or_as_a_file(text, tmp_path):
    path = tmp_path / "graph [1].txt"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    for graph in map(read_graph, (text, path, str(path))):
        assert (set(graph.nodes), set(graph.arrows)) == (set("abc"), FORK)
        assert not graph.hidden


def test_marks():
    graph = read_graph(
        "u [Latent]; {v w} [observed=no]; s [selected, latent]; x [latent=false]\n"
        "a -> b [doubtful]; a <-> b; b <-> c [doubtful]; c <-> b"
    )
    assert (graph.latent, graph.selected) == (("u", "v", "w"), ("s",))
    assert graph.hidden == (("b", "a"), ("b", "c"))
    assert graph.doubtful == (("a", "b"), ("b", "c"))


@pytest.mark.parametrize(
    ("marks", "meaning"),
    [
        ("dir=both, arrowtail=none, arrowhead=normal", "a -> b"),
        ("dir=both, arrowtail=vee, arrowhead=none", "b -> a"),
        ("dir=both, arrowtail=normal, arrowhead=onormal", "a <-> b"),
        ("arrowtail=normal", "a -> b"),
        ("dir=back, arrowhead=none", "b -> a"),
        ("arrowhead=tee", "a -> b"),
        ("style=invis", "a; b"),
        ('style="dashed,invis", dir=none', "a; b"),
        ("color=transparent", "a; b"),
    ],
)
def test_a_dot_edge_means_what_graphviz_draws(marks, meaning):
    graph, meant = read_graph(f"digraph {{ a -> b [{marks}] }}"), read_graph(meaning)
    assert (graph.arrows, graph.hidden) == (meant.arrows, meant.hidden)


@pytest.mark.parametrize(
    ("graphics", "meaning"),
    [
        ('targetArrow "standard"', "a -> b"),
        ('sourceArrow "standard"', "b -> a"),
        ('sourceArrow "standard" targetArrow "standard"', "a <-> b"),
        ('arrow "both"', "a <-> b"),
        ('arrow "first"', "b -> a"),
        ("width 2", "a -> b"),
    ],
)
def test_a_gml_edge_means_what_its_editor_drew(graphics, meaning):
    nodes = 'node [ id 0 label "a" ] node [ id 1 label "b" ]'
    edge = f"edge [ source 0 target 1 graphics [ {graphics} ] ]"
    graph, meant = read_graph(f"graph [ directed 1 {nodes} {edge} ]"), read_graph(meaning)
    assert (graph.arrows, graph.hidden) == (meant.arrows, meant.hidden)


def test_dot_defaults_hold_within_their_braces():
    graph = read_graph('digraph { { node [observed="no"]; u; edge [dir=both]; u -> u2 } a -> b }')
    assert (graph.latent, graph.hidden) == (("u", "u2"), (("u", "u2"),))
    assert graph.arrows == (("a", "b"),)


@pytest.mark.parametrize(
    "name", ["a.b", "follow-up", "âge", "e\u0301", "जाति", "性别", "2nd", "p44/42", "dag", "node"]
)
def test_names_that_need_no_quotes(name):
    assert read_graph(f"{name}->y; x->{name}").arrows == ((name, "y"), ("x", name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\nskin colour -> b", "line 2, column 1: is 'skin colour' one node or two"),
        ("dag { race -> prior arrests -> held }", "'prior arrests' one node or two"),
        ("a -> {prior arrests, age}", "'prior arrests' one node or two"),
        ("a -> b; b -- c", "line 1, column 11: -- is an undirected edge"),
        ("pdag { a -> b }", "`pdag` has undirected edges"),
        ("graph { a -- b }", "`graph` has undirected edges"),
        ("digraph { a -> b [dir=none] }", "undirected"),
        (GML.replace("directed 1", ""), "undirected. Add `directed 1`"),
        (GML.replace("target 1 ]", "target ? ]"), "line 2, column 24"),
        ("digraph { edge [arrowhead=none]; a -> b }", "undirected"),
        ("digraph { a -> b [dir=both, arrowtail=none, arrowhead=none] }", "undirected"),
        ("digraph { a -> b [dir=both, arrowtail=odot] }", "ends in 'odot'"),
        ("digraph { a -> b [dir=bak] }", "not 'bak'"),
        ("x -> \u00e2ge; a\u0302ge -> y", "Two nodes of the graph are called"),
        ("a:b -> c", "did not expect ':b'"),
        ("a -> b, c -> b", "column 7: did not expect ','"),
        ("a -> b;\nb => c", "line 2"),
        ("a -> b; c = d", "column 9: did not expect ="),
        ("a -> ", "ends too soon"),
        ("dag { a -> b", "ends too soon"),
        ('a -> "b\n', "must end on its line"),
        ("u [latnet]; u -> a", "Did you mean 'latent'"),
        ("a -> u [latent]", "statement of its own"),
        ("u [latent=perhaps]", "yes or no"),
        ("a -> b -> a", "cycle: a -> b -> a"),
        ("a <-> a", "itself"),
        ("a -> {}", "empty"),
        ("", "empty"),
        (nx.Graph([("a", "b")]), "undirected"),
        (nx.DiGraph([(1, "1")]), "written alike"),
        ([("a", "b")], "not a list"),
    ],
)
def test_a_refusal_names_its_cause(text, message):
    with pytest.raises(GraphError, match=message):
        read_graph(text)


@pytest.mark.parametrize("path", ["graph", "graphs/court.dag", "my--graph [2].txt", "C:\\g.dot"])
def test_a_mistyped_path_is_a_missing_file(path):
    with pytest.raises(FileError, match="no graph file"):
        read_graph(path)


def test_networkx():
    network = nx.DiGraph([("u", "a"), ("v", "a"), ("a", "s"), ("a", 1, {"doubtful": True})])
    nx.set_node_attributes(
        network, {"u": {"latent": True}, "v": {"observed": "no"}, "s": {"selected": 1}}
    )
    graph = read_graph(network)
    assert (graph.latent, graph.selected, graph.doubtful) == (("u", "v"), ("s",), (("a", "1"),))


@pytest.mark.parametrize(
    "text",
    [
        "{" * 5000 + "}" * 5000,
        "graph [ " + "a [ " * 5000 + "]" * 5001,
        "{%s} -> {%s}" % (" ".join(map(str, range(400))), " ".join(map(str, range(400, 800)))),  # noqa: UP031
        "a -> b" + " " * MAX_GRAPH_CHARACTERS,
    ],
    ids=["braces", "brackets", "arrows", "characters"],
)
def test_limits(text):
    with pytest.raises(LimitError):
        read_graph(text)


@pytest.mark.parametrize(
    ("name", "nodes", "arrows", "hidden", "selected"),
    [
        ("didelez_et_al_2010.dagitty", 7, 11, 0, ("S",)),
        ("extended_confounding_triangle.dagitty", 5, 7, 0, ()),
        ("the_m_bias_graph.dagitty", 3, 1, 2, ()),
        ("falsify_sachs.gml", 11, 19, 0, ()),
        ("simple_graph_example.gml", 3, 3, 0, ()),
        ("member_rewards.dot", 6, 9, 0, ()),
    ],
)
def test_files_of_dagitty_and_dowhy(name, nodes, arrows, hidden, selected):
    graph = read_graph(shared(f"data/graphs/{name}"))
    assert (len(graph.nodes), len(graph.arrows), len(graph.hidden)) == (nodes, arrows, hidden)
    assert graph.selected == selected
    assert read_graph(str(graph)) == graph


PIECES = [
    *("a", "b", "c d", '"e f"', "->", "<-", "<->", "--", "{", "}", "[", "]", ";", ",", "\n", "="),
    *("latent", "doubtful", "dag", "digraph", "subgraph", "node", "edge", "graph", '"', "#", "/*"),
    *("[latent]", "[doubtful]", "a -> b", "directed 1", "id", "label", "source", "target", "1"),
]


@settings(max_examples=600)
@given(
    st.sampled_from(["{}", "a -> {}", "dag {{ {} }}", "digraph {{ {} }}", "graph [ {} ]"]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12),
)
def test_any_text_gives_a_graph_or_our_error(frame, pieces):
    graph = None
    with suppress(EvenhandError):
        graph = read_graph(frame.format(" ".join(pieces)))
    assert graph is None or read_graph(str(graph)) == graph


NAMES = st.text(min_size=1).filter(lambda it: it == it.strip() and not {"\r", "<"} & set(it))


@given(st.lists(NAMES, min_size=5, max_size=5, unique=True))
def test_any_names_read_back(names):
    a, b, c, d, e = names
    graph = Graph((e, d), ((a, b), (b, c)), ((c, a),), (d,), (c,), ((b, c), (c, a)))
    assert read_graph(str(graph)) == graph
