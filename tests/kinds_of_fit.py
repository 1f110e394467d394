"""One call for each kind of regression, on synthetic rows. A new kind of fit belongs in `KINDS`."""

import numpy as np
import pandas as pd

import comoment as cm

WIDE = [f"v{place}" for place in range(205)]


def synthetic_rows(n=120, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(size=n),
            "g": rng.choice(["north", "south", "west"], n),
            "site": rng.choice(["007", "010"], n),
            "firm": np.arange(n) % 12,
            "year": 2000 + np.arange(n) // 12,
            "open": rng.random(n) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, n), "D"),
            "w": rng.uniform(0.5, 2, n),
            "k": rng.integers(1, 4, n),
        }
    )
    rows["y"] = 1 + 2 * rows.x - rows.z + (rows.g == "west") + rows.firm / 5 + rng.normal(size=n)
    rows["y2"] = rows.z + rng.normal(size=n)
    rows["gappy"] = (rows.x + rng.normal(size=n)).mask(np.arange(n) % 7 == 0)
    rows["twice"] = 2 * rows.x
    return rows


def widened(rows):
    values = np.random.default_rng(len(rows)).normal(size=(len(rows), len(WIDE)))
    return pd.concat([rows, pd.DataFrame(values, rows.index, WIDE)], axis=1)


def _call(formula=None, **options):
    return lambda rows: cm.regress(rows, formula, **options)


def _printed_table(_):
    stats = cm.from_stats(
        corr="1; .31 1; .52 -.20 1", means="3 0 7", sds="1.1 1.0 2.5", names="x,z,y", n=90, decimals=2
    )
    return cm.regress(stats, "y ~ x + z")


KINDS = {
    "plain": _call(y="y", x=["x", "z"]),
    "constant": _call("y ~ 1"),
    "no intercept": _call("y ~ 0 + x + open + g"),
    "categories": _call("y ~ x * g + C(site)"),
    "transforms": _call("log(y + 9) ~ log(x) + poly(z, 2) + C(g, contr.sum) + open:scale(w) + offset(k / 9)"),
    "splines": _call("y ~ bs(x, df=4) + ns(w, df=2) + cut(z, 3) + relevel(factor(site), '010')"),
    "dates": _call("y ~ day + weekday(day) + ifelse(g == 'wset', x, 0) + I(g %in% c('north', 'west'))"),
    "aliased": _call("y ~ x + twice + z"),
    "dropped rows": _call("gappy ~ x + g", where="z > -1 & g != 'suoth'"),
    "weights": _call("y ~ sqrt(x) + g", weights="w", level=0.9),
    "counts": _call("y ~ x + g", counts="k"),
    "HC3": _call("y ~ x + g", se="HC3"),
    "clustered": _call("y ~ x + g", cluster="firm"),
    "clustered stream": lambda rows: cm.regress(iter([rows[:50], rows[50:]]), "y ~ x", cluster="firm"),
    "HAC": _call("y ~ x + g", se="HAC", lags=2, time="year", panel="firm"),
    "absorbed": _call("y ~ log(x) + g", absorb="firm", cluster="firm"),
    "two effects": _call("y ~ log(x) + g", absorb=["firm", "year"], cluster=["firm", "year"]),
    "three effects": _call("y ~ x + z", absorb=["firm", "year", "g"], weights="w", by="site"),
    "nested effects": _call("y ~ x + z", absorb=["year", "g", "g:site"]),
    "combined keys": _call("y ~ x + z", absorb=["firm", "site:open"], cluster="year:site"),
    "two-way, repaired": _call("y ~ x * z + g + w", cluster=["site", "open"]),
    "CR3": _call("y ~ x + g", absorb=["firm", "year"], cluster="firm", se="CR3"),
    "folds": _call("y ~ x + g", folds=4),
    "ridge": _call("y ~ x + z + g", ridge=0.1),
    "tuned ridge": _call("y ~ x + z + g", ridge="cv"),
    "wide ridge": _call(y="y", x=WIDE, ridge="cv"),
    "lasso": _call("y ~ x + z + g", lasso=0.1, folds=3),
    "tuned elastic net": _call("y ~ x + z + g", lasso="cv", ridge="cv", folds=3),
    "wide lasso": _call(y="y", x=WIDE, lasso=0.2),
    "grouped lassos with gaps": _call("cbind(y, gappy) ~ x + g", lasso="cv", by="site"),
    "selected": lambda rows: cm.select(rows, "y ~ x * g + z + gappy + poly(w, 2)", se="HC1").fit,
    "groups": _call("y ~ log(x) + scale(z) + g", by="site", se="HC1"),
    "groups of two keys": _call("y ~ x", by=["site", "open"], absorb="g"),
    "one group": lambda rows: cm.regress(rows, "y ~ log(x) + scale(z)", by="site")["007"],
    "responses": _call("cbind(y, y2) ~ log(x) + g", se="HC0"),
    "responses with gaps": _call("cbind(y, gappy) ~ log(x) + C(g, contr.sum)", level=0.8),
    "grouped responses with gaps": _call("cbind(y, gappy) ~ log(x) + offset(z)", by="site", cluster="firm"),
    "absorbed responses with gaps": _call(y=["y", "gappy"], x=["x", "z"], absorb="firm"),
    "many responses": _call(y=WIDE[:70], x=["x", "g"]),
    "one response": lambda rows: cm.regress(rows, "cbind(y, gappy) ~ log(x)")["gappy"],
    "wide responses with gaps": _call(y=["y", "gappy"], x=WIDE, ridge=1.0),
    "step": lambda rows: cm.compare(rows, y="y", steps=[["x"], ["g"]])[0],
    "summary": lambda rows: cm.regress(
        cm.moments(rows, ["x", "g", "y"], by="firm"), "y ~ x + g", cluster="firm"
    ),
    "summary of responses": lambda rows: cm.regress(cm.moments(rows, ["x", "y", "y2"]), "cbind(y, y2) ~ x"),
    "printed table": _printed_table,
}


def rows_for(kind, rows):
    return widened(rows) if "wide" in kind or "many" in kind else rows
