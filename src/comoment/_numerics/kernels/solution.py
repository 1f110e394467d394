"""Read a regression off a factor."""

import math

from comoment._numerics import fields as f
from comoment._numerics.kernels.double import power_of_two
from comoment._numerics.kernels.signature import Doubles1, Doubles2, Doubles3, Doubles4, Integers1, kernel


@kernel
def solution(
    tally: Doubles2,
    centre: Doubles3,
    chosen: Integers1,
    inverse: Doubles4,
    report: Doubles3,
    counts: Doubles1,
    spent: int,
    p: int,
    y: int,
    terms: Doubles3,
    whole: Doubles2,
) -> None:
    """Write each group's coefficients and their unit errors to `terms`, and the rest to `whole`.

    The first `p` columns of the factor are the predictors. If `terms` has room, the constant term comes first.
    """
    constant = terms.shape[2] - p
    for g in range(len(tally)):
        exponent, rank = centre[g, chosen[y], f.EXPONENT], 0.0
        for term in range(constant + p):
            i = term - constant
            row, variance, shift = inverse[g, len(chosen), 0], 1 / tally[g, f.WEIGHT], exponent
            if i >= 0:
                row, variance, shift = inverse[g, i, 0], 0.0, exponent - centre[g, chosen[i], f.EXPONENT]
                rank += report[g, i, f.KEPT]
            for j in range(max(i, 0), p):
                variance += report[g, j, f.KEPT] * row[j] ** 2
            # In two steps, since the ratio of two units may be past the range of a double.
            half = power_of_two(int(shift) >> 1) if i < 0 or report[g, i, f.KEPT] else math.nan
            rest = power_of_two(shift - (int(shift) >> 1))
            terms[0, g, term], terms[1, g, term] = (
                (0.0 - row[y]) * half * rest,
                math.sqrt(variance) * half * rest,
            )
        found = report[g, y]
        noise = max((f.NOISE * found[f.SPREAD] + f.FLOOR * found[f.UNCENTRED]) ** 2, found[f.SLACK])
        df, squares = counts[g] - rank - spent, found[f.SQUARE] if found[f.SQUARE] > noise else 0.0
        whole[0, g], whole[1, g], whole[2, g] = rank, df, squares
        whole[3, g] = math.sqrt(squares / df) if df > 0 else math.nan
