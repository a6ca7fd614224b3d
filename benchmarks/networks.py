"""Evenhand and its peers on the public Bayesian networks, given as paths of plain BIF files."""

import random

from benchmarks.measure import timed

QUESTIONS_EACH = 5


def questions(path):
    """The nodes with the most ancestors, each with two of those, drawn at random, to act on."""
    import evenhand as eh
    from evenhand.graph.paths import ancestry

    dag, draw = eh.load_model(path).graph.dag, random.Random(0)
    causes = {node: sorted(ancestry(dag, [node]) - {node}) for node in sorted(dag.nodes)}
    targets = sorted(causes, key=lambda node: -len(causes[node]))[:QUESTIONS_EACH]
    return [(node, draw.sample(causes[node], 2)) for node in targets if len(causes[node]) > 1]


def query(paths):
    """Every call is the first on a model that has just been built."""
    import evenhand as eh

    def ask(mechanisms, target, do):
        return timed(
            lambda model: model.query(target, do=do).ravel().tolist(),
            prepare=lambda: [eh.Model(mechanisms)],
        )

    models = {path: eh.load_model(path).mechanisms for path in paths}
    return [ask(models[path], *question) for path in paths for question in questions(path)]


def pyagrum(paths):
    import pyagrum as gum

    def cut_and_query(original, target, do):
        network = gum.BayesNet(original)
        for node in do:
            for parent in network.parents(node):
                network.eraseArc(parent, network.idFromName(node))
            network.cpt(node).fillWith(1).normalize()
        inference = gum.LazyPropagation(network)
        inference.addJointTarget({*do, target})
        joint = inference.jointPosterior({*do, target}).reorganize([target, *do[::-1]]).toarray()
        return (joint / joint.sum(axis=-1, keepdims=True)).ravel().tolist()

    def ask(*arguments):
        return timed(cut_and_query, prepare=lambda: arguments)

    networks = {path: gum.loadBN(path) for path in paths}
    return [ask(networks[path], *question) for path in paths for question in questions(path)]


def _reading(paths, read, tables):
    """What was read is summed up as each table's sum of squares, in the order of the names."""
    runs = [timed(read, prepare=lambda path=path: [path], patience=0.5) for path in paths]
    return [
        run | {"value": [(table**2).sum() for _, table in sorted(tables(run["value"]).items())]}
        for run in runs
    ]


def read(paths):
    import evenhand as eh

    return _reading(
        paths, eh.load_model, lambda model: {name: it.table for name, it in model.nodes.items()}
    )


def pgmpy(paths):
    from pgmpy.readwrite import BIFReader

    return _reading(
        paths,
        lambda path: BIFReader(path).get_model(),
        lambda model: {table.variable: table.values for table in model.get_cpds()},
    )
