"""Works out `scores` and `comparisons` with SciPy and statsmodels, for each JSON list of forks on standard input."""

import json
import sys
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint


def estimate(values: Any, clusters: Any) -> dict[str, float]:
    if clusters.is_unique:
        test = stats.ttest_1samp(values, 0)
        lo, hi = test.confidence_interval()
        return {"se": stats.sem(values), "df": float(test.df), "lo": lo, "hi": hi, "p": test.pvalue}
    # CR2 and its degrees of freedom in their general matrix form, as for any regression.
    n = len(values)
    residual_maker = np.eye(n) - 1 / n
    columns = []
    for name in clusters.unique():
        inside = clusters == name
        eigenvalues, vectors = np.linalg.eigh(residual_maker[np.ix_(inside, inside)])
        adjustment = vectors @ np.diag(eigenvalues**-0.5) @ vectors.T
        columns.append(residual_maker[:, inside] @ adjustment.sum(axis=1) / n)
    loadings = np.column_stack(columns)
    se = np.linalg.norm(values.to_numpy() @ loadings)
    spectrum = np.linalg.eigvalsh(loadings.T @ loadings)
    df = spectrum.sum() ** 2 / (spectrum**2).sum()
    lo, hi = stats.t.interval(0.95, df, values.mean(), se)
    return {"se": se, "df": df, "lo": lo, "hi": hi, "p": 2 * stats.t.sf(abs(values.mean()) / se, df)}


def work_out(forks: Any) -> list[dict[str, float]]:
    units = forks.pivot_table(index=["cluster", "unit"], columns="variant", values="score")
    clusters = units.index.get_level_values("cluster")
    binary = clusters.is_unique and units.isin([0, 1]).all(axis=None)
    rows = []
    for name in units:
        row = estimate(units[name], clusters) | {"value": units[name].mean()}
        if binary:
            row["lo"], row["hi"] = proportion_confint(units[name].sum(), len(units), method="wilson")
        del row["p"]
        rows.append(row)
    pairs = []
    for a, b in combinations(units, 2):
        row = estimate(units[b] - units[a], clusters) | {"value": (units[b] - units[a]).mean()}
        if binary:
            row["p"] = mcnemar(pd.crosstab(units[a], units[b]), exact=True).pvalue
        pairs.append(row)
    for row, adjusted in zip(
        pairs, multipletests([row["p"] for row in pairs], method="holm")[1], strict=True
    ):
        row["p_holm"] = adjusted
    return rows + pairs


if __name__ == "__main__":
    print(json.dumps([work_out(pd.DataFrame(json.loads(line))) for line in sys.stdin]))
