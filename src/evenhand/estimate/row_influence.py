"""The influence value of each row of a table on each risk.

    psi_i = (v_i / mean v) (phi_i - r w_0i) / mean(w_0)

with v the sampling weight of one person. To first order the estimate's error is the mean of psi
over people, so without clusters its uncorrected variance is sum(psi^2) / n^2.
"""

from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats, divide, totals
from evenhand.estimate.batch import Batch
from evenhand.estimate.solution import Fit
from evenhand.estimate.study import Study
from evenhand.learners.cells import Cells
from evenhand.table.cases import Cases, Column

_CLUSTER = "\0cluster"


def row_influence(study: Study, fit: Fit, rows: Cases) -> Floats:
    """Shape (errors, the fit's rows, table rows). `rows` has a case for each row used."""
    training = study.nuisances.training
    keys = list(rows.columns)
    if rows.cluster is not None:
        keys, clusters = [*keys, _CLUSTER], np.unique(rows.cluster)

    def keyed(cases: Cases) -> Cases:
        if cases.cluster is None:
            return cases
        number = Column(np.searchsorted(clusters, cases.cluster).astype(np.float64))
        return replace(cases, columns={**cases.columns, _CLUSTER: number})

    # Rows that are alike were shared out over the folds, so each gets their mean out-of-fold value.
    cells, cell = Cells.of(keyed(training.cases), keys)
    found, weight = cells.find(keyed(rows), [{}])[0], training.cases.weight
    unseen = found == cells.count
    values = _centred(fit, training)
    means = [totals(cell, it * weight, cells.count + 1) for it in values.reshape(-1, len(cell))]
    by_row = divide(means, totals(cell, weight, cells.count + 1))[:, found]
    by_row = by_row.reshape(*values.shape[:2], -1)
    if unseen.any():
        beyond_sample = study.nuisances.fitter.prepare(rows.take(unseen))
        by_row[..., unseen] = _centred(fit, Batch(beyond_sample))
    return np.asarray(
        by_row * (rows.weight / rows.people) * (rows.people.sum() / rows.weight.sum())
    )


def _centred(fit: Fit, batch: Batch) -> Floats:
    values = []
    for sign, estimator, sums in zip((1, -1), fit.estimators, fit.sums, strict=True):
        share = sums().mean("population").value[:, None]
        risk = sums().mean("score").value[:, None] / share
        centred = (estimator.score(batch) - risk * estimator.weights(batch)[0].weight) / share
        values.append(sign * np.broadcast_to(centred, (fit.rows, len(batch.cases))))
    return np.array(values)
