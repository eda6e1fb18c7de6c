"""The instruction set: for each opcode, its modifiers in order, its types and its operands.

A modifier that ends in `?` may be left out. An opcode `old=new` means the same as another. Each
operand is a letter, and those after `|` may be left out:

    d  a destination register        D  as `d`, or a vector of them if the mnemonic says so
    a  a source of the type          A  as `a`, or a vector
    s  a source of the second type   S  a vector of those
    u  a u32 source                  k  as `u`, but not WAVESIZE
    c  a b1 source                   p  a packed source, unsigned
    i  a constant                    2, 3  a constant up to that number
    m  an address
    L  a label                       T  a list of labels
    f  an fbarrier's name            F  as `f`, or a register
    j  a label or a register         n  a label or a function
    x  any one value                 *  any number of operands
"""

from typing import NamedTuple

from lanewise.compiler.frontends.hsail.model import SEGMENTS, TYPES, Dialect

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
_QUIET = (*_RELATIONS, *(name + "u" for name in _RELATIONS), "num", "nan")
_TO_WHOLE = ("neari", "zeroi", "upi", "downi")
_ORDERS = ("rlx", "scacq", "screl", "scar")

# For each kind of modifier: the field of a Form that it sets, and its spellings.
MODIFIERS: dict[str, tuple[str, tuple[str, ...]]] = {
    **{name: (name, (name,)) for name in ("ftz", "sat", "nonull")},
    "const": ("", ("const",)),
    "round": ("round", ("near", "zero", "up", "down")),
    "whole": ("round", (*_TO_WHOLE, *("s" + name for name in _TO_WHOLE))),
    "pack1": ("pack", ("p", "s")),
    "pack2": ("pack", ("pp", "ps", "sp", "ss")),
    "pp": ("pack", ("pp",)),
    "equality": ("operation", _RELATIONS[:2]),
    "relation": ("operation", _RELATIONS),
    "comparison": ("operation", (*_QUIET, *("s" + name for name in _QUIET))),
    "bitwise": ("operation", ("and", "or", "xor")),
    "arithmetic": ("operation", ("add", "sub", "min", "max")),
    "wrapping": ("operation", ("wrapinc", "wrapdec")),
    **{name: ("operation", (name,)) for name in ("cas", "exch", "ld", "st")},
    "vector": ("vector", ("v2", "v3", "v4")),
    **{name: ("vector", (name,)) for name in ("v2", "v4")},
    "segment": ("segment", SEGMENTS),
    "writable": ("segment", ("global", "group", "private", "spill", "arg")),
    "addressed": ("segment", ("global", "readonly", "kernarg", "group", "private")),
    "constant": ("segment", ("global", "readonly")),
    "flattened": ("segment", ("global", "group", "private")),
    "offset": ("segment", ("group", "private")),
    "nullable": ("segment", ("group", "private", "kernarg")),
    "shared": ("segment", ("global", "group")),
    "order": ("order", _ORDERS),
    "acquire": ("order", ("rlx", "scacq")),
    "release": ("order", ("rlx", "screl")),
    "fence": ("order", _ORDERS[1:]),
    "scope": ("", ("wave", "wg", "agent", "system")),
    "align": ("align", tuple(f"align({1 << shift})" for shift in range(9))),
    "equiv": ("", tuple(f"equiv({number})" for number in range(256))),
    "width": ("", ("width(all)", "width(WAVESIZE)", *(f"width({1 << n})" for n in range(32)))),
    "aligned": ("", ("aligned",)),
    "part": ("", ("part",)),
    "reach": ("", ("fnone", "fgroup", "fglobal", "fboth", "fpartial", "fpartialboth")),
    **{
        f"{segment}_scope": ("", tuple(f"{segment}({s})" for s in ("wi", "wv", "wg", "cmp", "sys")))
        for segment in ("global", "group", "image")
    },
}

# Older spellings of modifiers, with the last dialect that has each.
RESPELT = {
    **{old: (new, Dialect.EARLY) for old, new in (("acq", "scacq"), ("rel", "screl"))},
    "ar": ("scar", Dialect.EARLY),
    "inc": ("wrapinc", Dialect.EARLY),
    "dec": ("wrapdec", Dialect.EARLY),
    "wv": ("wave", Dialect.PROVISIONAL),
    "cmp": ("agent", Dialect.PROVISIONAL),
    "sys": ("system", Dialect.PROVISIONAL),
}


class Rule(NamedTuple):
    opcodes: str
    modifiers: str
    types: str
    slots: str
    sources: str = ""


def _packed(kinds: str, *bits: int) -> str:
    return " ".join(
        type.name
        for type in TYPES.values()
        if type.lanes and type.kind in kinds and type.bits in (bits or (type.bits,))
    )


_INT, _UNSIGNED, _BITS, _REAL = "s32 u32 s64 u64", "u32 u64", "b32 b64", "f16 f32 f64"
_INTEGERS = f"s8 u8 s16 u16 {_INT}"
_OPAQUE = " ".join(type.name for type in TYPES.values() if type.kind == "opaque")
_STORED = f"{_INTEGERS} {_REAL} b128 {_OPAQUE}"
_INTS, _REALS, _PACKED = _packed("su"), _packed("f"), _packed("suf")
_SHORT = " ".join(name for name in _PACKED.split() if TYPES[name].width < 128)
_TRUTH = f"b1 {_INT} {_REAL}"
_ATOMIC = "shared? order scope equiv?"
_FBARRIERS = "joinfbar leavefbar waitfbar arrivefbar"
_BY_DIMENSION = "currentworkgroupsize gridgroups workgroupid workgroupsize workitemid"
_QUERIES = "cuid maxcuid waveid maxwaveid laneid dim workitemflatid currentworkitemflatid"
_ELEMENTS = {"s32": _packed("s", 8, 16, 32), "u32": _packed("u", 8, 16, 32)} | {
    name: _packed(name[0], int(name[1:])) for name in ("s64", "u64", "f16", "f32", "f64")
}

_FINAL = (
    Rule("add sub mul mulhi div rem min max carry borrow", "", _INT, "daa"),
    Rule("add sub mul", "pack2 sat?", _INTS, "daa"),
    Rule("mulhi min max", "pack2", _INTS, "daa"),
    Rule("add sub mul div", "ftz? round?", _REAL, "daa"),
    Rule("add sub mul div", "ftz? round? pack2", _REALS, "daa"),
    Rule("min max", "ftz?", _REAL, "daa"),
    Rule("min max", "ftz? pack2", _REALS, "daa"),
    Rule("abs neg", "", f"s32 s64 {_REAL}", "da"),
    Rule("abs neg", "pack1", _packed("sf"), "da"),
    Rule("copysign", "", _REAL, "daa"),
    Rule("copysign", "pack2", _REALS, "daa"),
    Rule("sqrt fract", "ftz? round?", _REAL, "da"),
    Rule("sqrt fract", "ftz? round? pack1", _REALS, "da"),
    Rule("ceil floor rint trunc", "ftz?", _REAL, "da"),
    Rule("ceil floor rint trunc", "ftz? pack1", _REALS, "da"),
    Rule("mad", "", _INT, "daaa"),
    Rule("mad fma", "ftz? round?", _REAL, "daaa"),
    Rule("mul24 mul24hi", "", "s32 u32", "daa"),
    Rule("mad24 mad24hi", "", "s32 u32", "daaa"),
    Rule("shl shr", "", f"{_INT} {_INTS}", "dau"),
    Rule("and or xor", "", f"b1 {_BITS}", "daa"),
    Rule("not", "", f"b1 {_BITS}", "da"),
    Rule("popcount", "", "u32", "ds", _BITS),
    Rule("firstbit lastbit", "", "u32", "ds", _INT),
    Rule("bitmask", "", _BITS, "duu"),
    Rule("bitselect", "", _BITS, "daaa"),
    Rule("bitrev", "", _BITS, "da"),
    Rule("bitextract", "", _INT, "dauu"),
    Rule("bitinsert", "", _INT, "daauu"),
    Rule("combine", "v2", "b64", "dS", "b32"),
    Rule("combine", "v2", "b128", "dS", "b64"),
    Rule("combine", "v4", "b128", "dS", "b32"),
    Rule("expand", "v2", "b32", "Ds", "b64"),
    Rule("expand", "v2", "b64", "Ds", "b128"),
    Rule("expand", "v4", "b32", "Ds", "b128"),
    Rule("mov", "", f"b1 b128 {_BITS} {_INT} {_REAL} {_OPAQUE}", "da"),
    Rule("cmov", "", f"b1 {_BITS}", "dcaa"),
    Rule("cmov", "", _PACKED, "dpaa"),
    Rule("shuffle", "", _SHORT, "daai"),
    Rule("unpacklo unpackhi", "", _SHORT, "daa"),
    *(Rule("pack", "", packed, "dasu", element) for element, packed in _ELEMENTS.items()),
    *(Rule("unpack", "", element, "dsu", packed) for element, packed in _ELEMENTS.items()),
    Rule("class", "", "b1", "dsk", _REAL),
    Rule("nsin ncos nlog2 nexp2", "", "f32", "da"),
    Rule("nsqrt nrsqrt nrcp", "", _REAL, "da"),
    Rule("nfma", "", _REAL, "daaa"),
    Rule("bitalign bytealign", "", "b32", "daaa"),
    Rule("lerp", "", "u8x4", "daaa"),
    Rule("sad", "", "u32", "dssa", "u32 u16x2 u8x4"),
    Rule("sadhi", "", "u16x2", "dssa", "u8x4"),
    Rule("packcvt", "", "u8x4", "dssss", "f32"),
    Rule("unpackcvt", "", "f32", "ds3", "u8x4"),
    Rule("cmp", "equality", _TRUTH, "dss", f"b1 {_BITS}"),
    Rule("cmp", "relation", _TRUTH, "dss", _INT),
    Rule("cmp", "comparison ftz?", _TRUTH, "dss", _REAL),
    *(
        Rule("cmp", "comparison ftz? pp", "u" + name[1:], "dss", name)
        if name[0] == "f"
        else Rule("cmp", "relation pp", "u" + name[1:], "dss", name)
        for name in _PACKED.split()
    ),
    Rule("cvt", "", "b1", "ds", _INTEGERS),
    Rule("cvt", "ftz?", "b1", "ds", _REAL),
    Rule("cvt", "", f"{_INTEGERS} {_REAL}", "ds", "b1"),
    *(
        Rule("cvt", "", name, "ds", " ".join(s for s in _INTEGERS.split() if s[1:] != name[1:]))
        for name in _INTEGERS.split()
    ),
    Rule("cvt", "round?", _REAL, "ds", _INTEGERS),
    Rule("cvt", "ftz?", _INTEGERS, "ds", _REAL),
    Rule("cvt", "ftz? whole sat?", _INTEGERS, "ds", _REAL),
    Rule("cvt", "ftz? round?", "f16", "ds", "f32 f64"),
    Rule("cvt", "ftz? round?", "f32", "ds", "f64"),
    Rule("cvt", "ftz?", "f32", "ds", "f16"),
    Rule("cvt", "ftz?", "f64", "ds", "f16 f32"),
    Rule("lda", "addressed?", _UNSIGNED, "dm"),
    Rule("segmentp", "flattened nonull?", "b1", "ds", _UNSIGNED),
    Rule("ftos stof", "offset nonull?", _UNSIGNED, "ds", _UNSIGNED),
    Rule("nullptr", "nullable?", _UNSIGNED, "d"),
    Rule("ld", "vector? segment? align? equiv? width?", _STORED, "Dm"),
    Rule("ld", "vector? constant? align? const equiv? width?", _STORED, "Dm"),
    Rule("st", "vector? writable? align? equiv?", _STORED, "Am"),
    Rule("atomic", f"bitwise {_ATOMIC}", _BITS, "dma"),
    Rule("atomic", f"exch {_ATOMIC}", _BITS, "dma"),
    Rule("atomic", f"cas {_ATOMIC}", _BITS, "dmaa"),
    Rule("atomic", f"arithmetic {_ATOMIC}", _INT, "dma"),
    Rule("atomic", f"wrapping {_ATOMIC}", _UNSIGNED, "dma"),
    Rule("atomic", "ld shared? acquire scope equiv?", _BITS, "dm"),
    Rule("atomicnoret", f"bitwise {_ATOMIC}", _BITS, "ma"),
    Rule("atomicnoret", f"arithmetic {_ATOMIC}", _INT, "ma"),
    Rule("atomicnoret", f"wrapping {_ATOMIC}", _UNSIGNED, "ma"),
    Rule("atomicnoret", "st shared? release scope equiv?", _BITS, "ma"),
    Rule("memfence", "fence scope", "", ""),
    Rule("alloca", "align?", "u32", "da"),
    Rule("br", "", "", "L"),
    Rule("cbr", "width?", "b1", "aL"),
    Rule("sbr", "width?", _UNSIGNED, "aT"),
    Rule("call", "", "", "*"),
    Rule("scall icall", "width?", _UNSIGNED, "*"),
    Rule("ret nop wavebarrier", "", "", ""),
    Rule("barrier", "width?", "", ""),
    Rule("initfbar releasefbar", "", "", "F"),
    Rule(_FBARRIERS, "width?", "", "F"),
    Rule("ldf", "", "u32", "df"),
    Rule("activelanecount", "width?", "u32", "ds", "b1"),
    Rule("activelaneid", "width?", "u32", "d"),
    Rule("activelanemask", "v4 width?", "b64", "Ds", "b1"),
    Rule("activelanepermute", "width?", f"b1 b128 {_BITS}", "dauac"),
    Rule(f"{_QUERIES} groupbaseptr getdetectexcept", "", "u32", "d"),
    Rule(_BY_DIMENSION, "", "u32", "d2"),
    Rule("gridsize workitemabsid", "", _UNSIGNED, "d2"),
    Rule("workitemflatabsid kernargbaseptr", "", _UNSIGNED, "d"),
    Rule("cleardetectexcept setdetectexcept", "", "u32", "i"),
    Rule("clock", "", "u64", "d"),
    Rule("debugtrap", "", "u32", "a"),
)

_SCOPES = "global_scope? group_scope? image_scope?"
_PROVISIONAL = (
    Rule("activelaneshuffle=activelanepermute", "width?", f"b1 b128 {_BITS}", "dauac"),
    Rule("memfence", f"fence {_SCOPES}", "", ""),
    Rule("ldi=ldc", "", _UNSIGNED, "dn"),
    Rule("nullptr", "segment?", _UNSIGNED, "d"),
)

_OLD_ACCESS = "vector? segment? part? order? scope? aligned? align? const? equiv? width?"
_OLD_ATOMIC = "shared? part? order? scope? equiv?"
_OLD_STORED = f"{_STORED} b8 b16 {_BITS} {_PACKED}"
_EARLY = (
    Rule("brn=br", "width?", "", "j|x"),
    Rule("cbr", "width?", "", "cj|x"),
    Rule("call", "width?", "", "*"),
    Rule("ldc", "", f"{_UNSIGNED} {_BITS}", "dn"),
    Rule("barrier", "width? reach?", "", ""),
    Rule("sync=memfence", "reach?", "", ""),
    Rule("memfence", "shared? fence scope", "", ""),
    Rule(f"initfbar releasefbar {_FBARRIERS}", "width? reach? segment?", "", "F"),
    Rule("ld", _OLD_ACCESS, _OLD_STORED, "Dm"),
    Rule("st", _OLD_ACCESS.replace("segment", "writable"), _OLD_STORED, "Am"),
    *(
        Rule(opcode, f"{operation} {_OLD_ATOMIC}", types, prefix + slots)
        for opcode, prefix in (("atomic", "d"), ("atomicnoret", ""))
        for operation, types, slots in (
            *((name, f"{_BITS} {_INT}", "ma") for name in ("bitwise", "exch", "wrapping")),
            ("arithmetic", _INT, "ma"),
            ("cas", f"{_BITS} {_INT}", "maa"),
        )
    ),
    Rule("lda", "segment?", _UNSIGNED, "dm"),
    Rule("segmentp", "segment nonull?", "b1", "ds", _UNSIGNED),
    Rule("ftos stof", "segment nonull?", _UNSIGNED, "ds", _UNSIGNED),
    Rule("alloca", "offset align?", "u32", "da"),
    Rule("nsin ncos", "", "f64", "da"),
    Rule("nfma", "ftz?", _REAL, "daaa"),
    Rule("cvt", "", _INTEGERS, "ds", _INTEGERS),
    Rule("cvt", "ftz? round?", _REAL, "ds", _REAL),
    Rule("pack", "", _INTS, "dasu", _INT),
    Rule("unpack", "", _INT, "dsu", _INTS),
    Rule("mov", "", _PACKED, "da"),
    Rule("cmp", "relation", _BITS, "dss", f"b1 {_BITS} {_INT}"),
    Rule("cmp", "comparison ftz?", _BITS, "dss", _REAL),
    Rule(f"{_BY_DIMENSION} gridsize workitemabsid", "", "s32", "d2"),
    Rule(f"{_QUERIES} workitemflatabsid", "", "s32", "d"),
    Rule("countlane=activelanecount", "", "u32 s32", "dx"),
    Rule("countuplane=activelaneid", "", "u32 s32", "d"),
    Rule("masklane=activelanemask", "", "b64", "dx"),
    Rule("activelanemask", "width?", "b64", "ds", "b1"),
    Rule("sendlane receivelane", "", "b32", "dau"),
)


def _by_opcode() -> dict[str, list[tuple[Dialect, str, Rule]]]:
    found: dict[str, list[tuple[Dialect, str, Rule]]] = {}
    for dialect, rules in zip(reversed(Dialect), (_FINAL, _PROVISIONAL, _EARLY), strict=True):
        for rule in rules:
            for names in rule.opcodes.split():
                opcode, _, meaning = names.partition("=")
                found.setdefault(opcode, []).append((dialect, meaning or opcode, rule))
    return found


RULES = _by_opcode()
"""For each opcode: the last dialect that has a rule, the opcode that it means, and the rule."""

_QUERIED = ("", "width", "height", "depth", "array", "order", "format")
REFUSED = {
    opcode: feature
    for feature, opcodes in {
        "images": (
            *("rdimage", "ldimage", "stimage", "imagefence", "atomicimage", "atomicimagenoret"),
            *(f"queryimage{what}" for what in _QUERIED),
            *(f"querysampler{what}" for what in ("", "coord", "filter", "boundary")),
        ),
        "signals": ("signal", "signalnoret", "packetcompletionsig"),
        "HSA queues": (
            *("addqueuewriteindex", "casqueuewriteindex", "ldqueuereadindex", "ldqueuewriteindex"),
            *("stqueuereadindex", "stqueuewriteindex", "packetid", "queueid", "queueptr", "qid"),
            *("qptr", "servicequeueptr", "dispatchid", "dispatchptr", "ldk", "agentid"),
            *("agentcount", "syscall"),
        ),
        "AMD's extensions": ("amd", "gcn"),
    }.items()
    for opcode in opcodes
}
