"""Build options: checked against the specification's list, and turned into clang's."""

from typing import NamedTuple

from lanewise.compiler.frontends.opencl_c import language
from lanewise.compiler.program import CompileError


class OptionError(CompileError):
    """The options are malformed, or name one that does not exist."""


class Options(NamedTuple):
    arguments: tuple[str, ...]  # For clang.
    folders: tuple[str, ...]  # Searched for included files.
    relaxed: bool
    flush_denormals: bool
    argument_info: bool  # The program asked for it; signatures always have it.


class LinkOptions(NamedTuple):
    library: bool
    flush_denormals: bool


_AS_3_1 = ("-cl-std=CL3.0", "-U__OPENCL_C_VERSION__", "-D__OPENCL_C_VERSION__=310")
_FLUSH = "-cl-denorms-are-zero"
_RELAXED = {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"}
_MATHS = {*_RELAXED, "-cl-finite-math-only", "-cl-no-signed-zeros"}
_FORWARDED = {
    *_MATHS,
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-single-precision-constant",
    "-cl-uniform-work-group-size",
    "-w",
    "-Werror",
}
# These permit something that gains nothing here, or ask for what is always so.
_LINK_HINTS = {"-cl-no-signed-zeroes", "-cl-no-subgroup-ifp"}
_HINTS = {
    *_LINK_HINTS,
    "-cl-kernel-arg-info",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-g",
}


def parse(text: str) -> Options:
    """Options for building or compiling."""
    words = split(text)
    standard = language.DEFAULT_STANDARD
    arguments, folders = [], []
    remaining = iter(words)
    for word in remaining:
        if word[:2] in ("-D", "-U", "-I"):
            value = word[2:] or next(remaining, "")
            if not value:
                raise OptionError(f"the option {word} needs a value")
            arguments.append(word[:2] + value)  # As one word, the value is never read as an option.
            if word[1] == "I":
                folders.append(value)
        elif word.startswith("-cl-std="):
            standard = word.removeprefix("-cl-std=").upper()
            if standard not in language.STANDARDS:
                raise OptionError(f"{word} is not one of {', '.join(language.STANDARDS)}")
        elif word in _FORWARDED:
            arguments.append(word)
        elif word != _FLUSH and word not in _HINTS:
            raise OptionError(f"unknown build option {word!r}")
    return Options(
        arguments=(*_standard_arguments(standard), *arguments),
        folders=tuple(folders),
        relaxed=not _RELAXED.isdisjoint(words),
        flush_denormals=_FLUSH in words,
        argument_info="-cl-kernel-arg-info" in words,
    )


def parse_link(text: str) -> LinkOptions:
    """Options for linking. Those that permit looser maths are accepted and not used."""
    words = set(split(text))
    unknown = words - {"-create-library", "-enable-link-options", _FLUSH, *_MATHS, *_LINK_HINTS}
    if unknown:
        raise OptionError(f"unknown link option {min(unknown)!r}")
    library = "-create-library" in words
    if "-enable-link-options" in words and not library:
        raise OptionError("-enable-link-options needs -create-library")
    return LinkOptions(library, _FLUSH in words)


def join(words: list[str]) -> str:
    """Text that `split` turns back into these words. A word may end in a backslash."""
    return "\n".join(word.replace('"', '\\"').replace(" ", "\\ ") for word in words)


def split(text: str) -> list[str]:
    """Split at white space outside double quotes. A backslash escapes a quote or a space.

    Quotes stay in the value of a macro, as in `-DNAME="text"`, unless they enclose white space.
    """
    if "\0" in text:
        raise OptionError("the options contain a null character")
    if '"' not in text and "\\" not in text:
        return text.split()
    words: list[str] = []
    word, quoted, opened, position = "", False, 0, 0
    while position < len(text):
        character = text[position]
        position += 1
        if character == "\\" and text[position : position + 1] in ('"', " "):
            word += text[position]
            position += 1
        elif character == '"':
            quoted = not quoted
            if quoted:
                opened = len(word)
            elif _is_string_macro(words, word[:opened], word[opened:]):
                word = f'{word[:opened]}"{word[opened:]}"'
        elif quoted or not character.isspace():
            word += character
        elif word:
            words.append(word)
            word = ""
    if quoted:
        raise OptionError("the options have a quote that is not closed")
    return [*words, word] if word else words


def _is_string_macro(earlier: list[str], before: str, inside: str) -> bool:
    is_macro = before.startswith("-D") or earlier[-1:] == ["-D"]
    return is_macro and "=" in before and not any(c.isspace() or c == '"' for c in inside)


def _standard_arguments(standard: str) -> list[str]:
    offered = list(language.EXTENSIONS)
    if standard[:3] != "CL1":
        offered += language.FEATURES
    return [
        *("-x", "clcpp" if "++" in standard else "cl"),
        # Clang does not know 3.1, which adds only built-in functions that it has as extensions.
        *(_AS_3_1 if standard == "CL3.1" else [f"-cl-std={standard}"]),
        "-cl-ext=-all," + ",".join("+" + name for name in offered),
        # Clang defines the macros of only some of them, and only from certain versions.
        *(f"-D{name}=1" for name in offered),
    ]
