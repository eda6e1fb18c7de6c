"""Turns a `Library` into C: a function for each entry, around the hand-written files here."""

from collections.abc import Collection, Mapping
from pathlib import Path

from lanewise import __version__
from lanewise.shim import relays
from lanewise.shim.table import Entry, Library

_C_TYPES = {
    **dict.fromkeys("pqsbw", "uint64_t"),
    **{"u": "uint32_t", "i": "int32_t", "z": "uint8_t", "c": "int8_t"},
    **{"f": "float", "d": "double", "e": "int32_t *"},
}
_TO_WORD = {"f": "float_bits", "d": "double_bits"}
_C_RESULTS = {"status": "int32_t", "pointer": "uint64_t", "void": "void"}
_PLAIN = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?')


def c_string(text: str) -> str:
    return '"' + "".join(chr(b) if b in _PLAIN else f"\\{b:03o}" for b in text.encode()) + '"'


def source(library: Library, own_code: str = "", answered_in_c: Collection[str] = ()) -> str:
    """The whole library, to be compiled with the package's folder on the include path.

    Entry `name` becomes the static function `python_name`. The front door's `own_code` follows,
    and exports what the host looks for. It defines `c_name` for each name in `answered_in_c`,
    which then takes that entry's place in the dispatch table.
    """
    boot = Path(__file__).with_name("boot.py").read_text(encoding="utf-8")
    constants = {
        "VERSION": c_string(__version__),
        "MODULE": c_string(library.module),
        "BOOT_SOURCE": c_string(boot),
        "STATUS_UNSUPPORTED": f"({library.unsupported})",
        "STATUS_BROKEN": f"({library.broken})",
        "MAX_ARGUMENTS": max(len(entry.arguments) for entry in library.entries),
    }
    slots = _slots(library, answered_in_c)
    files = ("shim.h", "locate.c", "start.c", "threads.c", "call.c")
    return "\n".join(
        [
            *(f"#define {name} {value}" for name, value in constants.items()),
            *(f'#include "shim/{name}"' for name in files),
            *map(_function, library.entries),
            own_code,
            f"static void *const dispatch[] = {{{', '.join(slots)}}};",
            "static struct handle root = {dispatch};\n",
        ]
    )


def exports(library: Library, answered_in_c: Collection[str] = ()) -> str:
    """For `own_code`, where hosts link to every entry by its name."""
    return "\n".join(
        f'EXPORT __typeof__({function}) {entry.name} __attribute__((alias("{function}")));'
        for entry, function in zip(library.entries, _slots(library, answered_in_c), strict=True)
    )


def forwarders(library: Library, names: Collection[str]) -> str:
    """Exported functions that call their slots of a table `dispatch`, which is defined earlier."""
    return "\n".join(
        f"{_signature(entry, entry.name)} {{\n"
        f"    return (({_signature(entry, '(*)')})dispatch[{slot}])({_names(entry)});\n}}"
        for slot, entry in enumerate(library.entries)
        if entry.name in names
    )


def relay(library: Library, gives_reason: str | None = None) -> str:
    """A library that calls the one whose path is written over `relays.BLANK` in its file.

    The entry `gives_reason` returns the text of a failure.
    """
    names = [entry.name for entry in library.entries]
    lost = ("reason" if each.name == gives_reason else each.result for each in library.entries)
    return "\n".join(
        [
            f"#define STATUS_BROKEN ({library.broken})",
            f"#define RELAY_BLANK {c_string(relays.BLANK)}",
            f"#define RELAY_NAMES {', '.join(map(c_string, names))}",
            f"#define RELAY_LOST {', '.join(f'lost_{kind}' for kind in lost)}",
            '#include "shim/relay.c"',
            "#pragma GCC visibility push(default)",
            forwarders(library, names),
            "#pragma GCC visibility pop\n",
        ]
    )


def version_script(versions: Mapping[str, str]) -> str:
    """A linker script that exports just these symbols, each under its version."""
    return "".join(
        f"{version} {{ global: {' '.join(f'{n};' for n in versions if versions[n] == version)}"
        f" {'' if index else 'local: *;'} }};\n"
        for index, version in enumerate(sorted(set(versions.values())))
    )


def _slots(library: Library, answered_in_c: Collection[str]) -> list[str]:
    names = (entry.name for entry in library.entries)
    return [f"{'c' if name in answered_in_c else 'python'}_{name}" for name in names]


def _signature(entry: Entry, name: str) -> str:
    parameters = (f"{_C_TYPES[k]} a{i}" for i, k in enumerate(entry.arguments))
    return f"{_C_RESULTS[entry.result]} {name}({', '.join(parameters) or 'void'})"


def _names(entry: Entry) -> str:
    return ", ".join(f"a{index}" for index in range(len(entry.arguments)))


def _function(entry: Entry) -> str:
    passed = entry._replace(arguments=entry.arguments.removesuffix("e"))
    if not set(passed.arguments) <= _C_TYPES.keys() - {"e"}:
        raise ValueError(f"{entry.name} has a misplaced or unknown argument kind")
    words = ", ".join(f"{_TO_WORD.get(k, '')}(a{i})" for i, k in enumerate(passed.arguments))
    body = [
        f'static struct entry entry = {{"{entry.name}", "{passed.arguments}", '
        f"RESULT_{entry.result}, {int(entry.succeeds_after_exit)}}};",
        f"struct outcome outcome = call_python(&entry, (uint64_t[]){{{words or 0}}});",
    ]
    if passed != entry:
        status = f"a{len(passed.arguments)}"
        body.append(f"if ({status}) *{status} = outcome.status;")
    body.append("(void)outcome;" if entry.result == "void" else f"return outcome.{entry.result};")
    return f"static {_signature(entry, f'python_{entry.name}')} {{\n" + "\n".join(body) + "\n}"
