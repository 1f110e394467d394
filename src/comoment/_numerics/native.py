"""Call the Numba kernels without importing Numba.

Importing Numba and opening its cache takes 0.7 s, longer than most jobs. So each kernel is compiled once
to a self-contained object file, which later runs link with llvmlite alone, in under 0.1 s.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import struct
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# For each argument: an array's type and its number of dimensions, or None for an integer.
Signature = tuple[tuple[str, int] | None, ...]
SYMBOL = "comoment_kernel"

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child must not inherit the lock, or LLVM's, from a thread that it does not have.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Kernel:
    """A function in `kernels`. It takes C-ordered arrays and integers, and runs without the GIL.

    The first call fixes the arguments' types. The compiled code checks later ones, far quicker than Python could.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._linked: Callable[[bytes], int] | None = None

    def __call__(self, *arguments: Any) -> None:
        linked = self._linked or self._load(arguments)
        words = [given if type(given) is int else id(given) for given in arguments]
        if not linked(self._pack(*words)):
            raise TypeError(f"The kernel {self.name} was given an array of the wrong type, rank or order.")

    def _load(self, arguments: tuple[Any, ...]) -> Callable[[bytes], int]:
        with _lock:
            if self._linked is None:
                signature = tuple(None if type(a) is int else (a.dtype.name, a.ndim) for a in arguments)
                self._pack = struct.Struct(f"{len(arguments)}q").pack
                self._linked = _link(_object_code(self.name, signature))
            return self._linked


def address(array: np.ndarray) -> int:
    """`array.ctypes.data`, in a fifth of the time: NumPy's stable ABI puts it just after the object header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


@functools.cache
def processor() -> tuple[str, str]:
    """The name and features of the CPU to compile for. Numba's own settings override them."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def _link(code: bytes) -> Callable[[bytes], int]:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    entry = engine.get_function_address(SYMBOL)
    engine.detach()  # The code must outlive every thread that may still be running it at exit.
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(entry)


@functools.cache
def _build_key() -> str:
    """Everything besides its name and signature that a kernel's code depends on."""
    import llvmlite

    here = Path(__file__).parent
    sources = [path.read_bytes() for path in sorted([here / "fields.py", *here.glob("kernels/*.py")])]
    build = (sources, processor(), sys.platform, llvmlite.__version__, object.__basicsize__)
    return hashlib.sha256(repr(build).encode()).hexdigest()


def _object_code(name: str, signature: Signature) -> bytes:
    import platformdirs

    folder = Path(os.environ.get("COMOMENT_CACHE") or platformdirs.user_cache_dir("comoment"))
    key = hashlib.sha256(repr((_build_key(), signature)).encode()).hexdigest()[:24]
    path = folder / f"{name}-{key}.o"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        # The digest also rejects a file that another process is still writing.
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    _announce()
    code = _compiled(name, signature)
    with contextlib.suppress(OSError):  # Without a writable cache, every run compiles.
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.write_bytes(hashlib.sha256(code).digest() + code)
    return code


def _compiled(name: str, signature: Signature) -> bytes:
    """In a process of its own, Numba takes none of this one's memory, and neither sees the other's settings."""
    import json
    import subprocess

    settings = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    # Numba would optimize each function again for each of its callers; the builder does it once, at the end.
    settings |= {
        "NUMBA_OPT": "0",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)]),
    }
    settings["NUMBA_CPU_NAME"], settings["NUMBA_CPU_FEATURES"] = processor()
    command = [sys.executable, "-P", "-m", f"{__package__}.kernels.build", name, json.dumps(signature)]
    done = subprocess.run(command, env=settings, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"The kernel {name} did not compile:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


@functools.cache
def _announce() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("comoment: compiling for this processor; later runs start at once.", file=sys.stderr)
