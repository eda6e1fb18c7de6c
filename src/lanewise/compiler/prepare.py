"""Makes a module for one kernel and one set of facts, ready for LLVM to inline and clean up."""

import re
from functools import lru_cache

from lanewise.compiler import library, primitives
from lanewise.compiler.facts import SMALL_ID_LIMIT, Facts
from lanewise.compiler.frontends import text
from lanewise.compiler.ir.reader import find_function
from lanewise.compiler.primitives import MAX_GROUP_ITEMS, SUB_GROUP_SIZE
from lanewise.compiler.program import CompileError, Kind, Parameter, Program, Signature

KERNEL = "lw.kernel"
ARGUMENTS = "%arguments"
MOST_INLINED_LINES = 5_000_000

_STRING = r'("[^"]*")'
_NOT_FOR_CPUS = re.compile(
    rf"{_STRING}| (?:addrspace\(\d\)|spir_func|spir_kernel|signext|zeroext|noalias)(?=[ ,)>\]\n])"
)
# No one else sees a private integer. Floats keep `volatile`, which can hold back relaxed maths.
_PRIVATE_VOLATILE = re.compile(r"(?:(?<=\n  store)|(?<== load)) volatile(?= i\d+[^,\n]*, ptr %)")
_PRIMITIVE = re.compile(r"\ndeclare (\w+) @__lw_(\w+)\(.*")
_LINKAGE = r"(?:(?:dso_local|internal|private|(?:linkonce|weak)\w*|common|hidden|protected) )*"
_TEXT = re.compile(r'(\] c)?"[^"]*"')
_INERT = str.maketrans({" ": r"\20", "@": r"\40"})
_VARIABLE = re.compile(
    rf"\n({text.SYMBOL}) = {_LINKAGE}((?:\w+_addr )?)addrspace\((\d)\) (global|constant) "
)
_INLINING_HINT = re.compile(r"\n(attributes #\d+ = \{)")
_COMDAT = re.compile(r"\n\$.* = comdat .*|,? comdat(?:\([^)]*\))?(?=[ ,\n])")
_SYNCHRONISES = re.compile(
    r"@__lw_(?:sub_group_)?barrier"
    r"|\n  (?:%\S+ = )?(?:fence|atomicrmw|cmpxchg|\w+ (?:atomic|volatile)) "
)
_METADATA = re.compile(r'\n!.*|("[^"]*")|,? ![\w.]+ !\d+')
_ASSUMED_SIZE_LIMIT = 2**62


def id_limit(facts: Facts, dimension: int) -> int:
    """Every global size is at most this, and so is every id unless the offset is unknown."""
    if facts.global_size and facts.no_offset:
        return facts.global_size[dimension]
    return SMALL_ID_LIMIT if facts.small_ids else _ASSUMED_SIZE_LIMIT


def prepare(
    program: Program,
    name: str,
    facts: Facts,
    has_fma: bool,
    *,
    from_global_ids: bool = False,
    sub_group_size: int = SUB_GROUP_SIZE,
) -> tuple[str, list[str]]:
    """The module without a target, and the symbols of the local variables in it.

    With `from_global_ids`, which needs a known local size and no offset, local and group ids are
    computed from global ones.
    """
    ir, symbol, header = _extract(program.ir, name)
    ir, local_variables = _export_variables(ir, "available_externally", program)
    ir = _PRIVATE_VOLATILE.sub("", ir) if " volatile " in ir else ir
    ir = _flatten(library.link(ir, program.relaxed))
    ir = _derive_ids(ir, facts) if from_global_ids else ir
    ir = _PRIMITIVE.sub(lambda found: _define_primitive(found, facts, sub_group_size), ir)
    # Left as it is, fmuladd would fold one way with constants and run another.
    ir = re.sub(r"\ndeclare .* @llvm\.fmuladd\..*", "", ir)
    ir = ir.replace(" @llvm.fmuladd.", " @llvm.fma.") if has_fma else _split_fmuladd(ir)
    if not facts.hot:
        ir = ir.replace('!{!"llvm.loop.unroll.', '!{!"lanewise.ignored.')
    # With `noalias`, LLVM would carry a value across a barrier although a neighbour wrote it.
    separate = () if _SYNCHRONISES.search(ir) else facts.separate
    wrapper = _wrapper(program.kernels[name], symbol, _flatten(header), facts, separate)
    return f"{ir}\n{wrapper}", local_variables


def rest_of(module: str) -> str:
    """A simplified module without its kernel, target and metadata."""
    start, end = find_function(module, KERNEL)
    return re.sub(r"\ntarget .*", "", without_metadata(module[:start] + module[end:]))


def without_metadata(module: str) -> str:
    return _METADATA.sub(r"\1", module)


def variables_module(program: Program) -> str:
    """Only the program's variables, the writable ones exported."""
    return _flatten(_export_variables(_pieces(program.ir)[0], "", program)[0])


@lru_cache(maxsize=4)
def _pieces(ir: str) -> tuple[str, dict[str, str], dict[str, str]]:
    """What is neither, then the definitions and declarations of functions by their symbols."""
    definitions = {
        symbol: f"\ndefine internal {re.sub('^' + _LINKAGE, '', header)}{body}\n}}"
        for symbol, (header, body) in text.functions(ir).items()
    }
    declarations = {symbol: f"\ndeclare {line}" for symbol, line in text.declarations(ir).items()}
    rest = re.sub(r"\n(?:define .*(?:\n(?!\}).*)*\n\}|(?:declare |target |; |@llvm\.).*)", "", ir)
    # The same bytes, spelt so that no later pattern can take a string for code.
    rest = _TEXT.sub(lambda s: s[1] + s[0][3:].translate(_INERT) if s[1] else s[0], rest)
    return _INLINING_HINT.sub(r"\n\1 alwaysinline", rest), definitions, declarations


def _extract(ir: str, name: str) -> tuple[str, str, str]:
    """The module with only what the kernel calls, and the kernel's symbol and header."""
    rest, definitions, declarations = _pieces(ir)
    kernel = next(symbol for symbol in definitions if text.name_of(symbol) == name)
    lines: dict[str, int] = {}

    def inlined_lines(symbol: str) -> int:
        if symbol not in lines:
            code = definitions.get(symbol, "")
            lines[symbol] = code.count("\n")
            lines[symbol] += sum(map(inlined_lines, text.symbols(code)[1:]))
        return lines[symbol]

    if inlined_lines(kernel) > MOST_INLINED_LINES:
        raise CompileError(
            f"error: kernel '{name}' has over {MOST_INLINED_LINES:,} instructions once its calls "
            "are inlined\n"
        )
    used = (definitions.get(symbol) or declarations.get(symbol, "") for symbol in lines)
    module = rest + "".join(used)
    module = _COMDAT.sub("", module) if " = comdat " in rest else module
    return module + "\n", kernel, definitions[kernel].split("\n", 2)[1]


def _export_variables(ir: str, linkage: str, program: Program) -> tuple[str, list[str]]:
    """Writable variables live outside the code, which must not assume it sees all their uses.

    They may point at named constants, which then live there too, so as to have one address.
    """
    local_variables = []

    def relink(found: re.Match[str]) -> str:
        symbol, address, space, kind = found.groups()
        if space == "3":
            local_variables.append(symbol)
            return f"\n{symbol} = {linkage or 'internal'} addrspace(3) global "
        if kind == "global" or (program.variable_bytes and not address):
            return f"\n{symbol} = {linkage} addrspace({space}) {kind} "
        return f"\n{symbol} = internal {address}addrspace({space}) constant "

    return _VARIABLE.sub(relink, ir), local_variables


def _flatten(ir: str) -> str:
    """The passes know one address space and one calling convention."""
    ir = re.sub(rf"{_STRING}|addrspacecast(?= )", lambda found: found[1] or "bitcast", ir)
    return _NOT_FOR_CPUS.sub(r"\1", ir)


def _split_fmuladd(ir: str) -> str:
    for suffix, type_ in dict(
        (suffix, type_) for type_, suffix in re.findall(r"(<[^>]*>|\w+) @llvm\.fmuladd\.(\w+)", ir)
    ).items():
        ir += (
            f"\ndefine internal {type_} @lw.mad.{suffix}({type_} %a, {type_} %b, {type_} %c) "
            f"alwaysinline {{\n  %p = fmul {type_} %a, %b\n  %s = fadd {type_} %p, %c\n"
            f"  ret {type_} %s\n}}"
        )
    return ir.replace(" @llvm.fmuladd.", " @lw.mad.")


def _derive_ids(ir: str, facts: Facts) -> str:
    assert facts.local_size and facts.no_offset
    for dimension, size in enumerate(facts.local_size):
        source = f"i64 {primitives.PREFIX}global_id_{dimension}()"
        if f"\ndeclare {source}" not in ir:
            ir += f"\ndeclare {source} nounwind speculatable willreturn memory(none)"
        for name, op in (("local_id", "urem"), ("group_id", "udiv")):
            head = f"i64 {primitives.PREFIX}{name}_{dimension}()"
            body = f"%id = call {source}\n  %part = {op} i64 %id, {size}\n  ret i64 %part"
            definition = f"\ndefine internal {head} alwaysinline {{\n  {body}\n}}"
            ir = re.sub(rf"\ndeclare {re.escape(head)}.*", definition, ir)
    return ir


def _define_primitive(declaration: re.Match[str], facts: Facts, sub_group_size: int) -> str:
    """As a constant if the facts allow, or else with what is known of its range."""
    type_, name = declaration.groups()
    head = f"{type_} {primitives.PREFIX}{name}"
    if name in ("is_local", "is_private"):
        area = f"{primitives.PREFIX}{name[3:]}"
        return (
            f"\ndeclare i64 {area}_start() nounwind willreturn memory(none)"
            f"\ndeclare i64 {area}_bytes() nounwind willreturn memory(none)"
            f"\ndefine internal {head}(ptr %p) alwaysinline {{\n  %at = ptrtoint ptr %p to i64"
            f"\n  %start = call i64 {area}_start()\n  %bytes = call i64 {area}_bytes()"
            "\n  %offset = sub i64 %at, %start\n  %inside = icmp ult i64 %offset, %bytes"
            "\n  %result = zext i1 %inside to i32\n  ret i32 %result\n}"
        )
    if not (span := primitive_range(name, facts, sub_group_size)):
        return declaration[0]
    if span[0] == span[1]:
        return f"\ndefine internal {head}() alwaysinline {{\n  ret {type_} {span[0]}\n}}"
    return declaration[0].replace(head, f"range({type_} {span[0]}, {span[1] + 1}) {head}")


def primitive_range(
    name: str, facts: Facts, sub_group_size: int = SUB_GROUP_SIZE
) -> tuple[int, int] | None:
    """The least and greatest value of a primitive that describes the launch."""
    if not name[-1].isdigit() or name[-2] != "_":
        return {
            "max_sub_group_size": (sub_group_size, sub_group_size),
            "sub_group_lane": (0, sub_group_size - 1),
            "sub_group_id": (0, MAX_GROUP_ITEMS // sub_group_size - 1),
            "work_dim": (1, 3),
            "has_quick_subnormals": (0, 0),
        }.get(name)
    dimension = int(name[-1])
    if name[:-2] in ("global_id", "global_offset") and not (facts.small_ids or facts.no_offset):
        return None
    limit = id_limit(facts, dimension)
    local = facts.local_size[dimension] if facts.local_size else 0
    total = facts.global_size[dimension] if facts.global_size else 0
    groups = total // local if local else 0
    most_items = min(local or MAX_GROUP_ITEMS, total or MAX_GROUP_ITEMS)
    return {
        "global_id": (0, limit - 1),
        "global_offset": (0, 0 if facts.no_offset else limit),
        "global_size": (total or 1, total or limit),
        "local_id": (0, most_items - 1),
        "local_size": (local or 1, most_items),
        "enqueued_local_size": (local or 1, local or MAX_GROUP_ITEMS),
        "group_id": (0, (groups or total or limit // (local or 1) + 1) - 1),
        "num_groups": (groups or 1, groups or total or limit),
    }.get(name[:-2])


def pointer_name(position: int) -> str:
    return f"%pointer{position}"


def _wrapper(
    signature: Signature, symbol: str, header: str, facts: Facts, separate: tuple[int, ...]
) -> str:
    """A function that takes the kernel's pointers, and finds its other arguments in the block."""
    size = max(signature.block_size, 1)
    own = [f"ptr noalias readonly align 128 dereferenceable({size}) {ARGUMENTS}"]
    body: list[str] = []
    passed = []
    declared = text.parameters(header, symbol)
    own_parameters = signature.parameters[: len(signature.parameters) - signature.hidden]
    for position, (parameter, typed) in enumerate(zip(own_parameters, declared, strict=True)):
        if parameter.kind in (Kind.BUFFER, Kind.LOCAL):
            name = pointer_name(position)
            own.append(f"ptr {'noalias ' * (position in separate)}{name}")
        else:
            name = _fetch(parameter, typed, f"%a{position}", facts, body)
        passed.append(f"{typed.rpartition(' ')[0]} {name}")
    lines = [*body, f"call void {symbol}({', '.join(passed)})", "ret void"]
    code = "".join(f"  {line}\n" for line in lines)
    return f'define void @{KERNEL}({", ".join(own)}) nounwind "no-builtins" {{\n{code}}}\n'


def _fetch(parameter: Parameter, typed: str, name: str, facts: Facts, body: list[str]) -> str:
    """Copy an argument and write its known bytes over it, which LLVM then propagates."""
    start, size = parameter.offset, parameter.size
    alignment = min(start & -start or 128, 128)
    body += [
        f"{name}.from = getelementptr inbounds i8, ptr {ARGUMENTS}, i64 {start}",
        f"{name} = alloca [{size} x i8], align {min(size & -size or 1, 128)}",
        f"call void @llvm.memcpy(ptr {name}, ptr align {alignment} {name}.from, i64 {size}, i1 0)",
    ]
    for offset, known in facts.constants:
        if start <= offset < start + size:
            place, number = f"{name}.{offset}", int.from_bytes(known, "little", signed=True)
            body.append(f"{place} = getelementptr inbounds i8, ptr {name}, i64 {offset - start}")
            body.append(f"store i{8 * len(known)} {number}, ptr {place}, align 1")
    if parameter.kind == Kind.IMAGE or " byval(" in typed:
        return name
    body.append(f"{name}.value = load {text.value_type(typed)}, ptr {name}, align 1")
    return f"{name}.value"
