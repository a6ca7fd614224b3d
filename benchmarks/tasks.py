"""Everything that a user calls, on one simulated system of any size."""

import json
import random
from pathlib import Path

from benchmarks.measure import command, timed

QUESTION = {"group": "group", "outcome": "outcome"}
MOST_FEATURES = 12


def system(columns, groups, nodes):
    """Half of the `columns` confound, and half carry the group's effect.

    The graph has `nodes` nodes with four columns. Those beyond the ones named here lie upstream.
    """
    import evenhand as eh
    from evenhand.model import Linear, Logistic, Table, Threshold

    draw, made = random.Random(0), {}
    for place in range(nodes - 8):
        causes = draw.sample(list(made)[-6:], min(place, 2))
        made[f"u{place}"] = Logistic(dict.fromkeys(causes, 0.8), intercept=-0.8)
    region, labels = list(made)[-1], [f"g{place}" for place in range(groups)]
    shares = [[1 + lean * (place % 2) for place in range(groups)] for lean in (0, 0.5)]
    table = {
        state: [share / sum(row) for share in row]
        for state, row in zip(("no", "yes"), shares, strict=True)
    }
    made["group"] = Table(table, parents=region, states=labels)
    shift = {f"group = {label}": 0.3 for label in labels[1::2]}
    for place in range(columns // 2):
        made[f"z{place}"] = Linear({region: 0.3}, noise=1)
        made[f"x{place}"] = Linear(shift | {f"z{place}": 0.3}, noise=1)
    traits = {name: 0.8 / columns**0.5 for name in made if name[0] in "zx"}
    made["outcome"] = Logistic(traits | shift, intercept=-1)
    made["score"] = Linear(traits | shift | {"outcome": 1.5, region: 0.3}, noise=1)
    made["decision"] = Threshold("score >= 1.5")
    return eh.Model(made)


def prepare(folder, size):
    """Write the model, its graph, a table and a policy."""
    folder, model = Path(folder), system(size["columns"], size["groups"], size["nodes"])
    folder.mkdir()
    model.save(folder / "model.yaml")
    _with_more_records(model.simulate(size["rows"]), size["levels"]).write_csv(folder / "table.csv")
    traits = [name for name in model.nodes if name[0] in "zx"]
    facts = {"graph": str(model.graph), "traits": traits, "rows": size["rows"]}
    (folder / "facts.json").write_text(json.dumps(facts))
    _in_python("thresholds", folder)
    (folder / "out.json").rename(folder / "policy.json")


def _with_more_records(table, levels):
    """A site, the outcome where it was checked, and the probabilities of two sets of groups."""
    import numpy as np
    import polars as pl

    draw, is_odd = np.random.default_rng(0), pl.col("group").cast(str).str.slice(1).cast(int) % 2
    evidence = 2 * (2 * is_odd - 1 + pl.Series(draw.standard_normal(len(table))))
    return table.with_columns(
        site=draw.integers(levels, size=len(table)),
        checked=pl.when(pl.col("score") >= 1.5).then("outcome"),
        p_odd=1 / (1 + (-evidence).exp()),
        p_even=1 / (1 + evidence.exp()),
    )


def _call(task, folder):
    """A task as its command, arguments and options, which both ways of calling share."""
    facts, table = json.loads((folder / "facts.json").read_text()), folder / "table.csv"
    graph = {"graph": facts["graph"]}
    audit = QUESTION | graph | {"decision": "decision"}
    repair = QUESTION | graph | {"score": "score", "out": folder / "out.json"}
    features = facts["traits"][:MOST_FEATURES]
    zs, xs = ([it for it in facts["traits"] if it[0] == letter] for letter in "zx")
    roles = {"evidence": "diagnostic", "confounders": zs, "predictors": xs}
    roles |= QUESTION | {"decision": "decision"}
    guessed = {"group_probabilities": ["odd=p_odd", "even=p_even"], "area": "site"}
    rows = {"out": folder / "out.csv"}
    return {
        "audit": ("audit", [table], audit),
        "explain": ("audit", [table], audit | {"explain": True}),
        "report": ("audit", [table], audit | {"explain": True, "report": folder / "out.html"}),
        "score": ("audit", [table], QUESTION | graph | {"score": "score"}),
        "by": ("audit", [table], audit | {"by": "site"}),
        "versus": ("audit", [table], audit | {"versus": "score >= 1"}),
        "probabilities": ("audit", [table], _without("group", roles) | guessed),
        "misrecorded": ("audit", [table], roles | {"outcome_specificity": 0.99}),
        "unverified": ("audit", [table], roles | {"outcome": "checked", "unverified_odds": 0.5}),
        "check": ("check", [facts["graph"], table], {}),
        "thresholds": ("repair", [table], repair | {"use_group": True}),
        "blind": ("repair", [table], repair | {"features": features, "use_group": False}),
        "apply": ("apply", [folder / "policy.json", table], rows),
        "simulate": ("simulate", [folder / "model.yaml"], rows | {"rows": facts["rows"]}),
    }[task]


def _without(name, options):
    return {key: value for key, value in options.items() if key != name}


def _in_python(task, folder):
    import evenhand as eh

    name, arguments, options = _call(task, folder)
    out = options.pop("out", None) or options.pop("report", None)
    if name == "simulate":
        eh.load_model(*arguments).simulate(**options)
    elif name == "apply":
        eh.load_policy(arguments[0]).decide(arguments[1])
    elif out:
        getattr(eh, name)(*arguments, **options).save(out)
    else:
        str(getattr(eh, name)(*arguments, **options))


def by_python(task, folder):
    """A second call is timed where the first, which pays for the imports, was quick."""
    return timed(lambda: _in_python(task, Path(folder)), repeats=2)


def by_command(task, folder, limit):
    name, words, options = _call(task, Path(folder))
    for option, value in options.items():
        flag = option.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", ",".join(value) if isinstance(value, list) else value]
    return command(["-m", "evenhand", name, *words], limit=limit)
