"""Entry-by-entry arithmetic on `Twofold` matrices, and the sums of squares that need it."""

import numpy as np

from comoment._numerics import fields as f
from comoment._numerics.project import about_zero
from comoment._numerics.sums import Sums
from comoment._numerics.twofold import Twofold


def difference(left: Twofold, right: Twofold) -> Twofold:
    """Exactly zero where the two are the same."""
    a, b = left.rounded, -right.rounded
    high = a + b
    kept = high - a
    low = (a - (high - kept)) + (b - kept) + (left.words[:, :, 1] - right.words[:, :, 1])
    total = high + low
    return Twofold.of_words(total, (high - total) + low)


def quotient(totals: np.ndarray, counts: np.ndarray) -> Twofold:
    """A matrix over whole numbers below 2²⁶."""
    high = totals / counts
    fractions, exponents = np.frexp(high)
    head = np.ldexp(np.rint(np.ldexp(fractions, 26)), exponents - 26)  # each half times a count is exact
    remainder = (totals - head * counts) - (high - head) * counts
    return Twofold.of_words(high[None], (remainder / counts)[None])


def centres_of(sums: Sums, about: Sums | None = None) -> Twofold:
    """Groups × 1 × columns: the means less those of `about`, in the scaled units of `sums`."""
    about = about or sums._replace(centre=about_zero(sums.centre))
    return Twofold(sums.mean_gaps(range(sums.width), about, sums).words.transpose(3, 0, 2, 1))


def squares_about(sums: Sums, about: Sums, weights: Twofold, centred: bool = True) -> np.ndarray:
    """Groups × combinations: sums of squares of combinations of the columns, measured from `about`'s means.

    The weights and the result's units are those of `about`. Unless `centred`, columns are measured from zero.
    """
    weights = weights.rescaled(sums.exponents() - about.exponents())
    spread = weights.T @ (Twofold(sums.cross.transpose(0, 1, 3, 2)) @ weights)
    gaps = (centres_of(sums, about if centred else None) @ weights).rounded[:, 0]
    within = np.maximum(np.diagonal(spread.rounded, axis1=1, axis2=2), 0)
    return np.asarray(within + sums.total_weight[:, None] * gaps**2)


def with_products_added(sums: Sums, rows: Sums) -> Sums:
    """The same counts and means, with the products about zero of some rows that are in their scaled units."""
    # Rows and their mirror images have a mean of zero, and twice those products.
    mirrored = rows._replace(centre=rows.centre.copy())
    mirrored.centre[..., f.ORIGIN :] *= -1
    mirrored.add(rows, np.arange(len(rows.tally)))
    exponents = mirrored.exponents()
    products = np.ldexp(mirrored.cross, (exponents[:, :, None] + exponents[:, None, :] - 1)[..., None])
    total = difference(Twofold(sums.cross.mT), -Twofold(products.mT))
    return sums._replace(cross=np.ascontiguousarray(total.words.mT))
