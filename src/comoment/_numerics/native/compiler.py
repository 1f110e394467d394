"""Compile modules of kernels to images that need nothing from Numba at run time. `building` runs this."""

import functools
import importlib
import signal
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from comoment._numerics.kernels.lanes import DOUBLE, INDEX, INLINED, OPTIONS, emit_view
from comoment._numerics.kernels.signature import ArrayType, Parameter, declared_parameters
from comoment._numerics.native.image import Image
from comoment._numerics.native.linker import link
from comoment._numerics.native.targets import TARGETS, Target

_PREFIX = "comoment_"


def compile_module(name: str, target: Target) -> Image:
    source = importlib.import_module(f"comoment._numerics.kernels.{name}")
    modules, formats = [], {}
    for function_name, function in vars(source).items():
        parameters = declared_parameters(function)
        if parameters is not None and function.__module__ == source.__name__:
            modules.append(_entry(function, parameters, _PREFIX + function_name))
            formats[function_name] = "".join(map(_letter, parameters))
    if not modules:
        raise ValueError(f"kernels/{name}.py has no function marked @kernel.")
    for other in modules[1:]:
        modules[0].link_in(other)
    return link(_object_code(modules[0], target), formats, _PREFIX)


def _letter(parameter: Parameter) -> str:
    if isinstance(parameter, ArrayType):
        return "P"
    return "q" if parameter is int else "d"


def _entry(kernel: Any, parameters: list[Parameter], symbol: str) -> Any:
    """LLVM's module of a C function that takes the words of `Kernel`, and returns whether it could use them."""
    unwrap = _unwrapper(parameters)

    def call(words: Any) -> int:
        valid, arguments = unwrap(words)
        if valid:
            kernel(*arguments)
        return int(valid)

    entry = numba.cfunc(types.int64(types.CPointer(types.int64)), **OPTIONS)(call)
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name).name = symbol
    for value in [*module.functions, *module.global_variables]:
        if value.name != symbol and not value.is_declaration and not value.name.startswith("llvm."):
            value.linkage = "internal"
            if value.is_function and INLINED in value.name:
                value.add_function_attribute("alwaysinline")
    return module


def _object_code(module: Any, target: Target) -> bytes:
    """Numba's output is for this machine, but it is not yet optimized, and suits any 64-bit target."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=3, reloc="pic", codemodel="small"
    )
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    # With every caller in view, LLVM proves that nothing raises, and drops the calls into Numba's runtime.
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.loop_unrolling = True, False
    for _ in range(2):  # the first round inlines, and the second cleans up after it
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code


def _numba_type(parameter: Parameter) -> Any:
    if isinstance(parameter, ArrayType):
        return types.Array(numba.from_dtype(np.dtype(parameter.dtype)), parameter.ndim, "C")
    return types.int64 if parameter is int else types.float64


def _unwrapper(parameters: list[Parameter]) -> Any:
    """The first word is the size of an object's header. Each other is a number, or an array object's address."""
    kinds = list(map(_numba_type, parameters))

    def emit(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        header, *words = [
            builder.load(builder.gep(arguments[0], [INDEX(at)])) for at in range(1 + len(kinds))
        ]
        values, valid = [], ir.IntType(1)(1)
        for kind, value in zip(kinds, words):
            if kind is types.float64:
                value = builder.bitcast(value, DOUBLE)
            elif kind is not types.int64:
                value, fits = _array(context, builder, kind, value, header)
                valid = builder.and_(valid, fits)
            values.append(value)
        unwrapped = context.make_tuple(builder, called.return_type[1], values)
        return context.make_tuple(builder, called.return_type, [valid, unwrapped])

    return intrinsic(lambda _, words: (types.Tuple([types.boolean, types.Tuple(kinds)])(words), emit))


def _array(context: Any, builder: Any, kind: Any, address: Any, header: Any) -> tuple[Any, Any]:
    """A NumPy array as Numba holds one, and whether it is of the kind expected."""
    byte, integer = ir.IntType(8), ir.IntType(32)

    def fields(pointer: Any, *layout: Any) -> list[Any]:
        struct = ir.LiteralStructType(layout)
        loaded = builder.load(builder.inttoptr(builder.add(pointer, header), struct.as_pointer()))
        return [builder.extract_value(loaded, place) for place in range(len(layout))]

    # PyArrayObject and PyArray_Descr, as NumPy 2's stable ABI lays them out.
    data, rank, sizes, _, _, descriptor, flags = fields(
        address, INDEX, integer, INDEX.as_pointer(), INDEX, INDEX, INDEX, integer
    )
    _, letter, _, byte_order, _, _, size = fields(descriptor, INDEX, byte, byte, byte, integer, INDEX, INDEX)
    dtype = np.dtype(kind.dtype.name)
    is_c_ordered = builder.and_(flags, integer(1))
    conditions = [
        (rank, "==", kind.ndim),
        (letter, "==", ord(dtype.kind)),
        (size, "==", dtype.itemsize),
        (byte_order, "!=", ord(">")),
        (is_c_ordered, "==", 1),
    ]
    fits = functools.reduce(
        builder.and_,
        [builder.icmp_signed(sign, found, found.type(wanted)) for found, sign, wanted in conditions],
    )
    # An array of the wrong rank may have no shape to read.
    sizes = builder.select(fits, sizes, builder.inttoptr(address, sizes.type))
    shape = [builder.load(builder.gep(sizes, [INDEX(axis)])) for axis in range(kind.ndim)]
    return emit_view(context, builder, kind, data, shape), fits


def main(target_name: str, folder: str, *modules: str) -> None:
    """Images go to files, since anything may print: a sitecustomize, a warning, a debugger."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # LLVM's callbacks would swallow a KeyboardInterrupt
    (target,) = [target for target in TARGETS if target.name == target_name]
    for module in modules:
        Path(folder, target.file_name(module)).write_bytes(compile_module(module, target).to_bytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
