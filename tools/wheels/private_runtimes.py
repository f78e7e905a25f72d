"""Keeps the wheel's copies of the compiler's runtimes apart from any others in a process.

auditwheel gives a bundled library a file name of its own, but the loader binds by symbol. If
another package has made its libstdc++ or OpenMP global, as PyTorch does, ours would supply only
the symbols which that one lacks, and the two would each hold half of the state. A reference binds
only to a definition of the same version, so our copies' versions are respelled in lower case.
"""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

CXX, OPENMP, GCC = "libstdc++.so.6", "libgomp.so.1", "libgcc_s.so.1"
# The new names also keep auditwheel from taking them for the system's.
PRIVATE_NAMES = {name: name.replace(".so", "_mxweave.so") for name in (CXX, OPENMP, GCC)}

_NEWEST_SYSTEM_GCC = 7  # What manylinux_2_28 promises of libgcc_s.
_STB_GLOBAL, _STB_GNU_UNIQUE = 1, 10
_ST_INFO = 4  # Where in a symbol its binding and type are.
_VD_HASH = 8  # Where in a version's definition its hash is. A requirement begins with it.


def _respell(image: bytearray, name: str, name_at: int, hash_at: int) -> None:
    lower = name.lower().encode()
    image[name_at : name_at + len(lower)] = lower
    struct.pack_into("<I", image, hash_at, ELFHashTable.elf_hash(lower))


def _required_versions(elf: ELFFile) -> Iterator[tuple[str, str, int, int]]:
    """Of each: the library, the version's name, and the offsets of that name and of its hash."""
    if (section := elf.get_section_by_name(".gnu.version_r")) is None:
        return
    strings, library_at = section.stringtable["sh_offset"], section["sh_offset"]
    for library, versions in section.iter_versions():
        version_at = library_at + library["vn_aux"]
        for version in versions:
            yield library.name, version.name, strings + version["vna_name"], version_at
            version_at += version["vna_next"]
        library_at += library["vn_next"]


def _needs_new_libgcc(path: Path, elf: ELFFile) -> bool:
    """A process must have one unwinder, the system's. So our libgcc_s is only for arithmetic."""
    versions = [name for library, name, *_ in _required_versions(elf) if library == GCC]
    new = [v for v in versions if int(v.removeprefix("GCC_").split(".")[0]) > _NEWEST_SYSTEM_GCC]
    if new and any(
        symbol.name.startswith("_Unwind_")
        for symbol in elf.get_section_by_name(".dynsym").iter_symbols()
    ):
        raise SystemExit(f"error: {path.name} needs both the unwinder and {new[0]} of {GCC}")
    return bool(new)


def use_private_runtimes(path: Path) -> None:
    """Has the library refer to the private copies."""
    image = bytearray(path.read_bytes())
    with path.open("rb") as file:
        elf = ELFFile(file)
        runtimes = [CXX, OPENMP, GCC] if _needs_new_libgcc(path, elf) else [CXX, OPENMP]
        for library, name, name_at, hash_at in _required_versions(elf):
            if library in runtimes:
                _respell(image, name, name_at, hash_at)
    path.write_bytes(image)
    changes = [word for old in runtimes for word in ("--replace-needed", old, PRIVATE_NAMES[old])]
    subprocess.run(["patchelf", *changes, path], check=True)


def make_private(path: Path) -> None:
    """Makes a copy of a runtime the one that those libraries refer to."""
    image = bytearray(path.read_bytes())
    with path.open("rb") as file:
        elf = ELFFile(file)
        section = elf.get_section_by_name(".gnu.version_d")
        strings, version_at = section.stringtable["sh_offset"], section["sh_offset"]
        for version, names in section.iter_versions():
            name = next(names)
            _respell(image, name.name, strings + name["vda_name"], version_at + _VD_HASH)
            version_at += version["vd_next"]

        # A process has one of each unique symbol, whatever its version. Those of libstdc++ number
        # a locale's facets, and two copies that share them take one facet for another.
        symbols = elf.get_section_by_name(".dynsym")
        first = symbols["sh_offset"] + _ST_INFO
        for at in range(first, first + symbols["sh_size"], symbols["sh_entsize"]):
            if image[at] >> 4 == _STB_GNU_UNIQUE:
                image[at] = _STB_GLOBAL << 4 | image[at] & 0xF
    path.write_bytes(image)
