"""How a kernel declares its arguments, so that it can be compiled before anything calls it.

    @kernel
    def scale(values: Doubles2, rows: int, factor: float) -> None: ...

An array is C-ordered, and its alias ends in its number of dimensions. Results go into the arrays.
"""

import inspect
from typing import Annotated, Any, NamedTuple

from comoment._numerics.kernels.lanes import Array, Function, jit


class ArrayType(NamedTuple):
    dtype: str
    ndim: int


Doubles1 = Annotated[Array, ArrayType("float64", 1)]
Doubles2 = Annotated[Array, ArrayType("float64", 2)]
Doubles3 = Annotated[Array, ArrayType("float64", 3)]
Doubles4 = Annotated[Array, ArrayType("float64", 4)]
Integers1 = Annotated[Array, ArrayType("int64", 1)]
Integers2 = Annotated[Array, ArrayType("int64", 2)]
Codes1 = Annotated[Array, ArrayType("int32", 1)]
Bytes2 = Annotated[Array, ArrayType("uint8", 2)]

Parameter = ArrayType | type[int] | type[float]


def kernel(function: Function) -> Function:
    """Mark a function as one that Python calls, through `native.Kernel`."""
    parameters = inspect.signature(function).parameters.values()
    declared = [_declared(function.__name__, parameter) for parameter in parameters]
    compiled = jit(function)
    vars(compiled)["declared_parameters"] = declared
    return compiled


def declared_parameters(function: Any) -> list[Parameter] | None:
    """None for anything that is not a kernel."""
    return getattr(function, "declared_parameters", None)


def _declared(name: str, parameter: inspect.Parameter) -> Parameter:
    match getattr(parameter.annotation, "__metadata__", [parameter.annotation]):
        case [ArrayType() as array]:
            return array
        case [scalar] if scalar is int:
            return int
        case [scalar] if scalar is float:
            return float
    raise TypeError(
        f"In the kernel {name}, annotate {parameter.name} as int, float or an array like Doubles2."
    )
