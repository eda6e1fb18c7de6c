"""Cuts HSAIL text into tokens, and hands them out one by one."""

import re
from collections.abc import Callable
from typing import TypeVar

from lanewise.compiler.frontends.hsail.model import InvalidError

T = TypeVar("T")

_TOKEN = re.compile(
    r"""(?:[ \t\r\n]|//[^\n]*|/\*.*?\*/)*+
    ( [&%@][A-Za-z_][\w.]* | \$?[A-Za-z_]\w* | \.?\d(?:[eEpP][-+]|[\w.])*
    | "(?:[^"\\\n]|\\[^\n])*+" | /\* | . | \Z )""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_STRING = re.compile(r""""(?:[^\\]|\\(?:["'?\\abfnrtv0-7]|x[0-9a-fA-F]))*+(?<=")""")
_INTEGER = re.compile(r"0[xX]0*[0-9a-fA-F]{1,16}|0+[0-7]{0,22}|[1-9][0-9]{0,19}")


class Tokens:
    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self.next = ""  # Empty at the end.
        self.place = 0  # Of `next`.
        self.last_place = 0
        self.touches = False  # Nothing parts `next` from the token before it.
        self._line, self._counted = 1, 0
        self._advance()

    def _advance(self) -> None:
        found = next(self._matches)
        self.last_place, self.place, self.next = self.place, found.start(1), found[1]
        self.touches = found.start() == self.place
        if self.next == "/*":
            raise InvalidError("this comment does not end", self.place)

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self.place)
        self._counted = self.place
        return self._line

    def take(self) -> str:
        if not (token := self.next):
            raise InvalidError("the text ends too soon", self.place)
        self._advance()
        return token

    def accept(self, *choices: str) -> str:
        return self.take() if self.next in choices else ""

    def expect(self, *choices: str) -> str:
        if self.next not in choices:
            raise self.unexpected(" or ".join(f"'{choice}'" for choice in choices))
        return self.take()

    def unexpected(self, wanted: str) -> InvalidError:
        found = ascii(self.next[:60]) if self.next else "the end of the text"
        return InvalidError(f"expected {wanted}, found {found}", self.place)

    def name(self, sigils: str) -> str:
        if len(self.next) < 2 or self.next[0] not in sigils:
            raise self.unexpected(f"a name that starts with {' or '.join(sigils)}")
        if len(self.next) > 1024:
            raise InvalidError("a name has at most 1024 characters", self.place)
        return self.take()

    def string(self) -> str:
        if len(self.next) < 2 or not _STRING.fullmatch(self.next):
            raise self.unexpected("a string with valid escapes")
        return self.take()[1:-1]

    def is_integer(self) -> bool:
        return _INTEGER.fullmatch(self.next) is not None

    def integer(self) -> int:
        if self.is_integer():
            text = self.next.lower()
            number = int(text, 16 if "x" in text else 8 if text[0] == "0" else 10)
            if number < 2**64:
                self.take()
                return number
        raise self.unexpected("an integer of at most 64 bits")

    def listed(self, item: Callable[[], T], closing: str, may_be_empty: bool = False) -> list[T]:
        """Items between commas, and then the `closing` token."""
        items = [] if may_be_empty and self.next == closing else [item()]
        while self.expect(",", closing) == ",":
            items.append(item())
        return items
