"""The instruction sets that kernels are compiled for, and the choice of one at run time."""

import functools
import os
import sys
from typing import NamedTuple

from comoment._errors import ComomentError


class Target(NamedTuple):
    family: str
    """A processor and a calling convention. Linux and macOS share theirs."""
    level: str
    """What COMOMENT_CPU calls it."""
    triple: str
    cpu: str
    features: str = ""
    needs: tuple[str, ...] = ()
    """NumPy's names for what the processor must have."""

    @property
    def name(self) -> str:
        return f"{self.family}-{self.level}"

    def file_name(self, module: str) -> str:
        return f"{module}.{self.name}.bin"


def _x86(family: str, triple: str) -> list[Target]:
    return [
        Target(family, "baseline", triple, "x86-64"),
        Target(family, "avx2", triple, "x86-64-v3", needs=("AVX2", "FMA3")),
        Target(family, "avx512", triple, "x86-64-v4", "-prefer-256-bit", needs=("AVX512_SKX",)),
    ]


# Each family's, from least to most demanding. Every triple gives ELF, so that one linker serves them all.
TARGETS = [
    *_x86("x86_64", "x86_64-unknown-linux-gnu"),
    *_x86("x86_64-windows", "x86_64-pc-windows-elf"),
    # Every 64-bit Arm has NEON and FMA. macOS and Windows keep the register x18 for themselves.
    Target("aarch64", "baseline", "aarch64-unknown-linux-gnu", "generic", "+reserve-x18"),
    Target("aarch64-windows", "baseline", "aarch64-pc-windows-elf", "generic", "+reserve-x18"),
]


def targets_of(platform: str) -> list[Target]:
    """The targets of a platform, named as in a wheel's tag: win_amd64, macosx_11_0_arm64, linux_x86_64."""
    if platform.endswith(("x86_64", "amd64")):
        family = "x86_64"
    elif platform.endswith(("aarch64", "arm64")):
        family = "aarch64"
    else:
        raise ComomentError(
            f"comoment needs 64-bit Python on an x86 or Arm processor, and this is {platform}."
        )
    if platform.startswith("win"):
        family += "-windows"
    return [target for target in TARGETS if target.family == family]


def usable_targets() -> dict[str, Target]:
    """Those that this processor can run, by level."""
    from numpy._core._multiarray_umath import __cpu_features__ as has

    return {target.level: target for target in targets_of(_platform()) if all(map(has.get, target.needs))}


@functools.cache
def running_target() -> Target:
    """The best that this processor can run, or the one that COMOMENT_CPU names."""
    usable = usable_targets()
    level = os.environ.get("COMOMENT_CPU") or list(usable)[-1]
    if level not in usable:
        raise ComomentError(
            f"COMOMENT_CPU is {level!r}, but this processor runs only {', '.join(usable)}. "
            "Name one of those, or unset it."
        )
    return usable[level]


def _platform() -> str:
    if sys.maxsize < 2**32:
        return "a 32-bit Python"
    if sys.platform == "win32":
        import sysconfig

        return sysconfig.get_platform()  # Python's own, which may be emulated
    return f"{sys.platform}_{os.uname().machine}"
