"""Read one factor of a formula, such as poly(x, 2) or C(g), as the variables that it stands for."""

import math
from dataclasses import replace

from comoment._design.formula import arguments
from comoment._design.formula.arguments import BadTerm, function_of
from comoment._design.formula.compiler import Compiler, levels_in
from comoment._design.formula.expressions import CategoryOptions, Expression
from comoment._design.formula.nodes import Constant, Fold, Learn, Node, Read, gives_labels, gives_truths
from comoment._design.formula.syntax import Call, Name, Tree, unbracketed
from comoment._design.formula.transforms import OrthogonalPolynomial, Spline, SplineBasis
from comoment._moments.layout import Level
from comoment._sources.base import Kind

_MOST_SPLINE_COLUMNS = 200


def read_variables(tree: Tree, name: str, compiler: Compiler) -> list[Expression]:
    tree = unbracketed(tree)
    function = function_of(tree)
    if isinstance(tree, Call) and function in ("poly", "bs", "ns"):
        nodes = _polynomial(tree, compiler) if function == "poly" else _spline(tree, compiler)
        return [Expression(f"{name}[{number}]", node) for number, node in enumerate(nodes, 1)]
    if function in ("C", "factor", "relevel"):
        return [Expression(name, *_category(tree, compiler))]
    node = compiler.varying(tree)
    if gives_labels(node):
        return [Expression(name, node, CategoryOptions())]
    is_boolean = gives_truths(node) or (
        isinstance(node, Read) and compiler.kind_of(node.column) is Kind.BOOLEAN
    )
    return [Expression(name, node, is_boolean=is_boolean)]


def _category(tree: Tree, compiler: Compiler) -> tuple[Node, CategoryOptions]:
    """These nest, as in relevel(factor(g), "b"), and each adds to the options of the one inside."""
    tree, function = unbracketed(tree), function_of(unbracketed(tree))
    if not isinstance(tree, Call) or function not in ("C", "factor", "relevel"):
        node = compiler.varying(tree)
        return replace(node, as_labels=True) if isinstance(node, Read) else node, CategoryOptions()
    if function == "relevel":
        by_name = arguments.bound(tree, ["x", "ref"])
    else:
        by_name = arguments.bound(
            tree, ["x"], ["contrasts", "levels"] if function == "C" else ["levels", "labels"]
        )
    node, options = _category(by_name["x"], compiler)
    if "levels" in by_name:
        if options.declared:
            raise BadTerm("orders its levels twice. Keep one of the orders")
        order = levels_in(by_name["levels"])
        if len(set(map(str, order))) < len(order):
            raise BadTerm("lists a level twice")
        options = replace(options, order=order, lists_every_level=function == "factor")
    if "labels" in by_name:
        new_names = levels_in(by_name["labels"])
        if "levels" not in by_name or len(new_names) != len(options.order):
            raise BadTerm("needs levels= beside labels=, with one label for each level")
        options = replace(options, new_names=new_names)
    if "ref" in by_name:
        baseline = _one_level(by_name["ref"])
        options = replace(options, baseline=baseline, baseline_may_be_place=type(baseline) is int)
    if "contrasts" in by_name:
        options = _with_contrasts(options, unbracketed(by_name["contrasts"]))
    return node, options


def _one_level(tree: Tree) -> Level:
    first, *others = levels_in(tree)
    if others:
        raise BadTerm("names several levels as its baseline. Name one")
    return first


def _with_contrasts(options: CategoryOptions, tree: Tree) -> CategoryOptions:
    call = tree if isinstance(tree, Call) else Call(tree.text if isinstance(tree, Name) else "", ())
    name = call.function or str(getattr(tree, "value", ""))
    if name in ("contr.sum", "sum", "Sum") and not (call.arguments or call.keywords):
        return replace(options, sums_to_zero=True)
    if name in ("contr.treatment", "treatment", "Treatment"):
        baselines = list(arguments.bound(call, [], ["ref", "base"]).values())
        if len(baselines) > 1:
            raise BadTerm('takes only the baseline, by its name, as in contr.treatment("web")')
        return replace(
            options, sums_to_zero=False, baseline=_one_level(baselines[0]) if baselines else options.baseline
        )
    raise BadTerm(
        'takes contr.treatment("baseline"), contr.sum or levels=[...]. For a trend, use poly() of a score'
    )


def _polynomial(call: Call, compiler: Compiler) -> list[Node]:
    by_name = arguments.bound(call, ["x"], ["degree", "raw"])
    x, highest = compiler.varying(by_name["x"]), arguments.whole_number(by_name, "degree", 1, range(1, 21))
    degrees = range(1, highest + 1)
    if arguments.flag(by_name, "raw", False):
        return [Fold(("power",), (x, Constant(degree))) for degree in degrees]
    return [Learn(OrthogonalPolynomial(degree, highest), x) for degree in degrees]


def _spline(call: Call, compiler: Compiler) -> list[Node]:
    is_natural = function_of(call) == "ns"
    options = ["df", "knots", "degree", "intercept", "Boundary.knots", "lower_bound", "upper_bound"]
    if is_natural:
        options.remove("degree")
    by_name = arguments.bound(call, ["x"], options)
    degree = arguments.whole_number(by_name, "degree", 3, range(1, 11))
    basis = SplineBasis(
        is_natural, degree, arguments.flag(by_name, "intercept", False), 0, (), _boundary(by_name)
    )
    if "knots" in by_name:
        knots = _finite_numbers(by_name["knots"])
        basis = replace(basis, inner_count=len(knots), inner=knots)
        if "df" in by_name or basis.width > _MOST_SPLINE_COLUMNS:
            raise BadTerm(f"takes df or knots, not both, for up to {_MOST_SPLINE_COLUMNS} columns")
    elif "df" in by_name:
        df = arguments.whole_number(by_name, "df", 0, range(basis.width, _MOST_SPLINE_COLUMNS + 1))
        basis = replace(basis, inner_count=df - basis.width, inner=None if df > basis.width else ())
    low, high = basis.boundary
    constants = None if low is None or high is None or basis.inner is None else (low, high, *basis.inner)
    if constants and (fault := Spline(basis, 0).fault(constants)):
        raise BadTerm(fault)
    x = compiler.varying(by_name["x"])
    return [Learn(Spline(basis, column), x, constants) for column in range(basis.width)]


def _boundary(by_name: dict[str, Tree]) -> tuple[float | None, float | None]:
    ends = [
        _finite_numbers(by_name[end]) if end in by_name else (None,) for end in ("lower_bound", "upper_bound")
    ]
    both = _finite_numbers(by_name["Boundary.knots"]) if "Boundary.knots" in by_name else (*ends[0], *ends[1])
    if len(both) != 2 or ("Boundary.knots" in by_name and ends != [(None,), (None,)]):
        raise BadTerm("needs one lower and one upper boundary, as in Boundary.knots=c(0, 100)")
    return both[0], both[1]


def _finite_numbers(tree: Tree) -> tuple[float, ...]:
    numbers = sorted(float(arguments.number(item)) for item in arguments.items(tree))
    if not all(map(math.isfinite, numbers)):
        raise BadTerm("has a knot that is infinite")
    return tuple(numbers)
