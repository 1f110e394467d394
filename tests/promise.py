"""Hold a fit to the accuracy promise."""

from exact import digits

import comoment as cm


def assert_promise(data, exact, x, y, intercept=True, **options):
    expected, promise = exact.least_squares(x, y, intercept)
    fit = cm.regress(data, y=f"x{y}", x=[f"x{place}" for place in x], intercept=intercept, **options)
    assert fit.aliased == []
    assert digits(fit, expected) >= promise
