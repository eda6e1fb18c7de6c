"""Compiles the library's sources into the index that the linker reads.

`python -m lanewise.compiler.library.build FILE` prints the optimised IR of one source.
"""

import re
import sys
from pathlib import Path

from lanewise import built
from lanewise.compiler import library, primitives
from lanewise.compiler.frontends import clang, text
from lanewise.compiler.frontends.opencl_c import options, translate
from lanewise.compiler.library import conversions, index, vectors
from lanewise.compiler.library.definition import INLINE, PREFIX, Definition
from lanewise.compiler.library.overloads import demangle
from lanewise.compiler.program import CompileError
from lanewise.whole_files import replacing

SOURCES = Path(__file__).parent / "source"
_ARGUMENTS = (
    *options.parse("-cl-std=CL3.0").arguments,
    "-fexperimental-strict-floating-point",  # Without it, `#pragma float_control` is ignored.
    *("-ffp-contract=off", "-cl-fp32-correctly-rounded-divide-sqrt", f"-I{SOURCES}"),
)
# Everything is inlined and both sides of a condition are computed, as vector lanes will do anyway.
_OPTIMISE = (
    *("-O2", "-emit-llvm", "-mllvm", "-inline-threshold=100000"),
    *("-mllvm", "-two-entry-phi-node-folding-threshold=1000"),
    *("-mllvm", "-phi-node-folding-threshold=1000"),
)
# Comments, metadata and attribute groups, which all refer to the module that is being taken apart.
_MODULE_NOISE = re.compile(r" +;.*|, ![\w.]+ !\d+| #\d+|\btail (?=call)|\n(?=\n)")


def build(folder: str) -> None:
    entries: dict[str, index.Entry] = {}
    for source in sorted(SOURCES.glob("*.cl")):
        for key, entry in _split(compile_source(source), source.stem).items():
            if entries.setdefault(key, entry) != entry and not key.startswith(primitives.PREFIX):
                raise CompileError(f"{source.name} defines {key} again")
    names = {key.partition(".")[0] for key in entries if key[0] not in "$@"}
    names.update(conversions.names(), vectors.names())
    _write(Path(folder, index.FILE), index.encode(entries))
    _write(Path(folder, library.NAMES), "\n".join(sorted(names)).encode())


def compile_source(source: Path) -> str:
    ir, log = translate.run(
        _ARGUMENTS, b'#line 1 "%s"\n' % source.name.encode() + source.read_bytes()
    )
    if not ir:
        raise CompileError(log)
    sys.stderr.write(log)
    ir = ir.replace('bitcast target("spirv.Image"', 'ptrtoint target("spirv.Image"')
    return clang.transform(_OPTIMISE, translate.lower_opaque_types(ir).encode()).decode()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(content)


def _split(ir: str, file: str) -> dict[str, index.Entry]:
    """Each function, table and primitive of a module, as text that needs nothing else from it."""
    structures = dict(re.findall(r"\n(%[\w.]+) = type (.*)", ir))
    groups: dict[str, str] = dict(re.findall(r"\nattributes (#\d+) = \{ (.*?)(?: \"| \})", ir))
    functions, variables = text.functions(ir), text.variables(ir)
    private = {s for s, function in functions.items() if function.header.startswith("internal")}

    def key(symbol: str) -> str:
        if symbol in private or symbol in variables:
            return f"${file}.{symbol[1:]}"
        overload = demangle(symbol[1:])
        if overload is None:
            raise CompileError(f"{file}: cannot read the name {symbol}")
        return overload.key

    def rename(match: re.Match[str]) -> str:
        name = match[0]
        if name.startswith(("@llvm.", primitives.PREFIX, 'c"')):
            return name
        if name in structures:
            return detach(structures[name])
        return PREFIX + key(name) if name[0] == "@" else f"{name[0]}v{name[1:]}"

    def detach(code: str) -> str:
        return re.sub(r'c"[^"]*"|[@%][-\w$.]+|\n[-\w.]+:', rename, code)

    def attributes(header: str) -> str:
        return groups[re.findall(r"#\d+", header)[0]]

    entries: dict[str, index.Entry] = {}
    for symbol, definition in variables.items():
        definition = re.sub(r"^(?:internal|private|dso_local) ", "", definition)
        entries[key(symbol)] = f"{PREFIX}{key(symbol)} = internal {detach(definition)}\n"
    for symbol, header in text.declarations(ir).items():
        if symbol.startswith(primitives.PREFIX):
            pure = "memory(none)" in attributes(header)
            effects = "speculatable willreturn memory(none)" if pure else "convergent"
            prototype = re.sub(r" local_unnamed_addr| #\d+", "", header)
            entries[symbol] = f"declare {prototype} nounwind {effects}\n"
    for symbol, (header, body) in functions.items():
        header, cold = detach(header), "noinline" in attributes(header)
        before = header[: header.index(PREFIX)].partition("spir_func ")[2]
        result = re.sub(
            r"\b(?:noundef|noalias|nonnull|signext|zeroext) |(?:range|nofpclass)\(.*?\) ",
            "",
            before,
        )
        parameters = [
            item.rpartition(" ")[0] for item in text.parameters(header, PREFIX + key(symbol))
        ]
        body = re.sub(r"\n.*@llvm\.(?:assume|experimental\.noalias).*", "", body)
        if body.startswith("\n "):  # LLVM leaves out the first block's number.
            body = f"\n{len(parameters)}:{body}"
        entries[key(symbol)] = Definition(
            result=before.strip() if cold else result.strip(),
            parameters=tuple(
                p if cold or " byval(" in p else text.value_type(p) for p in parameters
            ),
            body=detach(_MODULE_NOISE.sub("", body)).lstrip("\n"),
            attributes=attributes(functions[symbol].header) if cold else INLINE,
        )
    return entries


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(compile_source(Path(sys.argv[1])))
    else:
        build(built.path("library"))
