"""What the numbers in BRIG 1.0 stand for. Each sequence is in the order of its enumeration."""


def _words(text: str) -> tuple[str, ...]:
    """A dash is a choice that the text form leaves out."""
    return tuple(word.strip("-") for word in text.split())


OPCODES = _words(
    "nop abs add borrow carry ceil copysign div floor fma fract mad max min mul mulhi neg rem "
    "rint sqrt sub trunc mad24 mad24hi mul24 mul24hi shl shr and not or popcount xor bitextract "
    "bitinsert bitmask bitrev bitselect firstbit lastbit combine expand lda mov shuffle unpackhi "
    "unpacklo pack unpack cmov class ncos nexp2 nfma nlog2 nrcp nrsqrt nsin nsqrt bitalign "
    "bytealign packcvt unpackcvt lerp sad sadhi segmentp ftos stof cmp cvt ld st atomic "
    "atomicnoret signal signalnoret memfence rdimage ldimage stimage imagefence queryimage "
    "querysampler cbr br sbr barrier wavebarrier arrivefbar initfbar joinfbar leavefbar "
    "releasefbar waitfbar ldf activelanecount activelaneid activelanemask activelanepermute call "
    "scall icall ret alloca currentworkgroupsize currentworkitemflatid dim gridgroups gridsize "
    "packetcompletionsig packetid workgroupid workgroupsize workitemabsid workitemflatabsid "
    "workitemflatid workitemid cleardetectexcept getdetectexcept setdetectexcept "
    "addqueuewriteindex casqueuewriteindex ldqueuereadindex ldqueuewriteindex stqueuereadindex "
    "stqueuewriteindex clock cuid debugtrap groupbaseptr kernargbaseptr laneid maxcuid maxwaveid "
    "nullptr waveid"
)
TYPES = _words(
    "- u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64 b1 b8 b16 b32 b64 b128 samp roimg woimg rwimg "
    "sig32 sig64"
)
SEGMENTS = _words("- - global readonly kernarg group private spill arg")
ALIGNMENTS = ("", *(f"align({1 << shift})" for shift in range(9)))

_TO_WHOLE = ("neari", "zeroi", "upi", "downi")
_COMPARISONS = _words(
    "eq ne lt le gt ge equ neu ltu leu gtu geu num nan seq sne slt sle sgt sge sgeu sequ sneu "
    "sltu sleu snum snan sgtu"
)

MODIFIERS = {  # In the order of a mnemonic.
    "atomic operation": _words("add and cas exch ld max min or st sub wrapdec wrapinc xor"),
    "comparison": _COMPARISONS,
    "segment": SEGMENTS,
    "order": _words("- rlx scacq screl scar"),
    "scope": _words("- wi wave wg agent system"),
    "alignment": ("", "", *ALIGNMENTS[2:]),
    **{flag: ("", flag) for flag in ("const", "nonull", "ftz")},
    "rounding": (
        *_words("- - near zero up down"),
        *(
            signals + mode + sat
            for signals in ("", "s")
            for sat in ("", "_sat")
            for mode in _TO_WHOLE
        ),
    ),
    "packing": _words("- pp ps sp ss s p pp_sat ps_sat sp_sat ss_sat s_sat p_sat"),
}

# For each kind of instruction, in order: the format of its own fields, and what they are.
LAYOUTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "InstAddr": ("B", ("segment",)),
    "InstAtomic": ("4B", ("segment", "order", "scope", "atomic operation")),
    "InstBasic": ("", ()),
    "InstBr": ("", ()),
    "InstCmp": ("<H3B", ("source", "ftz", "comparison", "packing")),
    "InstCvt": ("<H2B", ("source", "ftz", "rounding")),
    "InstImage": ("", ()),
    "InstLane": ("<H", ("source",)),
    "InstMem": ("2B2xB", ("segment", "alignment", "const")),
    "InstMemFence": ("2B", ("order", "scope")),
    "InstMod": ("3B", ("ftz", "rounding", "packing")),
    "InstQueryImage": ("", ()),
    "InstQuerySampler": ("", ()),
    "InstQueue": ("", ()),
    "InstSeg": ("B", ("segment",)),
    "InstSegCvt": ("<H2B", ("source", "segment", "nonull")),
    "InstSignal": ("", ()),
    "InstSourceType": ("<H", ("source",)),
}

_DIRECTIVES = (
    *_words("} { - control - fbarrier function"),
    "indirect function",
    *_words("kernel label - module - signature variable"),
)
_OPERANDS = _words(
    "address alignment references reference bytes reserved handle aggregate handle vector "
    "register string WAVESIZE"
)
KINDS = {
    0: "",
    **dict(enumerate(_DIRECTIVES, 0x1000)),
    **dict(enumerate(LAYOUTS, 0x2000)),
    **dict(enumerate(_OPERANDS, 0x3000)),
}
