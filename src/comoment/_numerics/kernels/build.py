"""Compile a kernel to an object file that needs nothing from Numba at run time."""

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
    entry = numba.cfunc(types.void(types.CPointer(types.int64)), **OPTIONS)(lambda raw: kernel(*unwrap(raw)))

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
        values = [
            builder.load(builder.gep(arguments[0], [INDEX(position)])) for position in range(len(kinds))
        ]
        values = [
            value if kind is types.int64 else _array(context, builder, kind, value)
            for kind, value in zip(kinds, values)
        ]
        return context.make_tuple(builder, called.return_type, values)

    return intrinsic(lambda _, raw: (types.Tuple(kinds)(raw), emit))


def _array(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    # NumPy's stable ABI: the object header, then the data pointer, the rank and the shape pointer.
    header = ir.ArrayType(ir.IntType(8), object.__basicsize__)
    layout = ir.LiteralStructType([header, INDEX, ir.IntType(32), INDEX.as_pointer()])
    fields = builder.load(builder.inttoptr(address, layout.as_pointer()))
    sizes = builder.extract_value(fields, 3)
    shape = [builder.load(builder.gep(sizes, [INDEX(axis)])) for axis in range(kind.ndim)]
    return emit_view(context, builder, kind, builder.extract_value(fields, 1), shape)


if __name__ == "__main__":
    sys.stdout.buffer.write(compiled(sys.argv[1], json.loads(sys.argv[2])))
