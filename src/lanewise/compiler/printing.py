"""The buffer that a kernel's `printf` fills, and the text that it stands for.

After a HEADER come records, one for each call. All is in 64-bit words:

    record   its size in bytes (0 ends the list early), then items; the first is the format
    text     length << 8, then the bytes, padded to a word
    number   lane << 16 | bits << 8 | 1 for an integer or 2 for a real, then the bits
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

HEADER = struct.Struct("<2Q")  # Bytes asked for so far, with the header; and the buffer's size.
BUFFER_BYTES = 1 << 20  # Of text. The records for it may be forty times as long.
NUMBER_BYTES = 16
_MAX_WIDTH = BUFFER_BYTES  # Of a field or a precision; more is taken as this much.

_TEXT, _INTEGER, _REAL = range(3)
_REAL_CODES = {16: "<e", 32: "<f", 64: "<d"}
_LENGTH_BITS = {b"hh": 8, b"h": 16}
_CONVERSION = (
    rb"%(?:%|([-+ #0]*+)(\d{0,9})(?:\.(\d{0,9}))?(?:v\d+)?(hh|hl|h|ll|l|z|t)?([diouxXfFeEgGaAcsp]))"
)


class _Number(NamedTuple):
    raw: int
    bits: int
    is_real: bool


_Argument = bytes | list[_Number]


def number_tag(is_real: bool, bits: int, lane: int) -> int:
    return lane << 16 | bits << 8 | (_REAL if is_real else _INTEGER)


def conversion_letters(format: bytes) -> list[bytes]:
    """The letter of each conversion that takes an argument."""
    return [match[5] for match in re.finditer(_CONVERSION, format) if match[5]]


def empty(capacity: int = BUFFER_BYTES) -> bytes:
    """What a buffer must start with before a launch."""
    return HEADER.pack(HEADER.size, capacity)


def used_bytes(header: bytes) -> int:
    """How much of a buffer `render` needs."""
    used: int = min(HEADER.unpack_from(header))
    return used


def render(buffer: bytes) -> bytes:
    """The output of the calls that fitted in the buffer."""
    position, end = HEADER.size, min(used_bytes(buffer), len(buffer))
    pieces = []
    while (size := _word(buffer, position)) and position + size <= end:
        arguments = iter(_arguments(buffer[position + 8 : position + size]))
        if isinstance(format := next(arguments, None), bytes):
            pieces.append(_format(format, arguments))
        position += size
    return b"".join(pieces)


def _word(data: bytes, position: int) -> int:
    return int.from_bytes(data[position : position + 8], "little")


def _arguments(record: bytes) -> list[_Argument]:
    arguments: list[_Argument] = []
    position = 0
    while position < len(record):
        tag = _word(record, position)
        position += 8
        if tag & 0xFF == _TEXT:
            arguments.append(record[position : position + (tag >> 8)])
            position += ((tag >> 8) + 7) & ~7
            continue
        number = _Number(_word(record, position), tag >> 8 & 0xFF, tag & 0xFF == _REAL)
        if tag >> 16 and arguments and isinstance(arguments[-1], list):
            arguments[-1].append(number)
        else:
            arguments.append([number])
        position += 8
    return arguments


def _format(format: bytes, arguments: Iterator[_Argument]) -> bytes:
    def convert(match: re.Match[bytes]) -> bytes:
        if not match[5]:
            return b"%"
        if (argument := next(arguments, None)) is None:
            return match[0]
        flags, letter = match[1].decode(), match[5].decode()
        width = min(int(match[2] or 0), _MAX_WIDTH)
        precision = None if match[3] is None else min(int(match[3] or 0), _MAX_WIDTH)
        if isinstance(argument, bytes):
            return _pad("", argument[:precision].decode("latin-1"), flags, width, zeros=False)
        bits = _LENGTH_BITS.get(match[4], 64)
        return b",".join(_field(n, letter, flags, width, precision, bits) for n in argument)

    return re.sub(_CONVERSION, convert, format)


def _field(
    number: _Number, letter: str, flags: str, width: int, precision: int | None, bits: int
) -> bytes:
    if letter == "c":
        return _pad("", chr(number.raw & 0xFF), flags, width, zeros=False)
    if letter in "ps":
        return _pad("", f"{number.raw:#x}", flags, width, zeros=False)
    if letter in "diouxX":
        prefix, digits = _integer(number.raw, min(bits, number.bits), letter, flags, precision)
        return _pad(prefix, digits, flags, width, zeros=precision is None)
    code = _REAL_CODES.get(number.bits if number.is_real else 64, "<d")
    (value,) = struct.unpack_from(code, number.raw.to_bytes(8, "little"))
    prefix = _sign(math.copysign(1, value) < 0 and not math.isnan(value), flags)
    if letter in "aA" and math.isfinite(value):
        prefix, digits = prefix + "0x", _hexadecimal(abs(value), precision, "#" in flags)
    else:
        style = "f" if letter in "aA" else letter
        digits = f"%{'#' * ('#' in flags)}.{6 if precision is None else precision}{style}" % abs(
            value
        )
    if letter.isupper():
        prefix, digits = prefix.upper(), digits.upper()
    return _pad(prefix, digits, flags, width, zeros=math.isfinite(value))


def _integer(
    raw: int, bits: int, letter: str, flags: str, precision: int | None
) -> tuple[str, str]:
    value, prefix = raw % (1 << bits), ""
    if letter in "di":
        value -= (2 * value >> bits) << bits
        prefix = _sign(value < 0, flags)
    digits = format(abs(value), "d" if letter in "diu" else letter)
    if precision is not None:
        digits = digits.lstrip("0").zfill(precision)
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = "0" + digits
    if "#" in flags and letter in "xX" and value:
        prefix = "0" + letter
    return prefix, digits


def _hexadecimal(value: float, precision: int | None, keep_point: bool) -> str:
    mantissa, _, exponent = value.hex()[2:].partition("p")
    whole, _, fraction = mantissa.partition(".")
    if precision is None:
        fraction = fraction.rstrip("0")
    elif (dropped := 4 * (len(fraction) - precision)) > 0:
        number = int(whole + fraction, 16)
        number = (number + (1 << dropped - 1) - 1 + (number >> dropped & 1)) >> dropped  # To even.
        digits = f"{number:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision or 0, "0")
    return f"{whole}{'.' if fraction or keep_point else ''}{fraction}p{exponent}"


def _sign(negative: bool, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " if " " in flags else ""


def _pad(prefix: str, body: str, flags: str, width: int, zeros: bool) -> bytes:
    if "-" in flags:
        field = (prefix + body).ljust(width)
    elif zeros and "0" in flags:
        field = prefix + body.rjust(width - len(prefix), "0")
    else:
        field = (prefix + body).rjust(width)
    return field.encode("latin-1")
