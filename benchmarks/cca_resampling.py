"""Time CCA's permutation test against cca-zoo's, and its folds, bootstrap and row-space fit, on synthetic data.

Run: python benchmarks/cca_resampling.py
"""

import functools
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from harness import best_time

import comoment as cm

PERMUTATIONS = 999


def related(rows, p, q):
    """Two sets with one factor in common, and unequal means and scales."""
    rng = np.random.default_rng(0)
    shared = 0.3 * rng.standard_normal((rows, 1))
    sets = [rng.standard_normal((rows, size)) + shared * rng.standard_normal(size) for size in (p, q)]
    return [
        (values + rng.uniform(-50, 50, len(values.T))) * rng.uniform(1, 99, len(values.T)) for values in sets
    ]


def seconds(call, *arguments, **options):
    return best_time(functools.partial(call, *arguments, **options))[0]


def permutation_tests():
    from cca_zoo.linear import CCA
    from cca_zoo.model_selection import permutation_test_significance

    print(f"| {PERMUTATIONS} permutations | comoment | cca-zoo | Ratio |\n|---|---|---|---|")
    for rows, p, q in [(100, 5, 5), (1000, 10, 10), (10_000, 10, 10), (1000, 50, 50)]:
        x, y = related(rows, p, q)
        ours = seconds(cm.cca, x=x, y=y, permutations=PERMUTATIONS)
        theirs = seconds(permutation_test_significance, CCA(min(p, q)), [x, y], PERMUTATIONS, 0)
        print(
            f"| {rows:,} × ({p} + {q}) | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.0f}× |", flush=True
        )


def time_and_memory(shape, options):
    x, y = related(*shape)
    taken = seconds(cm.cca, x=x, y=y, **options)
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def other_jobs():
    jobs = [
        ((500_000, 10, 10), {"folds": 5}),
        ((500_000, 10, 10), {"ridge": "cv"}),
        ((1000, 10, 10), {"bootstrap": 1000}),
        ((200, 20_000, 10), {"ridge": "cv"}),
        ((200, 10_000, 10_000), {"ridge": "cv"}),
        ((200, 10_000, 10_000), {"ridge": 100, "permutations": PERMUTATIONS}),
    ]
    print("| Rows × variables | Options | Time | Peak memory, with the data |\n|---|---|---|---|")
    # A fresh process for each job, so that the peak is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for shape, options in jobs:
            taken, peak = pool.submit(time_and_memory, shape, options).result()
            shown = ", ".join(f"{name}={value!r}" for name, value in options.items())
            size = "{:,} × ({:,} + {:,})".format(*shape)
            print(f"| {size} | `{shown}` | {taken:.2f} s | {peak:.0f} MB |", flush=True)


if __name__ == "__main__":
    other_jobs()
    print()
    permutation_tests()
