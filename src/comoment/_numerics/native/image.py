"""Machine code that runs at any address, and how a process loads it.

Loading is a copy into executable memory. It needs neither LLVM, which takes 30 ms to import and 170 MB to
install, nor a file on disk, as a shared library would.
"""

import ctypes
import functools
import json
import mmap
import os
import struct
import sys
import zlib
from typing import Any, NamedTuple

from comoment._errors import ComomentError


class Image(NamedTuple):
    kernels: dict[str, tuple[int, str]]
    """Each kernel's offset, and a `struct` letter for each argument: P for an array, q or d for a number."""
    imports: dict[str, int]
    """For each function of the C library that the code calls, the offset at which its address belongs."""
    code: bytes

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps([self.kernels, self.imports]).encode() + b"\n" + self.code)

    @staticmethod
    def from_bytes(stored: bytes) -> "Image":
        """zlib's checksum keeps damaged code from being run."""
        try:
            index, _, code = zlib.decompress(stored).partition(b"\n")
        except zlib.error as error:
            raise ComomentError(
                "A file of comoment's compiled code is damaged. Reinstall comoment."
            ) from error
        kernels, imports = json.loads(index)
        return Image(kernels, imports, code)

    def load(self) -> int:
        """The address of a copy that can be run. It is never freed: a thread may still be running it at exit."""
        code = bytearray(self.code)
        for name, offset in self.imports.items():
            struct.pack_into("P", code, offset, ctypes.cast(_c_function(name), ctypes.c_void_p).value)
        return _executable_copy(bytes(code))


@functools.cache
def _c_libraries() -> list[ctypes.CDLL]:
    if sys.platform == "win32":
        return [ctypes.CDLL(name, use_last_error=True) for name in ("ucrtbase", "kernel32", "ntdll")]
    return [ctypes.CDLL(None, use_errno=True)]  # Python itself is linked with libc and libm


def _c_function(name: str) -> Any:
    return next(library[name] for library in _c_libraries() if hasattr(library, name))


def _call(name: str, *arguments: int) -> int:
    """Call a system function whose arguments and result each fit a register."""
    function = _c_function(name)
    function.argtypes, function.restype = [ctypes.c_ssize_t] * len(arguments), ctypes.c_ssize_t
    result: int = function(*arguments)
    return result


def _refusal(cause: str) -> ComomentError:
    return ComomentError(
        f"The system gave comoment no executable memory for its compiled code ({cause}). "
        "If a security policy forbids it, such as systemd's MemoryDenyWriteExecute, lift that for this program."
    )


if sys.platform == "win32":
    _COMMIT_AND_RESERVE, _READ_WRITE, _READ_EXECUTE, _THIS_PROCESS = 0x3000, 0x04, 0x20, -1

    def _executable_copy(code: bytes) -> int:
        start = _call("VirtualAlloc", 0, len(code), _COMMIT_AND_RESERVE, _READ_WRITE)
        if not start:
            raise MemoryError
        ctypes.memmove(start, code, len(code))
        former = ctypes.c_uint32()
        done = _call("VirtualProtect", start, len(code), _READ_EXECUTE, ctypes.addressof(former))
        if not ctypes.c_int(done).value:
            raise _refusal(ctypes.FormatError(ctypes.get_last_error()))
        _call("FlushInstructionCache", _THIS_PROCESS, start, len(code))
        return start

else:

    def _executable_copy(code: bytes) -> int:
        private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        start = _call("mmap", 0, len(code), mmap.PROT_READ | mmap.PROT_WRITE, private, -1, 0)
        if start == -1:
            raise MemoryError
        ctypes.memmove(start, code, len(code))
        if ctypes.c_int(_call("mprotect", start, len(code), mmap.PROT_READ | mmap.PROT_EXEC)).value:
            raise _refusal(os.strerror(ctypes.get_errno()))
        if sys.platform == "darwin":  # Linux does this itself for a page that becomes executable
            _call("sys_icache_invalidate", start, len(code))
        return start
