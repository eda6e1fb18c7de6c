"""From source to portable IR: runs clang, and removes what is peculiar to its output."""

import os
import re
from collections.abc import Mapping, Sequence

from lanewise import cache, profiling
from lanewise.compiler.frontends import clang, text
from lanewise.compiler.frontends.division import guard_divisions
from lanewise.compiler.frontends.opencl_c import hidden
from lanewise.compiler.frontends.opencl_c.options import Options
from lanewise.compiler.frontends.units import Unit
from lanewise.compiler.program import CompileError

IMAGE = "ptr addrspace(2)"

_ARGUMENTS = (
    *("-include", os.path.join(os.path.dirname(__file__), "prelude.h")),
    "-fdeclare-opencl-builtins",
    *("-D__OPENCL_VERSION__=310", "-DCL_VERSION_3_1=310"),
    # With passes on, clang would assume that division never traps and that nothing recurses.
    *("-O1", "-disable-llvm-passes", "-disable-llvm-verifier"),
    # Kernels often read memory as another type; launch facts tell buffers apart instead.
    *("-relaxed-aliasing", "-disable-lifetime-markers", "-no-enable-noundef-analysis"),
    *("-fno-rtti", "-fno-threadsafe-statics", "-fc++-static-destructors=none"),
    *("-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "20", "-disable-free"),
    # Older compilers, for which many programs were written, only warn of these.
    *("-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"),
)
_USER_ARGUMENTS = (
    *("-cl-kernel-arg-info", "-H"),
    "-funroll-loops",  # Or every loop would be marked as one that must not be unrolled.
    *("-debug-info-kind=line-tables-only", "-gno-column-info"),  # Columns would double the text.
)
_FIRST_LINE = b'#line 1 "<source>"\n'
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_END_MARKS = b"\0\x1a"  # A C string's terminator counted in its length, and DOS's end of file.
_EMBEDDED = "/<headers>"
_BODY = "@__clang_ocl_kern_imp_"
_PLAIN_TYPES = {"Image": IMAGE, "Sampler": "i64", "Event": "i64"}


@profiling.compiling("OpenCL C front end")
def translate(
    source: bytes, options: Options, headers: Mapping[str, bytes], *, is_whole: bool
) -> tuple[Unit, str, list[str]]:
    """The unit, the log, and the path of each file that was included."""
    source = source.removeprefix(_BYTE_ORDER_MARK).rstrip(_END_MARKS)
    ir, output = _run_program(_FIRST_LINE + source, options, headers)
    included, log = [], ""
    for line in output.splitlines(keepends=True):
        dots, _, path = line.partition(" ")
        if dots and not dots.strip("."):  # What `-H` reports.
            included.append(path[:-1].replace('\\"', '"').replace("\\\\", "\\"))
        else:
            log += line
    if not ir:
        raise CompileError(log)
    if is_whole:  # Otherwise, another unit may call a kernel's body.
        ir = _merge_kernel_stubs(ir)
    try:
        return Unit(_lower(ir), options.relaxed, options.flush_denormals), log, included
    except CompileError as error:
        raise CompileError(f"{log}{error}") from None


def run(arguments: Sequence[str], source: bytes) -> tuple[str, str]:
    """Clang's IR, which is empty if it failed, and its messages."""
    ir, messages = clang.run([*_ARGUMENTS, "-emit-llvm", *arguments], source)
    return ir.decode(errors="replace"), messages


def lower_opaque_types(ir: str) -> str:
    """An image becomes a pointer to its descriptor; a sampler or an event, a 64-bit integer."""

    def plain(match: re.Match[str]) -> str:
        if match[1] not in _PLAIN_TYPES:
            raise CompileError("error: pipes and device-side enqueue are not supported\n")
        return _PLAIN_TYPES[match[1]]

    return re.sub(r'target\("spirv\.(\w+)"[^)]*\)', plain, ir) if 'target("' in ir else ir


def _run_program(source: bytes, options: Options, headers: Mapping[str, bytes]) -> tuple[str, str]:
    arguments = [*_USER_ARGUMENTS, *options.arguments]
    if b"intel_sub_group" in source or b"include" in source or "intel_sub_" in str(arguments):
        arguments += "-include", os.path.join(os.path.dirname(__file__), "extensions.h")

    def attempt(source: bytes) -> tuple[str, str]:
        return _run_with_headers(arguments, source, headers) if headers else run(arguments, source)

    ir, messages = attempt(source)
    declared: set[str] = set()
    while names := hidden.suspects(ir, messages) - declared:
        declared |= names
        for name in sorted(names):
            source = hidden.prototypes(name, [*_ARGUMENTS, *options.arguments]) + b"\n" + source
        new_ir, new_messages = attempt(source)
        if not new_ir and (ir or new_messages.count("error: ") >= messages.count("error: ")):
            break
        ir, messages = new_ir, new_messages
    return ir, messages


def _run_with_headers(
    arguments: list[str], source: bytes, headers: Mapping[str, bytes]
) -> tuple[str, str]:
    """Headers get their names in a virtual folder, so that no name decides where we write."""
    import json
    import tempfile

    with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
        files = []
        for number, (name, content) in enumerate(headers.items()):
            with open(path := f"{folder}/{number}", "wb") as file:
                file.write(content)
            virtual = os.path.normpath(os.path.join(_EMBEDDED, name))
            files.append({"type": "file", "name": virtual, "external-contents": path})
        with open(overlay := f"{folder}/overlay", "w", encoding="utf-8", errors="replace") as table:
            json.dump(
                {"version": 0, "use-external-names": False, "roots": files},
                table,
                ensure_ascii=False,
            )
        return run(["-ivfsoverlay", overlay, f"-I{_EMBEDDED}", *arguments], source)


def _lower(ir: str) -> str:
    if ' asm "' in ir or " asm sideeffect " in ir:
        _refuse_assembly(ir)
    ir = guard_divisions(lower_opaque_types(ir))
    if "@printf(" in ir:
        from lanewise.compiler.frontends.printf import lower_printf  # Few programs print.

        ir = lower_printf(ir)
    if "@_GLOBAL__" in ir:  # Constructors of program-scope objects are launched like kernels.
        ir = ir.replace("\ndefine internal spir_kernel ", "\ndefine spir_kernel ")
        ir = re.sub(r"@_GLOBAL__sub_I_[\w.]*", f"@_GLOBAL__{cache.key(ir)[:16]}", ir)
    # In C, an inline function needs a second, external definition, which no kernel's author writes.
    ir = ir.replace("\ndefine available_externally ", "\ndefine internal ")
    return re.sub(
        r"\nattributes #.*",
        lambda line: line[0].replace(" noinline", "").replace(" optnone", ""),
        ir,
    )


def _refuse_assembly(ir: str) -> None:
    if re.search(r'\n(?:module|  [^"\n]*) asm (?:\w+ )*"', ir):
        raise CompileError("error: inline assembly is not supported\n")


def _merge_kernel_stubs(ir: str) -> str:
    """Clang makes each kernel a stub that calls its body. Unless others call it too, keep one."""
    head, *chunks = ir.split("\ndefine ")
    uses: dict[str, int] = {}
    for symbol in re.findall(_BODY + r"[\w$]+", ir):
        uses[symbol] = uses.get(symbol, 0) + 1
    positions = {text.symbols(chunk[: chunk.index("\n")])[0]: i for i, chunk in enumerate(chunks)}
    for kernel, position in positions.items():
        body = _BODY + kernel[1:]
        if uses.get(body) == 2 and body in positions:
            stub, _, rest = chunks[position].partition("\n}\n")
            header, _, code = chunks[positions[body]].partition("\n")
            attributes = re.findall(r" #\d+ ", stub)[0]
            header = header.replace(f"spir_func void {body}(", f"spir_kernel void {kernel}(")
            code, _, after_body = code.partition("\n}\n")
            header = re.sub(r" #\d+ ", attributes, header)
            chunks[position] = f"{header}\n{code}\n}}\n{rest}"
            chunks[positions[body]] = "\0" + after_body
    return "\ndefine ".join([head, *chunks]).replace("\ndefine \0", "\n")
