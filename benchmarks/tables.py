"""Evenhand and its peers on simulated tables. Each gets its own kind of frame, ready in memory."""

from functools import partial

import numpy as np

from benchmarks.measure import timed

GROUPS = ["amber", "blue", "coral", "green", "ochre", "violet"]
QUESTION = {"group": "group", "outcome": "outcome", "evidence": "diagnostic"}


def people(rows, seed=0):
    """Columns for six groups, each a place in GROUPS. The same under every version of NumPy."""
    random = np.random.default_rng(seed)
    group = np.searchsorted([0.35, 0.6, 0.75, 0.87, 0.95], random.random(rows))
    age = random.normal(size=rows)
    outcome = random.random(rows) < 0.3 + 0.03 * group + 0.1 * np.tanh(age)
    score = 1.5 * outcome + 0.1 * group + 0.3 * age + random.normal(size=rows) - 1.2
    return {
        "group": group,
        "age": age,
        "outcome": outcome.astype(np.int64),
        "score": 1 / (1 + np.exp(-score)),
        "decision": (score > 0).astype(np.int64),
    }


def as_polars(columns):
    import polars as pl

    return pl.DataFrame(columns).with_columns(group=pl.Series(GROUPS).gather(columns["group"]))


def as_pandas(columns):
    import pandas as pd

    return pd.DataFrame(columns | {"group": np.array(GROUPS, dtype=object)[columns["group"]]})


def counted(rows):
    """This and its peers give each group's false-positive rate."""
    import evenhand as eh

    def work():
        risks = eh.audit(table, decision="decision", **QUESTION).risks
        found = {risk.group: risk.estimate for risk in risks if risk.error == "false_positive"}
        return [found[group] for group in GROUPS]

    table = as_polars(people(rows))
    return timed(work)


def group_by(rows):
    def work():
        counting = table.lazy().group_by("group", "outcome", "decision").len()
        cells = counting.collect(engine="streaming")  # Faster than the eager call.
        count = {tuple(cell): size for *cell, size in cells.iter_rows()}
        return [count[g, 0, 1] / (count[g, 0, 0] + count[g, 0, 1]) for g in GROUPS]

    table = as_polars(people(rows))
    return timed(work)


def aequitas(rows):
    from aequitas.group import Group

    def work():
        rates, _ = Group().get_crosstabs(table)
        return rates.set_index("attribute_value")["fpr"][GROUPS].tolist()

    table = as_pandas(people(rows))[["decision", "outcome", "group"]]
    table.columns = ["score", "label_value", "group"]
    return timed(work)


def fairlearn(rows):
    from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate

    def work():
        rates = MetricFrame(
            metrics={"positive": false_positive_rate, "negative": false_negative_rate},
            y_true=table["outcome"],
            y_pred=table["decision"],
            sensitive_features=table["group"],
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )
        return rates.by_group["positive"][GROUPS].tolist()

    table = as_pandas(people(rows))
    return timed(work)


def _curved_world(rows):
    from benchmarks.worlds import WORLDS

    world = WORLDS["curved effects"]
    table = world.table(rows, seed=1, unfairness=1.0)
    return table, world.options(table)


def _noiseless_world(rows):
    from benchmarks.real_worlds import WORLDS

    world = WORLDS["a cut-off on a boosted score"]
    return world.table(1, unfair=True, rows=rows), world.options


def learned(rows, noiseless=False):
    """This and its peer give the false-positive gap."""
    import evenhand as eh

    table, options = (_noiseless_world if noiseless else _curved_world)(rows)
    return timed(lambda: [eh.audit(table, **options).gaps[0].estimate], patience=8)


def covariates(count):
    import evenhand as eh
    from benchmarks.worlds import World, normal_traits

    world = World(traits=normal_traits(count))
    table = world.table(5_000, seed=1, unfairness=1.0)
    return timed(lambda: eh.audit(table, **world.options(table)).verdict)


def explained(count):
    """Half of the covariates confound, and half are predictors that carry the group's effect."""
    import evenhand as eh
    from benchmarks.tasks import system

    table = system(count, groups=2, nodes=9).simulate(5_000)
    confounders, predictors = ([c for c in table.columns if c[0] == kind] for kind in "zx")
    options = QUESTION | {"confounders": confounders, "predictors": predictors, "explain": True}
    return timed(lambda: eh.audit(table, decision="decision", **options).verdict)


def hidden(nodes):
    """`check` on a sparse graph in which every fifth upstream node is hidden."""
    import evenhand as eh
    from benchmarks.tasks import system

    model = system(4, groups=2, nodes=nodes)
    unseen = [f"u{place}" for place in range(0, nodes - 9, 5)]
    graph = "; ".join([str(model.graph), *(f"{name} [latent]" for name in unseen)])
    table = model.simulate(2_000).drop(unseen)
    return timed(lambda: len(str(eh.check(graph, table))))


def groups(count):
    import evenhand as eh

    table, options = _curved_world(100_000)
    # Each of the world's two groups is cut up at random.
    part = np.random.default_rng(0).integers(0, count // 2, len(table))
    table = table.with_columns(a=table["a"] + 2 * part)
    return timed(lambda: eh.audit(table, **options).verdict)


def families(rows):
    """The seconds of each kind of audit on one table."""
    from benchmarks.families import World

    world = World(rows=rows, sites=100, diagnostic=True)
    table = world.draw(1)
    jobs = {
        "one": {"decision": "score >= 1"},
        "score": {"score": "score"},
        "versus": {"decision": "score >= 1", "versus": "flag"},
        "flag": {"decision": "flag"},
        "by": {"decision": "flag", "by": "site"},
    }
    return {
        name: timed(partial(world.audit, table, **options), repeats=3, patience=10)["seconds"]
        for name, options in jobs.items()
    }


def doubleml(rows, noiseless=False):
    from benchmarks.chained import chained_gap

    table, options = (_noiseless_world if noiseless else _curved_world)(rows)
    return timed(lambda: [chained_gap(table, options)])


def _judged(run, columns, decide):
    """A rule's widest false-positive gap and its share of errors.

    The common rate itself is not compared: near the best one, the share of errors is nearly flat.
    """
    adverse, innocent = np.asarray(decide(run["value"])) > 0, columns["outcome"] == 0
    rates = [adverse[innocent & (columns["group"] == g)].mean() for g in range(len(GROUPS))]
    return run | {"value": [np.ptp(rates), np.mean(adverse == innocent)]}


def thresholds(rows):
    import evenhand as eh

    columns = people(rows)
    table = as_polars(columns)
    run = timed(lambda: eh.repair(table, score="score", use_group=True, **QUESTION))
    return _judged(run, columns, lambda policy: policy.decide(table))


def error_parity(rows):
    from error_parity import RelaxedThresholdOptimizer

    def work():
        rule = RelaxedThresholdOptimizer(
            predictor=np.asarray, constraint="false_positive_rate_parity", tolerance=0.0
        )
        rule.fit(X=columns["score"], y=columns["outcome"], group=columns["group"])
        return rule

    columns = people(rows)
    return _judged(
        timed(work), columns, lambda rule: rule(columns["score"], group=columns["group"])
    )


def write_parquet(path, millions):
    """One file, with age both as a number and in bands."""
    import polars as pl
    import pyarrow.parquet as pq

    def part(seed):
        table = as_polars(people(1_000_000, seed)).drop("score")
        return table.with_columns(band=pl.col("age").floor().clip(-2, 1).cast(pl.Int8)).to_arrow()

    with pq.ParquetWriter(path, part(0).schema, use_dictionary=["group"]) as writer:
        for seed in range(millions):
            writer.write_table(part(seed))
