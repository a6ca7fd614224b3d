"""Fit a credit model to the Taiwan file, name the inputs behind its gap, and seek a better one."""

import argparse
import io
from pathlib import Path
from urllib.request import urlopen

import polars as pl
from lightgbm import LGBMClassifier

import evenhand as eh

SOURCE = "https://archive.ics.uci.edu/static/public/350/data.csv"
LATE = ["PAY_0", *(f"PAY_{month}" for month in range(2, 7))]
AMOUNTS = [f"{kind}_AMT{month}" for kind in ("BILL", "PAY") for month in range(1, 7)]
# By their places, since some copies call these X1 to X23 and Y.
COLUMNS = ["ID", "LIMIT_BAL", "SEX", "EDUCATION", "MARRIAGE", "AGE", *LATE, *AMOUNTS, "default"]
FEATURES = ["LIMIT_BAL", "EDUCATION", *LATE, *AMOUNTS]
THRESHOLD = 0.25

QUESTION = {
    "group": "sex",
    "outcome": "default",
    "evidence": "predictive",
    "labels": {"decision": "declined", "people": "cardholders", "system": "the credit model"},
}


def read(file=None):
    if file is None:
        with urlopen(SOURCE, timeout=60) as response:
            file = io.BytesIO(response.read())
    table = pl.read_csv(file, new_columns=COLUMNS, infer_schema_length=None)
    return table.with_columns(sex=pl.col("SEX").replace_strict({1: "men", 2: "women"}))


def study(table):
    model = LGBMClassifier(random_state=0, n_jobs=1, verbose=-1).fit(
        table[FEATURES], table["default"]
    )
    audit = eh.audit(table, system=model, threshold=THRESHOLD, explain=True, **QUESTION)
    return audit, eh.alternatives(table, model, adverse_rate=0.27, **QUESTION)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="the table as CSV; else it is downloaded")
    audit, found = study(read(parser.parse_args().file))
    print(audit, found, sep="\n\n")
    audit.save("taiwan-audit.html")
    found.save("taiwan-alternatives.html")
