"""Compile a kernel to an object file that needs nothing from Numba at run time."""

import functools
import importlib
import json
import sys
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from comoment._numerics.kernels.lanes import INDEX, INLINED, OPTIONS, emit_view
from comoment._numerics.native import SYMBOL, Signature, target_machine

_C_LIBRARY = {"log", "sqrt"}


def compiled(name: str, signature: Signature) -> bytes:
    """The object code of `kernels.<name>.<name>`, given a list of integers and addresses of NumPy objects."""
    kernel = getattr(importlib.import_module(f"{__package__}.{name}"), name)
    unwrap = _unwrapper(signature)

    def call(raw: Any) -> int:
        valid, arguments = unwrap(raw)
        if valid:
            kernel(*arguments)
        return int(valid)

    entry = numba.cfunc(types.int64(types.CPointer(types.int64)), **OPTIONS)(call)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for function in module.functions:
        if function.name == entry.native_name:
            function.name = SYMBOL
        elif not function.is_declaration:
            function.linkage = "internal"
            if INLINED in function.name:
                function.add_function_attribute("alwaysinline")
    # With every caller in view, LLVM proves that nothing raises, and drops the calls into Numba's runtime.
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.loop_unrolling = True, False
    for _ in range(2):  # the first round inlines, and the second cleans up after it
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    needed = {f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")}
    if needed - _C_LIBRARY:
        raise RuntimeError(f"The kernel {name} is not self-contained: it calls {sorted(needed)}.")
    code: bytes = machine.emit_object(module)
    return code


def _unwrapper(signature: Signature) -> Any:
    kinds = [
        types.int64 if kind is None else types.Array(numba.from_dtype(np.dtype(kind[0])), kind[1], "C")
        for kind in signature
    ]

    def emit(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        values, valid = [], ir.IntType(1)(1)
        for position, kind in enumerate(kinds):
            value = builder.load(builder.gep(arguments[0], [INDEX(position)]))
            if kind is not types.int64:
                value, fits = _array(context, builder, kind, value)
                valid = builder.and_(valid, fits)
            values.append(value)
        unwrapped = context.make_tuple(builder, called.return_type[1], values)
        return context.make_tuple(builder, called.return_type, [valid, unwrapped])

    return intrinsic(lambda _, raw: (types.Tuple([types.boolean, types.Tuple(kinds)])(raw), emit))


def _array(context: Any, builder: Any, kind: Any, address: Any) -> tuple[Any, Any]:
    """A NumPy array as Numba holds one, and whether it is of the kind expected."""
    byte, integer = ir.IntType(8), ir.IntType(32)

    def fields(pointer: Any, *layout: Any) -> list[Any]:
        struct = ir.LiteralStructType([ir.ArrayType(byte, object.__basicsize__), *layout])
        loaded = builder.load(builder.inttoptr(pointer, struct.as_pointer()))
        return [builder.extract_value(loaded, place + 1) for place in range(len(layout))]

    # PyArrayObject and PyArray_Descr, as NumPy 2's stable ABI lays them out.
    data, rank, sizes, _, _, descriptor, flags = fields(
        address, INDEX, integer, INDEX.as_pointer(), *[INDEX] * 3, integer
    )
    _, letter, _, _, size = fields(descriptor, INDEX, byte, integer, INDEX, INDEX)
    dtype = np.dtype(kind.dtype.name)
    expected = [
        (rank, kind.ndim),
        (letter, ord(dtype.kind)),
        (size, dtype.itemsize),
        (builder.and_(flags, integer(1)), 1),
    ]
    fits = functools.reduce(
        builder.and_, [builder.icmp_signed("==", found, found.type(wanted)) for found, wanted in expected]
    )
    # An array of the wrong rank may have no shape to read.
    sizes = builder.select(fits, sizes, builder.inttoptr(address, sizes.type))
    shape = [builder.load(builder.gep(sizes, [INDEX(axis)])) for axis in range(kind.ndim)]
    return emit_view(context, builder, kind, data, shape), fits


if __name__ == "__main__":
    sys.stdout.buffer.write(compiled(sys.argv[1], json.loads(sys.argv[2])))
