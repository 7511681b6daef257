"""Small simulated data for tests."""

import numpy as np
import pandas as pd


def numbers(rows=600, columns=9, classes=2, seed=0, missing=0.0):
    """Rounded to one decimal, so that values sit on thresholds and tie."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).round(1)
    score = X[:, 0] + X[:, 1] * X[:, 2] - np.abs(X[:, -1]) + random.normal(0, 0.6, rows)
    y = np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))
    X[random.random(X.shape) < missing] = np.nan
    return X, y


def mixed(rows=600, seed=0):
    """Numbers with gaps, text and a whole number."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.normal(40, 12, rows).round(),
            "port": random.choice(["north", "south", "east", "west"], rows),
            "load": random.gamma(2, 100, rows).round(1),
            "visits": random.poisson(2, rows),
            "kind": random.choice(["tug", "barge", "ferry"], rows),
        }
    )
    score = (X.age - 40) / 12 + 1.5 * (X.kind == "tug") * (X.port != "east") - 0.3 * X.visits
    y = (score + random.normal(0, 0.7, rows) > 0).astype(int).to_numpy()
    X.loc[random.random(rows) < 0.1, "load"] = np.nan
    return X, y


def history(rows=600, seed=0):
    """A table of inspections with every type of column."""
    random = np.random.default_rng(seed + 100)
    X, y = mixed(rows, seed)
    days = pd.to_timedelta(np.sort(random.integers(0, 900, rows)), "D")
    return X.assign(
        id=[f"{number:06}" for number in random.permutation(rows)],
        firm=[f"firm {number}" for number in random.integers(0, rows // 3 + 1, rows)],
        date=pd.Timestamp("2021-01-01") + days,
        licensed=pd.Timestamp("2010-01-01") + pd.to_timedelta(random.integers(0, 3000, rows), "D"),
        district=[f"d{number}" for number in random.integers(0, 40, rows)],
        insured=random.choice(["Yes", "No"], rows),
        found=y,
    )
