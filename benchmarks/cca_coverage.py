"""How often the 95% bootstrap intervals of CCA and PLS cover, over a grid of synthetic designs.

    python benchmarks/cca_coverage.py [PATTERN] [--runs 400] [--resamples 199]

It fails if any pair's coverage is below 92%. With few runs, that can happen by chance.

Tied pairs have no loadings of their own: any rotation of them does as well. The truth is then one such rotation, fixed
before the samples are drawn. That is the limit of a near tie, and stricter than taking the one nearest to each sample.
"""

import argparse
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import comoment as cm

TARGET = 0.92
_FEWEST_SHOWN = 25  # samples, for the coverage among them to be worth printing


class Design(NamedTuple):
    rows: int
    p: int
    q: int
    correlations: tuple[float, ...]
    tails: str = "normal"
    """Or "t5", in which a whole row is extreme at once; "skewed", with exponential sources; or "lognormal"."""
    within: float = 0.4
    """The correlation of neighbours in a set. At 0, the variables are the variates."""
    family: int = 1
    confounds: int = 0
    options: Mapping[str, Any] = {}
    """Those of `cm.cca`, or {"pls": True}."""
    parted: int = 1
    """Each run takes, of this many samples, the one whose first two pairs lie furthest apart. Few others would
    show those pairs' loadings."""


_TIED = (0.2, 0.18, 0.15)
DESIGNS = {
    "nearly tied": Design(300, 3, 3, _TIED),
    "nearly tied, 5 + 4": Design(300, 5, 4, _TIED),
    "nearly tied, t5": Design(300, 3, 3, _TIED, "t5"),
    "tied, weak": Design(300, 3, 3, (0.17, 0.17, 0.17)),
    "tied": Design(200, 4, 3, (0.5, 0.5, 0.5)),
    "tied, two pairs": Design(500, 2, 2, (0.6, 0.6)),
    "nearly tied, two pairs": Design(500, 2, 2, (0.6, 0.55)),
    "close": Design(300, 3, 3, (0.6, 0.5, 0.2)),
    "close, pure": Design(300, 3, 3, (0.6, 0.48), within=0),
    "textbook, fitness": Design(20, 3, 3, (0.8, 0.2, 0.07)),
    "textbook, head sizes": Design(25, 2, 2, (0.79, 0.05)),
    "textbook, sales": Design(50, 3, 4, (0.99, 0.88, 0.38)),
    "textbook, school": Design(600, 3, 5, (0.46, 0.17, 0.1)),
    "textbook, 5 + 5": Design(100, 5, 5, (0.7, 0.5, 0.3)),
    "textbook, pure": Design(200, 4, 4, (0.7, 0.3), within=0),
    "large sample": Design(2000, 3, 3, (0.7, 0.45, 0.2)),
    "one pair of variables": Design(40, 1, 1, (0.4,)),
    "one response": Design(100, 6, 1, (0.4,)),
    "zero": Design(100, 3, 3, ()),
    "zero, t5": Design(100, 4, 3, (), "t5"),
    "one real of 10": Design(200, 10, 10, (0.6,)),
    "few rows": Design(40, 10, 10, (0.8, 0.5)),
    "few rows, strong": Design(40, 16, 2, (0.9, 0.7)),
    "t5": Design(100, 3, 3, (0.7, 0.4), "t5"),
    "t5, large": Design(600, 3, 2, (0.7, 0.3), "t5"),
    "lognormal": Design(200, 3, 2, (0.6, 0.3), "lognormal"),
    "skewed": Design(100, 3, 3, (0.7, 0.4), "skewed"),
    "15 families": Design(60, 3, 2, (0.8, 0.4), family=4),
    "10 families": Design(40, 2, 2, (0.7, 0.3), family=4),
    "t5, few rows": Design(30, 2, 2, (0.7, 0.3), "t5"),
    "lognormal, few rows": Design(50, 1, 1, (0.6,), "lognormal"),
    "weak": Design(300, 2, 2, (0.3, 0.1)),
    "confounds": Design(80, 3, 3, (0.8, 0.4), confounds=10),
    "ridge": Design(150, 6, 4, (0.7, 0.3), options={"ridge": 0.5}),
    "ridge, nearly tied": Design(300, 3, 3, _TIED, options={"ridge": 0.5}),
    "ridge, t5": Design(200, 5, 4, (0.85, 0.4), "t5", options={"ridge": 1}),
    "components": Design(200, 8, 6, (0.8, 0.5), within=0.7, options={"components": (3, 2)}),
    "ridge, strong": Design(60, 12, 8, (0.95,), options={"ridge": 0.05}),
    "PLS": Design(400, 6, 4, (0.7, 0.3), options={"pls": True}),
    "PLS, skewed": Design(150, 4, 3, (0.8, 0.3), "skewed", options={"pls": True}),
    "PLS, close": Design(300, 3, 3, (0.6, 0.45), within=0, options={"pls": True}),
    "PLS, zero": Design(100, 4, 3, (), options={"pls": True}),
    "parted, tied": Design(500, 2, 2, (0.6, 0.6), parted=30),
    "parted, tied, pure": Design(200, 3, 3, (0.7, 0.7, 0.2), within=0, parted=30),
    "parted, three tied": Design(200, 4, 3, (0.5, 0.5, 0.5), parted=60),
    "parted, tied, t5": Design(300, 3, 2, (0.7, 0.7), "t5", parted=30),
    "parted, tied, few rows": Design(50, 2, 2, (0.85, 0.85), parted=30),
    "parted, .60 and .59": Design(500, 2, 2, (0.6, 0.59), parted=30),
    "parted, .60 and .57": Design(500, 2, 2, (0.6, 0.57), parted=10),
    "parted, ridge": Design(300, 3, 3, (0.6, 0.6), within=0, options={"ridge": 0.5}, parted=30),
    "parted, PLS": Design(300, 3, 3, (0.6, 0.59), within=0, options={"pls": True}, parted=30),
}


def _mixing(size: int, within: float) -> np.ndarray:
    """From a set's variates to its variables."""
    if not within:
        return np.eye(size)
    rotation = np.linalg.qr(np.random.default_rng(size).standard_normal((size, size))).Q
    return rotation @ np.linalg.cholesky(within ** np.abs(np.subtract.outer(*[np.arange(size)] * 2))).T


def _root(design: Design) -> np.ndarray:
    """From independent sources to x and y."""
    p, q = design.p, design.q
    root = np.eye(p + q)
    for pair, rho in enumerate(design.correlations):
        root[pair, p + pair], root[p + pair, p + pair] = rho, np.sqrt(1 - rho**2)
    return np.hstack([root[:, :p] @ _mixing(p, design.within), root[:, p:] @ _mixing(q, design.within)])


def _pairs(design: Design, root: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The method's criteria, correlations and loadings, from its definition. `root` has columns of norm 1."""
    options = design.options
    sets, whitenings = np.hsplit(root, [design.p]), []
    for own, kept in zip(sets, options.get("components", (None, None))):
        variances, axes = (part[..., ::-1][..., :kept] for part in np.linalg.eigh(own.T @ own))
        whitenings.append(axes if "pls" in options else axes / np.sqrt(variances + options.get("ridge", 0)))
    x, y = map(np.matmul, sets, whitenings)
    left, criteria, right = np.linalg.svd(x.T @ y, full_matrices=False)
    u, v = (own / np.linalg.norm(own, axis=0) for own in (x @ left, y @ right.T))
    return criteria, np.abs((u * v).sum(axis=0)).round(12), np.vstack([sets[0].T @ u, sets[1].T @ v])


def _sample(design: Design, root: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, dict[str, Any]]:
    """Rows, and the options that name their families and confounds."""
    shape, options = (design.rows, design.p + design.q), {}
    sources = rng.exponential(size=shape) if design.tails == "skewed" else rng.standard_normal(shape)
    if design.tails == "lognormal":
        sources = np.exp(sources)
    if design.tails == "t5":
        sources /= np.sqrt(rng.chisquare(5, (design.rows, 1)))
    if design.family > 1:
        options["groups"] = np.arange(design.rows) // design.family
        sources += rng.standard_normal(shape)[options["groups"]]
    values = sources @ root
    if design.confounds:
        options["partial"] = rng.standard_normal((design.rows, design.confounds))
        values += options["partial"].sum(axis=1, keepdims=True)
    return values, options


def _gap(design: Design, values: np.ndarray) -> float:
    centred = values - values.mean(axis=0)
    first, second, *_ = _pairs(design, centred / np.linalg.norm(centred, axis=0))[0]
    return float(first - second)


def _fitted(design: Design, rng: np.random.Generator, **options: Any) -> Any:
    root = _root(design)
    samples = [_sample(design, root, rng) for _ in range(design.parted)]
    values, named = max(samples, key=lambda own: _gap(design, own[0])) if design.parted > 1 else samples[0]
    options |= named | dict(design.options)
    analysis = cm.pls if options.pop("pls", False) else cm.cca
    return analysis(x=values[:, : design.p], y=values[:, design.p :], **options)


class Coverage(NamedTuple):
    """Each is runs × pairs, with NaN where the intervals were withheld."""

    correlations: np.ndarray
    loadings: np.ndarray
    """The share of the pair's loadings that were covered."""
    widths: np.ndarray
    sample_errors: np.ndarray
    corrected_errors: np.ndarray


def simulate(design: Design, runs: int, resamples: int, seed: int = 0) -> Coverage:
    def covers(limits: np.ndarray, truth: np.ndarray) -> np.ndarray:
        inside = (limits[..., 0] <= truth + 1e-9) & (truth - 1e-9 <= limits[..., 1])
        return np.where(np.isnan(limits[..., 0]), np.nan, inside)

    rng, found = np.random.default_rng(seed), []
    _, correlations, loadings = _pairs(design, _root(design))
    for run in range(runs):
        fit = _fitted(design, rng, bootstrap=resamples, seed=run)
        signs = np.sign((np.vstack([fit.x_loadings, fit.y_loadings]) * loadings).sum(axis=0))
        of_loadings = covers(np.vstack([fit.x_loadings_ci, fit.y_loadings_ci]), loadings * signs)
        limits = fit.correlation_ci
        if design.parted > 1 and not design.options:
            limits = (
                limits * np.nan
            )  # Every sample shows these, so chosen ones say nothing of their coverage.
        errors = fit.correlations - correlations, fit.corrected_correlations - correlations
        found.append(
            [covers(limits, correlations), of_loadings.mean(axis=0), np.ptp(limits, axis=1), *errors]
        )
    return Coverage(*np.swapaxes(found, 0, 1))


def _described(covered: np.ndarray) -> tuple[str, bool]:
    """One pair's coverage among the samples that showed an interval, and whether it falls short."""
    shown = covered[~np.isnan(covered)]
    if len(shown) < _FEWEST_SHOWN:
        return f"({len(shown)})" if len(shown) else "-", False
    is_short = shown.mean() < TARGET
    return f"{100 * shown.mean():.0f}" + (f" ({len(shown)})" if len(shown) < len(covered) else ""), is_short


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("designs", nargs="?", default="", help="a regular expression, sought in their names")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--resamples", type=int, default=199)
    parser.add_argument("--seed", type=int, default=0)
    options, short, seldom_shown = parser.parse_args(), [], []
    print("Percent covered for the first four pairs; in brackets, how many samples showed it, if not all.\n")
    print("| Design | Shape | Correlations | Loadings | First pair: width | Bias | Corrected |")
    print("|---|---|---|---|--:|--:|--:|")
    for name, design in DESIGNS.items():
        if not re.search(options.designs, name):
            continue
        found = simulate(design, options.runs, options.resamples, options.seed)
        for covered in [*found.correlations.T, *found.loadings.T]:
            if len(shown := covered[~np.isnan(covered)]) < _FEWEST_SHOWN:
                seldom_shown += shown.tolist()
        cells = [list(map(_described, own.T)) for own in (found.correlations, found.loadings)]
        if any(is_short for own in cells for _, is_short in own):
            short.append(name)
        correlations, loadings = (", ".join(text for text, _ in own[:4]) for own in cells)
        shown = ~np.isnan(found.widths[:, 0])
        first = " | ".join(f"{own[shown, 0].mean():z.2f}" if shown.any() else "-" for own in found[2:])
        shape = f"{design.rows} × ({design.p} + {design.q})"
        print(f"| {name} | {shape} | {correlations} | {loadings} | {first} |", flush=True)
    if seldom_shown:
        print(
            f"\nOf the {len(seldom_shown)} shown too seldom to count apart, {np.mean(seldom_shown):.0%} covered."
        )
    if short:
        sys.exit(f"Short of {TARGET:.0%}: {'; '.join(short)}.")


if __name__ == "__main__":
    main()
