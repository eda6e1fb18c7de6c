"""Program binaries: portable IR in a versioned, checksummed file, laid out in docs/language.md."""

import struct
import zlib
from _blake2 import blake2b

from lanewise import __version__, cache, compiler
from lanewise.compiler.frontends import units
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import CompileError, Program

MAGIC = b"lanewise"
VERSION = 1

_PREFIX = struct.Struct("<8sI32s")  # Magic, version, and the checksum of all that follows.
_FIELDS = struct.Struct("<BBBQ")  # Kind, relaxed, flushes denormals, bytes of bitcode.
_OBJECT, _LIBRARY, _EXECUTABLE = range(3)
_RELEASE = f"machine code for {__version__}\0".encode()


class BinaryError(CompileError):
    """The bytes are not a binary that this release can open."""


def dump(code: Program | Unit) -> bytes:
    """The same code always gives the same bytes."""
    if isinstance(code, Program) and code.origin:
        return code.origin
    key = cache.key("binary", code.digest) if isinstance(code, Program) else cache.key(*code)
    if (stored := cache.get(key)) is not None:
        return stored
    from lanewise.compiler.frontends import clang

    bitcode = clang.to_bitcode(code.ir)
    if isinstance(code, Program):
        reader = _RELEASE if code.prebuilt else _installation()
        kind, shortcut = _EXECUTABLE, reader + zlib.compress(units.pack(code, "", {}), 1)
    else:
        kind, shortcut = _LIBRARY if code.is_library else _OBJECT, b""
    body = _FIELDS.pack(kind, code.relaxed, code.flush_denormals, len(bitcode)) + bitcode + shortcut
    data = _PREFIX.pack(MAGIC, VERSION, _checksum(body)) + body
    cache.put(key, data)
    return data


def load(data: bytes) -> Program | Unit:
    """What `dump` was given, by this release or an earlier one. Raises BinaryError."""
    if len(data) < _PREFIX.size + _FIELDS.size or not data.startswith(MAGIC):
        raise BinaryError("this is not a lanewise program binary")
    _, version, checksum = _PREFIX.unpack_from(data)
    if version != VERSION:
        raise BinaryError(f"the binary has format {version}; this release reads format {VERSION}")
    if checksum != _checksum(data[_PREFIX.size :]):
        raise BinaryError("the binary is damaged: its checksum is wrong")
    kind, relaxed, flush_denormals, length = _FIELDS.unpack_from(data, _PREFIX.size)
    start = _PREFIX.size + _FIELDS.size
    bitcode, shortcut = data[start : start + length], data[start + length :]
    for reader in _installation(), _RELEASE:
        if shortcut.startswith(reader):
            program = units.unpack(zlib.decompress(shortcut[len(reader) :]))[0]
            return program._replace(origin=data) if program.prebuilt else program
    if not compiler.is_installed():
        raise BinaryError(
            f"the binary has no machine code for lanewise {__version__}, and "
            + compiler.NOT_INSTALLED
        )
    from lanewise.compiler.frontends import clang
    from lanewise.compiler.frontends.describe import describe

    try:
        unit = Unit(clang.to_text(bitcode), bool(relaxed), bool(flush_denormals), kind == _LIBRARY)
        return describe(unit) if kind == _EXECUTABLE else unit
    except CompileError as error:
        raise BinaryError(f"the binary's code cannot be used: {error}") from None


def _installation() -> bytes:
    return cache.key("release").encode()


def _checksum(body: bytes) -> bytes:
    return blake2b(body, digest_size=32).digest()
