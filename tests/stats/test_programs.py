"""Scripts, programs' output, and signs that are easily lost. All figures are synthetic."""

import numpy as np
import pandas as pd
import pytest

from comoment import ComomentError, read_stats

NAMES = 'names = c("a", "b", "c")'
CORRELATIONS = [[1, 0.3, 0.2], [0.3, 1, -0.4], [0.2, -0.4, 1]]
LOWER = "lower <- '\n1\n.3 1 # stress\n.2 -.4 1'\n"


def matrix(stats):
    return [[float(figure) for figure in row] for row in stats.matrix]


@pytest.mark.parametrize(
    "script",
    [
        f"{LOWER}S <- getCov(lower, sds=c(2,3,4), {NAMES})",
        f"{LOWER}sds <- c(2, 3, 4)\nS <- getCov(lower,\n  sds = sds,\n  {NAMES})",
        f"{LOWER}s = '2 3 4'; v <- c('a', 'b', 'c')\nS <- lavaan::getCov(lower, TRUE, TRUE, s, v)",
        f"S <- getCov('1 .3 1 .2 -.4 1', sd = c(2, 3, 4), {NAMES})",
        f"{LOWER}R <- getCov(lower, {NAMES})\nS <- cor2cov(R, sds = c(2, 3, 4))",
        f"getCov(c(.3, .2, -.4), diagonal = FALSE, sds = c(2, 3, 4), {NAMES})",
        f"getCov('1, .3, .2; 1, -.4; 1', lower = F, sds = c(2, 3, 4), {NAMES})",
    ],
)
def test_get_cov_is_read_however_its_arguments_are_given(script):
    stats = read_stats(text=script)
    assert (stats.names, matrix(stats), stats.variances) == (("a", "b", "c"), CORRELATIONS, (4, 9, 16))


def test_get_cov_fills_an_upper_triangle_by_rows():
    stats = read_stats(
        text="getCov('.1 .2 .3 .4 .5 .6', lower=FALSE, diagonal=FALSE, names=paste0('x', 1:4))"
    )
    assert stats.names == ("x1", "x2", "x3", "x4")
    assert matrix(stats)[:2] == [[1, 0.1, 0.2, 0.3], [0.1, 1, 0.4, 0.5]]


def test_a_script_gives_covariances_means_and_n_and_its_other_figures_are_accounted_for():
    stats = read_stats(
        text="x <- '4\n.3 5\n.2 .4 6'\nS <- getCov(x)\nm <- c(3, 1, 2)\nsize <- 120\n"
        "fit <- sem('a ~ 0.5*b', sample.cov = S, sample.mean = m, sample.nobs = size)"
    )
    assert matrix(stats) == [[4, 0.3, 0.2], [0.3, 5, 0.4], [0.2, 0.4, 6]]
    assert (stats.is_correlation, stats.means, stats.n) == (False, (3, 1, 2), 120)
    assert dict(stats.details)["Figures not used"].startswith("1 ")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("getCov(lower, sds = sqrt(v))", "sds= cannot be read"),
        ("s <- c(2, 3, 4)\ns <- s / 2\ngetCov(lower, sds = s)", "sds= cannot be read"),
        ("getCov(lower, names = c('a', 'b'))", "2 names for a matrix of 3"),
        ("getCov('1 .3 1 .2 1')", "5 figures"),
        ("getCov('4 .3 5', sds = c(2, 3))", "not all 1"),
        ("A <- getCov(lower)\nB <- getCov(lower)", "more than once"),
    ],
)
def test_a_script_that_cannot_be_read_is_refused_with_the_cause(call, cause):
    with pytest.raises(ComomentError, match=cause):
        read_stats(text=LOWER + call)


@pytest.mark.parametrize("layout", ["a b c\n{matrix}\n{margins}", "a b c\n{margins}\n{matrix}"])
def test_means_and_sds_that_count_up_are_not_column_numbers(layout):
    text = layout.format(matrix="a 1\nb .3 1\nc .2 -.4 1", margins="Mean 3 1 2\nSD 2 3 4")
    stats = read_stats(text=text)
    assert (matrix(stats), stats.means, stats.variances) == (CORRELATIONS, (3, 1, 2), (4, 9, 16))


def test_mplus_sample_statistics_are_found_among_its_other_output():
    stats = read_stats(
        text="""
SUMMARY OF ANALYSIS

Number of groups                       1
Number of observations               200
Number of dependent variables          2
Convergence criterion          0.500D-04

SAMPLE STATISTICS

           Means
              Y             X
              ________      ________
                1.500        -2.500

           Covariances
              Y             X
              ________      ________
 Y              4.000
 X              1.200     0.160D+02

     MAXIMUM LOG-LIKELIHOOD VALUE FOR THE UNRESTRICTED (H1) MODEL IS -2124.388

           Model Estimated Covariances/Correlations/Residual Correlations
              Y             X
              ________      ________
 Y              3.900
 X              1.100        15.000
"""
    )
    assert (stats.names, stats.n, stats.means) == (("Y", "X"), 200, (1.5, -2.5))
    assert matrix(stats) == [[4, 1.2], [1.2, 16]]


@pytest.mark.parametrize(
    "rows",
    [
        "1. a –\n2. b – .31 –\n3. c .20 – .45 –",
        "1. a\n2. b – .31\n3. c .20 – .45",
        "1. a 1 – .31 .20\n2. b 1 .45\n3. c 1",
        "1. a – .31 .20\n2. b .45\n3. c",
    ],
)
def test_a_dash_that_could_be_a_minus_sign_is_named(rows):
    with pytest.raises(ComomentError, match=r'"– \.31" could be a minus sign'):
        read_stats(text=f"Variable 1 2 3\n{rows}")


def test_a_diagonal_of_dashes_is_no_minus_sign():
    assert matrix(read_stats(text="Variable 1 2 3\n1. a – .3 .2\n2. b – –.4\n3. c –")) == CORRELATIONS


def test_a_raised_minus_sign_is_kept():
    html = "<table><tr><td><td>a<td>b<tr><td>a<td>1<tr><td>b<td><sup>−</sup>.31<sup>a</sup><td>1</table>"
    assert matrix(read_stats(text=html))[0][1] == -0.31


@pytest.mark.parametrize(
    "text",
    [
        "     Weight  Waist  Pulse\nChins  -.39  -.55  .15\nSitups  -.49  -.65  .23",
        "     Weight  Waist\nChins  .39  .55\nSitups  .49  .65",
        "     Weight  Waist\nChins  .39  .55\nSitups  .49  .65\nJumps  .23  .19",
    ],
)
def test_one_set_against_another_is_refused_as_such(text):
    with pytest.raises(ComomentError, match="correlations within each set"):
        read_stats(text=text)


SIMPLIS_GROUPS = (
    "Group 1: Boys\nObserved Variables: a b c\nCovariance Matrix\n4\n1 9\n.8 2 16\nSample Size: 120\n",
    "Group 2: Girls\nCorrelation Matrix\n1\n.3 1\n.2 -.4 1\nSample Size: 130\n",
)


def test_simplis_with_several_groups_is_refused_with_a_remedy_that_works():
    with pytest.raises(ComomentError, match=r"2 groups.*Keep the Observed Variables"):
        read_stats(text="".join(SIMPLIS_GROUPS))
    stats = read_stats(text="Observed Variables: a b c\n" + SIMPLIS_GROUPS[1])
    assert (matrix(stats), stats.n) == (CORRELATIONS, 130)
    assert read_stats(text=SIMPLIS_GROUPS[0]).n == 120


def test_mplus_tech4_gives_its_means_and_covariances_and_not_their_errors():
    sections = {
        "ESTIMATED MEANS": "   1.500  -2.500",
        "S.E. FOR ESTIMATED MEANS": "   0.100  0.200",
        "ESTIMATED COVARIANCE MATRIX": "F1  4.000\nF2  -1.800  9.000",
        "S.E. FOR ESTIMATED COVARIANCE MATRIX": "F1  0.400\nF2  0.180  0.900",
        "ESTIMATED CORRELATION MATRIX": "F1  1.000\nF2  -0.300  1.000",
        "TWO-TAILED P-VALUE FOR ESTIMATED CORRELATION MATRIX": "F1  0.000\nF2  0.020  0.000",
    }
    text = "\n\n".join(
        f"{title} FOR THE LATENT VARIABLES\n    F1    F2\n    ________  ________\n{rows}"
        for title, rows in sections.items()
    )
    stats = read_stats(text=text)
    assert (stats.names, stats.means, matrix(stats)) == (("F1", "F2"), (1.5, -2.5), [[4, -1.8], [-1.8, 9]])
    assert "estimates from a model" in stats.notes[0]


@pytest.mark.parametrize(
    ("declared", "figures"),
    [
        ("a b c d /FORMAT=UPPER NODIAGONAL", ".1 .2 .3 .4 .5 .6"),
        ("a b c d /FORMAT=FREE UPPER NODIAG /CONTENTS=MEAN CORR", "5 6 7 8 .1 .2\n.3 .4 .5 .6"),
        ("ROWTYPE_ a b c d /FORMAT=FREE UPPER NODIAGONAL", "N 9 9 9 9 CORR .1 .2 .3 .4 .5 .6"),
        ("a b c d /FORMAT=FREE NODIAGONAL", ".1 .2 .4 .3 .5 .6"),
        ("a b c d /FORMAT=FREE UPPER", "1 .1 .2 .3 1 .4 .5 1 .6 1"),
        ("a, b, c, d /FORMAT=FREE, UPPER, NODIAGONAL", ".1,.2,.3,.4,.5,.6"),
        ("a b c d /FOR UPP NOD /CON=SD,CORR", "1 2 3 4 .1+.2+.3 .4 .5 .6"),
        ("a b c d /CONTENTS=CORR N_MATRIX", "1 .1 1 .2 .4 1 .3 .5 .6 1 9 9 9 9 9 9 9 9 9 9"),
    ],
)
def test_matrix_data_has_the_shape_that_it_declares_wherever_its_lines_end(declared, figures):
    stats = read_stats(text=f"MATRIX DATA VARIABLES={declared}.\nBEGIN DATA\n{figures}\nEND DATA.")
    assert matrix(stats)[:3] == [[1, 0.1, 0.2, 0.3], [0.1, 1, 0.4, 0.5], [0.2, 0.4, 1, 0.6]]


@pytest.mark.parametrize("dash", "-–−")
@pytest.mark.parametrize(
    "text",
    [
        "Variable M SD 1 2 3\n1. a ~ 0.25 1.10 —\n2. b 3.00 0.75 .3 —\n3. c 6.00 1.20 .2 -.4 —",
        "Variable M SD 1 2 3\n1. a ~ 0.25 1.10 — .3 .2\n2. b 3.00 0.75 — -.4\n3. c 6.00 1.20 —",
        "a b c\na 1\nb .3 1\nc .2 -.4 1\nMean ~ 0.25 3.00 6.00\nSD 1.1 1.2 1.3",
    ],
)
def test_a_dash_that_can_only_be_the_sign_of_a_mean_is_read_as_that(text, dash):
    stats = read_stats(text=text.replace("~", dash))
    assert (matrix(stats), stats.means) == (CORRELATIONS, (-0.25, 3, 6))
    assert "Figures not used" not in dict(stats.details)


def test_a_dash_that_could_also_be_a_missing_mean_is_named():
    text = "Variable M SD 1 2\n1. a - 0.25 1.10\n2. b 3.10 0.75 .31\n3. c 6.85 1.20 .20 .45"
    with pytest.raises(ComomentError, match=r'"- 0\.25" could be a minus sign'):
        read_stats(text=text)
    assert read_stats(text=text.replace("- ", "-")).means[0] == -0.25


@pytest.mark.parametrize("names", ["ENO", "NEO", "EON", "NKP"])
@pytest.mark.parametrize("header", ["", "Variable 1 2 3\n"])
def test_a_row_of_correlations_may_be_called_n(names, header):
    stats = read_stats(text=header + "{} 1\n{} .3 1\n{} .2 -.4 1\nN 50 50 50".format(*names))
    assert (stats.names, matrix(stats), stats.n) == (tuple(names), CORRELATIONS, 50)


@pytest.mark.parametrize("names", ["PNK", "NPK", "NKP"])
def test_a_row_that_continues_the_triangle_may_be_called_p(names):
    stats = read_stats(text="{} 1\n{} .3 1\n{} .2 .4 1".format(*names))
    assert (stats.names, matrix(stats)) == (tuple(names), np.abs(CORRELATIONS).tolist())


@pytest.mark.parametrize("rows", ["a b c\na 9\nb 1 8\nc 2 4 3", "9 1 2\n1 8 4\n2 4 3"])
def test_a_row_of_small_whole_covariances_is_not_column_numbers(rows):
    assert matrix(read_stats(text=f"{rows}\nMean 1.5 2.5 3.5")) == [[9, 1, 2], [1, 8, 4], [2, 4, 3]]


@pytest.mark.parametrize(
    ("declared", "figures", "cause"),
    [
        ("g ROWTYPE_ a b /FACTORS=g", "1 N 20 20\n2 N 20 20\n. CORR 1\n. CORR .1 1", "several groups"),
        ("a b /SPLIT=g", "1\n.1 1\n1\n.4 1", "several groups"),
        ("a b /CONTENTS=PROX", "1\n.1 1", "proximities"),
    ],
)
def test_matrix_data_that_is_not_one_samples_correlations_is_refused(declared, figures, cause):
    with pytest.raises(ComomentError, match=cause):
        read_stats(text=f"MATRIX DATA VARIABLES={declared}.\nBEGIN DATA\n{figures}\nEND DATA.")


def test_a_stacked_triangle_is_read():
    pairs = pd.DataFrame(CORRELATIONS, list("abc"), list("abc")).stack().iloc[[1, 2, 5]]
    assert matrix(read_stats(text=str(pairs))) == CORRELATIONS


def test_a_matrix_that_pandas_has_stacked_is_read():
    names = ["age", "self esteem", "mood"]
    stats = read_stats(text=str(pd.DataFrame(CORRELATIONS, names, names).stack()))
    assert (stats.names, matrix(stats)) == (tuple(names), CORRELATIONS)
