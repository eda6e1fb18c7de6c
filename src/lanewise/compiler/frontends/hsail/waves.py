"""Instructions that ask where a work-item is, or look across its wavefront: a sub-group here."""

from collections.abc import Callable

from lanewise.compiler.frontends.hsail.model import U32, Instruction, Label, Register
from lanewise.compiler.frontends.hsail.writer import Writer
from lanewise.compiler.frontends.text import value_type
from lanewise.compiler.primitives import MAX_GROUP_ITEMS

_SIZES = {
    "workitemabsid": "get_global_id",
    "workitemid": "get_local_id",
    "workgroupid": "get_group_id",
    "gridsize": "get_global_size",
    "gridgroups": "get_num_groups",
    "workgroupsize": "get_enqueued_local_size",
    "currentworkgroupsize": "get_local_size",
    "workitemflatabsid": "get_global_linear_id",
    "currentworkitemflatid": "get_local_linear_id",
}
_NUMBERS = {"dim": "get_work_dim", "waveid": "get_sub_group_id", "laneid": "get_sub_group_local_id"}
# The device is one compute unit, a segment starts at 0, and no exception is ever detected.
_ZEROS = ("cuid", "maxcuid", "groupbaseptr", "kernargbaseptr", "getdetectexcept")


def _flat_id(code: Writer) -> str:
    """It counts as if the group were whole."""
    flat = "i64 0"
    for dimension in ("i32 2", "i32 1", "i32 0"):
        flat = code.binary("mul", flat, code.builtin("get_enqueued_local_size", "i64", dimension))
        flat = code.binary("add", flat, code.builtin("get_local_id", "i64", dimension))
    return flat


def _lane(code: Writer) -> str:
    return code.builtin("get_sub_group_local_id", "i32")


def _ballot(code: Writer, value: str = "i1 true") -> str:
    vote = code.resize(code.compare("ne", value, 0), "i32")
    words = code.builtin("sub_group_ballot", "<4 x i32>", vote, sign="s")
    return code.join([code.extract(words, 0), code.extract(words, 1)])


def _rank(code: Writer) -> str:
    earlier = code.binary("sub", code.binary("shl", "i64 1", code.resize(_lane(code), "i64")), 1)
    return code.function("popcount", code.binary("and", _ballot(code), earlier))


def _is_active(code: Writer, lane: str) -> str:
    return code.resize(code.binary("lshr", _ballot(code), code.resize(lane, "i64")), "i1")


def _wrapped(code: Writer, lane: str) -> str:
    return code.binary("and", lane, code.binary("sub", code.wave_size(), 1))


def _receive(code: Writer, value: str, lane: str) -> str:
    type, lane = value_type(value), _wrapped(code, lane)
    words = code.split(value, "i64") if type in ("i64", "i128") else [code.resize(value, "i32")]
    return code.resize(
        code.join([code.function("sub_group_shuffle", w, lane) for w in words]), type
    )


def _permute(code: Writer, value: str, lane: str, identity: str, uses_identity: str) -> str:
    received = code.select(
        _is_active(code, _wrapped(code, lane)), _receive(code, value, lane), identity
    )
    return code.select(uses_identity, identity, received)


def _send(code: Writer, destination: Register, value: str, target: str) -> None:
    """Every lane looks at what each of the others sends."""
    counter, again = Register(32), Label()
    code.write(counter, "i32 0")
    code.start(again)
    sender = code.read(counter, U32)
    is_mine = code.compare("eq", _receive(code, target, sender), _lane(code))
    arrives = code.select(_is_active(code, sender), is_mine, "i1 false")
    kept = code.read(destination, U32)
    code.write(destination, code.select(arrives, _receive(code, value, sender), kept))
    code.write(counter, following := code.binary("add", sender, 1))
    code.jump(again, code.compare("ult", following, code.wave_size()))


_OTHERS: dict[str, Callable[..., str]] = {
    "workitemflatid": _flat_id,
    "maxwaveid": lambda c: c.binary("udiv", f"i32 {MAX_GROUP_ITEMS - 1}", c.wave_size()),
    "clock": lambda c: c.emit("i64", "call i64 @llvm.readcyclecounter()"),
    "activelanecount": lambda c, value: c.function("popcount", _ballot(c, value)),
    "activelaneid": _rank,
    "activelanemask": _ballot,
    "activelanepermute": _permute,
    "receivelane": _receive,
}


def run(code: Writer, step: Instruction) -> None:
    form, (destination, *sources) = step.form, step.operands
    pairs = zip(sources, form.slots[1:], strict=True)
    values = [code.read(source, form.operand_type(slot)) for source, slot in pairs]
    if form.opcode == "sendlane":
        _send(code, destination, *values)
        return
    if form.opcode in _SIZES:
        result = code.builtin(_SIZES[form.opcode], "i64", *values)
    elif form.opcode in _NUMBERS:
        result = code.builtin(_NUMBERS[form.opcode], "i32")
    else:
        result = "i32 0" if form.opcode in _ZEROS else _OTHERS[form.opcode](code, *values)
    first, *others = destination if form.vector else (destination,)
    code.write(first, result)
    for register in others:  # They are for lanes from 64 on.
        code.write(register, "i64 0")
