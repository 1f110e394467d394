"""The reports of descriptions, diagnostics and fits with several responses."""

from comoment._design.description import Description
from comoment._regression.diagnostics import Diagnostics
from comoment._regression.records import Partials
from comoment._regression.several import MultiRegression
from comoment._report.document import Document, Table, count, fixed, number, p_clause, series, share, table
from comoment._report.layouts import document


@document.register
def _description(described: Description) -> Document:
    columns, whole = described.columns, document(described.summary)
    figures = {
        "n": [count(column.n) for column in columns],
        "Missing": [count(column.missing) for column in columns],
        "Mean": [number(column.mean, 6) for column in columns],
        "SD": [number(column.sd, 6) for column in columns],
    }
    labels = {"Column": [column.name for column in columns], "Kind": [column.kind for column in columns]}
    rest = whole.blocks if described.summary.by else whole.blocks[1:]
    blocks: list[Table | str] = [table("", labels, figures), f"Complete rows: {' '.join(whole.facts)}", *rest]
    read = [f"{name}: {value}" for name, value in described.read.items()]
    source = described._study.source
    return Document(f"Description of {source.label if source else 'the figures'}", read, blocks, whole.notes)


@document.register
def _diagnostics(found: Diagnostics) -> Document:
    test, rows = found.breusch_pagan, found.influential
    figures = {
        "Residual": [number(row["residuals"]) for row in rows],
        "Standardized": [fixed(2)(row["standardized"]) for row in rows],
        "Leverage": [number(row["leverage"], 3) for row in rows],
        "Cook's distance": [number(row["cooks_distance"], 3) for row in rows],
    }
    line = f"Breusch–Pagan test of constant variance: χ²({count(test.df1)}) = {number(test.chi2)}, {p_clause(test.p)}"
    influential = table("The most influential rows", {"Row": [count(row["row"]) for row in rows]}, figures)
    return Document("Diagnostics", [], [line, influential] if rows else [line], found.notes)


@document.register
def _partials(found: Partials) -> Document:
    figures = {"Partial": map(share, found.partial), "Semipartial": map(share, found.semipartial)}
    return Document(f"Correlations with {found.response}", [], [table("", {"Term": found.terms}, figures)])


@document.register
def _several(fits: MultiRegression) -> Document:
    reports = [document(fit) for fit in fits.fits]
    blocks = [block for report in reports for block in [report.title, *report.blocks]]
    return Document(f"Linear regressions of {series(fits.responses)}", reports[0].facts, blocks, fits.notes)
