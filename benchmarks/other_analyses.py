"""CCA, what follows a fit, and analyses that start from a summary or work exactly."""

import io
from typing import Any

import numpy as np
import peers
import statsmodels.api as sm
import statsmodels.formula.api as smf
import sympy
from cca_zoo.linear import CCA as ZooCCA
from cca_zoo.model_selection import permutation_test_significance
from harness import LARGE, MORE, OTHER, SMALL, TWICE, Goal, Limit, Race, job, limit_of, read_of
from in_memory import NO_SLOWER, slopes
from matplotlib.figure import Figure
from statsmodels.stats.diagnostic import het_breuschpagan
from synthetic import Draw, Span, by, frame, names, short

import comoment as cm

NO_GOAL = Goal()


def _two_sets(draw: Draw, rows: int, columns: Span, y_columns: Span | None = None) -> tuple[Any, Any, str]:
    p, q = draw.size(columns), draw.size(y_columns or columns)
    rows = draw.size(rows) if y_columns else max(draw.size(rows), 2 * (p + q))
    values = draw.matrix(rows, p + q - 1, factors=1, loading=0.5)
    shape = f"{short(rows)} × ({short(p)} + {short(q)})"
    return np.ascontiguousarray(values[:, :p]), np.ascontiguousarray(values[:, p:]), shape


def canonical(draw: Draw, rows: int, columns: Span) -> Race:
    X, Y, shape = _two_sets(draw, rows, columns)

    def ours() -> Any:
        found = cm.cca(x=X, y=Y)
        assert found.sequential[0].p >= 0
        return found.correlations

    rivals = {"statsmodels": lambda: peers.statsmodels_cca(X, Y), "cca-zoo*": lambda: peers.cca_zoo(X, Y)}
    return Race(shape, ours, rivals, limit_of(np.hstack([X, Y])) if X.size > 1_000_000 else None)


def permutation_test(draw: Draw, rows: int, columns: Span) -> Race:
    X, Y, shape = _two_sets(draw, rows, columns)
    count = draw.size((999, 999))

    def with_cca_zoo() -> None:
        permutation_test_significance(ZooCCA(min(X.shape[1], Y.shape[1])), [X, Y], count, 0)

    limit = Limit("XᵀY for each", lambda: [X.T @ Y for _ in range(count)])
    return Race(
        shape, lambda: cm.cca(x=X, y=Y, permutations=count).correlations, {"cca-zoo": with_cca_zoo}, limit
    )


def cca_option(draw: Draw, rows: int, columns: Span, y_columns: Span | None = None, **options: Any) -> Race:
    """No peer has these options."""
    X, Y, shape = _two_sets(draw, rows, columns, y_columns)
    if y_columns:
        limit = Limit("XXᵀ and YYᵀ", lambda: (X @ X.T, Y @ Y.T))
    else:
        limit = Limit("the plain fit", lambda: cm.cca(x=X, y=Y))
    return Race(shape, lambda: cm.cca(x=X, y=Y, **options).correlations, limit=limit)


def cca_by_column(draw: Draw, option: str) -> Race:
    table, x = draw.labelled(max(draw.size(1_000_000), 5000), 9, 100, text=True), names(9)
    sets = {"x": x[:5], "y": [*x[5:], "y"]}
    limit = Limit("the plain fit", lambda: cm.cca(table, **sets))
    shape = f"{short(len(table))} × (5 + 5), 100 levels"
    return Race(shape, lambda: cm.cca(table, **sets, **{option: "g"}).correlations, limit=limit)


def _fitted(draw: Draw, rows: int) -> tuple[np.ndarray, Any, Any, str]:
    """The data, each side's fit, and the shape."""
    rows, p = draw.size(rows), draw.size((6, 10))
    values = draw.matrix(rows, p)
    ours = cm.regress(frame(values), y="y", x=names(p))
    return values, ours, sm.OLS(values[:, -1], sm.add_constant(values[:, :-1])).fit(), by(rows, p)


def prediction(draw: Draw, rows: int, interval: str | None) -> Race:
    values, fit, theirs, shape = _fitted(draw, rows)
    table, design = frame(values), theirs.model.exog
    if interval is None:
        return Race(
            shape, lambda: fit.predict(table), {"NumPy": lambda: design @ theirs.params}, read_of(values)
        )
    rivals = {"statsmodels": lambda: theirs.get_prediction(design).conf_int(obs=True)}
    return Race(shape, lambda: fit.predict(table, interval=interval)[:, 1:], rivals, read_of(values))


def diagnostics(draw: Draw, rows: int) -> Race:
    """With the fit, since either side may keep what it has once computed."""
    values, _, theirs, shape = _fitted(draw, rows)
    table, design = frame(values), theirs.model.exog

    def ours() -> Any:
        found = cm.regress(table, y="y").diagnostics()
        assert found.breusch_pagan.p >= 0
        return found.cooks_distance

    def with_statsmodels() -> Any:
        fit = sm.OLS(values[:, -1], design).fit()
        het_breuschpagan(fit.resid, design)
        return fit.get_influence().cooks_distance[0]

    return Race(shape, ours, {"statsmodels": with_statsmodels}, read_of(values))


def _saved(figure: Figure) -> None:
    figure.savefig(io.BytesIO(), format="png")


def _blank_like(figure: Figure) -> Limit:
    def blank() -> None:
        empty = Figure(figure.get_size_inches(), figure.dpi, layout="constrained")
        for place, _ in enumerate(figure.axes):
            empty.add_subplot(1, len(figure.axes), place + 1)
        _saved(empty)

    return Limit("empty axes", blank)


def plot(draw: Draw, rows: int) -> Race:
    values, _, theirs, shape = _fitted(draw, rows)
    table, design = frame(values), theirs.model.exog

    def ours() -> Figure:
        return cm.regress(table, y="y").plot(kind=["residuals", "qq"])

    example = ours()

    def with_statsmodels() -> None:
        fit, figure = sm.OLS(values[:, -1], design).fit(), Figure(example.get_size_inches(), example.dpi)
        left, right = figure.subplots(1, 2)
        left.plot(fit.fittedvalues, fit.resid, ".")
        sm.qqplot(fit.resid, ax=right)
        _saved(figure)

    return Race(shape, lambda: _saved(ours()), {"statsmodels": with_statsmodels}, _blank_like(example))


def cca_plot(draw: Draw) -> Race:
    X, Y, shape = _two_sets(draw, 500_000, (4, 8))
    return Race(shape, lambda: _saved(cm.cca(x=X, y=Y).plot()), limit=_blank_like(cm.cca(x=X, y=Y).plot()))


def variates(draw: Draw) -> Race:
    X, Y, shape = _two_sets(draw, 1_000_000, (6, 12))
    found = cm.cca(x=X, y=Y)

    def with_numpy() -> None:
        for values, weights in [(X, found.x_weights), (Y, found.y_weights)]:
            np.matmul(values - values[0], weights)

    return Race(shape, lambda: found.transform(x=X, y=Y), {"NumPy": with_numpy}, read_of(X, Y))


def printed_report(draw: Draw) -> Race:
    values, _, theirs, shape = _fitted(draw, 1000)
    table, design = frame(values), theirs.model.exog

    def ours() -> None:
        str(cm.regress(table, y="y"))

    return Race(shape, ours, {"statsmodels": lambda: str(sm.OLS(values[:, -1], design).fit().summary())})


def hypothesis(draw: Draw) -> Race:
    table = draw.table(draw.size(1000), 4)
    fit, theirs = cm.regress(table, y="y"), smf.ols("y ~ x0 + x1 + x2 + x3", table.to_pandas()).fit()
    rivals = {"statsmodels": lambda: theirs.f_test("x0 = x1, x2 = 0").fvalue}
    return Race(by(len(table), 4), lambda: fit.test(["x0 = x1", "x2 = 0"]).f, rivals)


def nested_models(draw: Draw) -> Race:
    values, x = draw.matrix(draw.size(500_000), 9), names(9)
    table, design = frame(values), sm.add_constant(values[:, :-1])
    rivals = {
        "statsmodels": lambda: [sm.OLS(values[:, -1], design[:, :k]).fit().rsquared for k in (4, 7, 10)]
    }
    steps = [x[:3], x[3:6], x[6:]]
    return Race(by(len(table), 9), lambda: cm.compare(table, y="y", steps=steps).r2, rivals, read_of(values))


def correlations(draw: Draw, describe: bool) -> Race:
    values = draw.matrix(*draw.shape(20_000_000, (10, 20)))
    table = frame(values)

    def ours() -> Any:
        return (cm.describe(table).summary if describe else cm.moments(table)).corr()

    return Race(by(*values.shape), ours, {"NumPy": lambda: np.corrcoef(values.T)}, read_of(values))


def saved_summary(draw: Draw) -> Race:
    p, path = draw.size(100), draw.folder / "wide.moments"
    cm.moments(draw.table(5000, p)).save(path)
    limit = Limit("reading the file", path.read_bytes)
    return Race(f"{p} predictors", lambda: slopes(cm.regress(path, y="y")), limit=limit)


def printed_table(draw: Draw) -> str:
    """Means, SDs and a triangle of correlations, as a paper prints them."""
    values = draw.matrix(300, draw.size((6, 12)), factors=1, loading=0.5)
    matrix, labels = np.corrcoef(values.T), [*names(values.shape[1] - 1), "y"]
    lines = ["\t".join(["Variable", "M", "SD", *map(str, range(1, len(labels)))])]
    for place, (label, column) in enumerate(zip(labels, values.T)):
        figures = [f"{figure:.2f}" for figure in [column.mean(), column.std(), *matrix[place, :place]]]
        lines.append("\t".join([f"{place + 1}. {label}", *figures]))
    return "\n".join([*lines, "Note. N = 300."])


def from_printed_table(draw: Draw) -> Race:
    text = printed_table(draw)
    shape = f"{len(text.splitlines()) - 2} variables"
    return Race(shape, lambda: str(cm.regress(cm.read_stats(text=text), y="y")))


def exercise(draw: Draw, columns: int) -> dict[str, list[int]]:
    values = draw.random.integers(1, 20, (columns, draw.size(12)))
    return dict(zip([*names(columns - 1), "y"], values.tolist()))


def worked_regression(draw: Draw) -> Race:
    """No peer shows the steps."""
    data = exercise(draw, 3)

    def with_sympy() -> None:
        design = sympy.Matrix([[1] * len(data["y"]), data["x0"], data["x1"]]).T
        design.solve_least_squares(sympy.Matrix(data["y"]))

    def ours() -> str:
        return str(cm.worked.regress(data, y="y", x=["x0", "x1"]))

    return Race(by(len(data["y"]), 2), ours, limit=Limit("the answer alone, in SymPy", with_sympy))


def worked_cca(draw: Draw) -> Race:
    data = exercise(draw, 4)

    def with_sympy() -> None:
        values = sympy.Matrix(list(data.values()))
        totals = values * sympy.ones(values.cols, 1)
        cross = values * values.T - totals * totals.T / values.cols
        (cross[:2, :2].inv() * cross[:2, 2:] * cross[2:, 2:].inv() * cross[2:, :2]).eigenvects()

    def ours() -> str:
        return str(cm.worked.cca(data, x=["x0", "x1"], y=["x2", "y"]))

    return Race(f"{len(data['y'])} × (2 + 2)", ours, limit=Limit("the answer alone, in SymPy", with_sympy))


job(LARGE, "CCA", TWICE, canonical, 500_000, (8, 14))
job(MORE, "CCA of about 50 + 50", TWICE, canonical, 100_000, (40, 60))
job(MORE, "CCA of about 300 + 300", TWICE, canonical, 15_000, 300)
job(SMALL, "CCA, up to 100 rows", NO_SLOWER, canonical, 100, (3, 5))
job(MORE, "CCA, up to 10k rows", NO_SLOWER, canonical, 10_000, (4, 9))
job(MORE, "CCA, up to 100k rows", NO_SLOWER, canonical, 100_000, (4, 9))
job(OTHER, "CCA with 999 permutations", TWICE, permutation_test, 1000, (8, 12))
job(MORE, "CCA with 5 folds", NO_GOAL, cca_option, 500_000, (8, 12), folds=5)
job(MORE, "CCA, ridge by cross-validation", NO_GOAL, cca_option, 500_000, (8, 12), ridge="cv")
job(MORE, "CCA with 1,000 bootstrap samples", NO_GOAL, cca_option, 1000, (8, 12), bootstrap=1000)
job(MORE, "Wide CCA, ridge by cross-validation", NO_GOAL, cca_option, 200, 10_000, 10_000, ridge="cv")
job(MORE, "CCA for each group", NO_GOAL, cca_by_column, "by")
job(MORE, "CCA with a confound", NO_GOAL, cca_by_column, "partial")
job(MORE, "CCA variates", NO_GOAL, variates)
job(MORE, "CCA and its plots", NO_GOAL, cca_plot)
job(MORE, "Predictions", NO_GOAL, prediction, 2_000_000, None)
job(OTHER, "Predictions with intervals", TWICE, prediction, 1_000_000, "prediction")
job(OTHER, "A fit and its diagnostics", TWICE, diagnostics, 1_000_000)
job(OTHER, "A fit and two plots", TWICE, plot, 1_000_000)
job(MORE, "A small fit and two plots", NO_GOAL, plot, 300)
job(MORE, "A fit and its printed report", TWICE, printed_report)
job(MORE, "A test of restrictions", TWICE, hypothesis)
job(MORE, "Three nested models", TWICE, nested_models)
job(MORE, "Correlations", TWICE, correlations, describe=False)
job(MORE, "describe", TWICE, correlations, describe=True)
job(OTHER, "A fit from a saved summary", NO_GOAL, saved_summary)
job(MORE, "A report from a printed table", NO_GOAL, from_printed_table)
job(OTHER, "A worked regression", NO_GOAL, worked_regression)
job(MORE, "A worked CCA", NO_GOAL, worked_cca)
