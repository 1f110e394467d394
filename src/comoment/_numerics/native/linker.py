"""Turn LLVM's object file into an image: lay its code and constants end to end, and fill in the distances.

No platform's own linker is needed, since a kernel has no variables and refers to everything by distance.
"""

import io
import struct

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from comoment._numerics.native.image import Image

# What a kernel may call: these are in the C library of every platform. __chkstk grows a stack on Windows.
C_LIBRARY = {
    *("ceil", "floor", "nearbyint", "rint", "trunc", "fma", "fmax", "fmin", "sqrt"),
    *("erf", "erfc", "exp", "exp2", "expm1", "log", "log1p", "log2", "pow"),
    *("memcpy", "memmove", "memset", "__chkstk"),
}
# Eight bytes of code that jump to the address held in the eight bytes after them.
_JUMP_STUBS = {
    "EM_X86_64": bytes.fromhex("ff25 02000000 cccc"),  # jmp [rip + 2]
    "EM_AARCH64": struct.pack("<II", 0x58000050, 0xD61F0200),  # ldr x16, .+8; br x16
}
# The kinds of relocation, by their numbers in each processor's ELF supplement.
_DISTANCES = {2, 4, 261}  # R_X86_64_PC32, R_X86_64_PLT32, R_AARCH64_PREL32
_ARM_BRANCHES = {282, 283}  # R_AARCH64_JUMP26, CALL26
_ARM_PAGE = 275  # R_AARCH64_ADR_PREL_PG_HI21
# R_AARCH64_ADD_ABS_LO12_NC and LDST8 to LDST128: a place in its page, in units of this many bytes.
_ARM_PLACE_UNITS = {277: 1, 278: 1, 284: 2, 285: 4, 286: 8, 299: 16}
_PAGE = 4096


def link(object_code: bytes, formats: dict[str, str], prefix: str) -> Image:
    """`formats` has the argument letters of each kernel, whose symbol is its name after `prefix`."""
    elf, code = ELFFile(io.BytesIO(object_code)), bytearray()

    def append(data: bytes, alignment: int) -> int:
        code.extend(bytes(-len(code) % max(alignment, 1)))
        code.extend(data)
        return len(code) - len(data)

    starts = {}
    for index, section in enumerate(elf.iter_sections()):
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section.name.startswith((".text", ".rodata")):
            starts[index] = append(section.data(), section["sh_addralign"])

    symbols = list(next(elf.iter_sections("SHT_SYMTAB")).iter_symbols())
    imports: dict[str, int] = {}

    def offset_of(number: int) -> int:
        symbol = symbols[number]
        if symbol["st_shndx"] in starts:
            return int(starts[symbol["st_shndx"]] + symbol["st_value"])
        if symbol.name not in C_LIBRARY:
            raise ValueError(f"A kernel must be self-contained, but one uses {symbol.name or 'a variable'}.")
        if symbol.name not in imports:
            imports[symbol.name] = append(_JUMP_STUBS[elf["e_machine"]] + bytes(8), 16) + 8
        return imports[symbol.name] - 8

    for table in elf.iter_sections("SHT_RELA"):
        if table["sh_info"] in starts:
            for entry in table.iter_relocations():
                place = starts[table["sh_info"]] + entry["r_offset"]
                wanted = offset_of(entry["r_info_sym"]) + entry["r_addend"]
                (word,) = struct.unpack_from("<I", code, place)
                struct.pack_into("<I", code, place, _relocated(entry["r_info_type"], word, place, wanted))

    numbers = {symbol.name: number for number, symbol in enumerate(symbols)}
    kernels = {name: (offset_of(numbers[prefix + name]), letters) for name, letters in formats.items()}
    return Image(kernels, imports, bytes(code))


def _relocated(kind: int, word: int, place: int, wanted: int) -> int:
    """The four bytes at `place`, made to refer to `wanted`.

    An image is loaded at the start of a page, and is far too small for any distance to overflow.
    """
    if kind in _DISTANCES:
        return (wanted - place) % 2**32
    if kind in _ARM_BRANCHES:
        return word | (wanted - place) // 4 % 2**26
    if kind == _ARM_PAGE:
        pages = (wanted // _PAGE - place // _PAGE) % 2**21
        return word | (pages % 4) << 29 | (pages // 4) << 5
    if kind in _ARM_PLACE_UNITS:
        return word | (wanted % _PAGE // _ARM_PLACE_UNITS[kind]) << 10
    raise ValueError(f"A kernel needs a relocation of type {kind}, which this linker does not make.")
