"""Barriers, and what work-groups and sub-groups compute together."""

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import (
    BOOL,
    INT,
    LONG,
    VOID,
    InvalidError,
    Type,
    Value,
    constant,
    numeric,
)
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_WORK_GROUP, _SUB_GROUP, _INVOCATION = 2, 3, 4
_ALL_MEMORY = constant(INT, 3)
_DEVICE_SCOPE = constant(INT._replace(name="memory_scope"), 2)
_BALLOT = numeric("int", 32, 4)
_FORMS = ("reduce", "scan_inclusive", "scan_exclusive", "clustered_reduce")
_COMBINATIONS = ("add", "mul", "min", "max", "and", "xor", "or")
_MOVES = {
    **{"Broadcast": "non_uniform_broadcast", "Shuffle": "shuffle", "ShuffleXor": "shuffle_xor"},
    **{"ShuffleUp": "shuffle_up", "ShuffleDown": "shuffle_down"},
    **{"SubgroupShuffleINTEL": "shuffle", "SubgroupShuffleXorINTEL": "shuffle_xor"},
}


def _group(out: Writer, scope: int) -> str:
    number = out.number(scope)
    if number != _SUB_GROUP and (number != _WORK_GROUP or "NonUniform" in out.name):
        raise InvalidError(f"it cannot have the scope {number}")
    return "sub_group" if number == _SUB_GROUP else "work_group"


def _lane(out: Writer, id: int) -> Value:
    return out.resize(out.operand(id, "int"), INT)


def _apply(out: Writer, name: str, value: Value, *rest: Value, signs: str = "u") -> Value:
    """A function whose result has its first argument's type. Booleans travel as integers."""
    if value.type.kind != "bool":
        return out.call(name, value.type, value, *rest, signs=signs)
    whole = out.resize(value, value.type.like("int", 32))
    return out.resize(out.call(name, whole.type, whole, *rest, signs=signs), value.type)


def _ask(out: Writer, name: str, *arguments: Value, signs: str = "u") -> Value:
    return out.compare("ne", out.call(name, INT, *arguments, signs=signs))


@TABLE.add("action", ControlBarrier=224)
def _barrier(out: Writer, scope: int, memory_scope: int, semantics: int) -> None:
    is_near = out.get(memory_scope).number in (_WORK_GROUP, _SUB_GROUP, _INVOCATION)
    reach = () if is_near else (_DEVICE_SCOPE,)
    out.call(f"{_group(out, scope)}_barrier", VOID, _ALL_MEMORY, *reach)


@TABLE.add("value", GroupAll=261, GroupAny=262, GroupNonUniformAll=334, GroupNonUniformAny=335)
def _vote(out: Writer, type: Type, scope: int, id: int) -> Value:
    name = f"{_group(out, scope)}_{out.name[-3:].lower()}"
    return _ask(out, name, out.resize(out.get(id, BOOL), INT), signs="s")


@TABLE.add("value", GroupBroadcast=263)
def _broadcast(out: Writer, type: Type, scope: int, id: int, item: int) -> Value:
    if _group(out, scope) == "sub_group":
        return _apply(out, "sub_group_broadcast", out.get(id), _lane(out, item))
    where = out.get(item)
    where.type.require("int")
    parts = [out.resize(part, LONG) for part in out.lanes(where)]
    return _apply(out, "work_group_broadcast", out.get(id), *parts)


@TABLE.add("value", GroupIAdd=264, GroupFAdd=265, GroupFMin=266, GroupUMin=267, GroupSMin=268)
@TABLE.add("value", GroupFMax=269, GroupUMax=270, GroupSMax=271, GroupIMulKHR=6401)
@TABLE.add("value", GroupFMulKHR=6402, GroupBitwiseAndKHR=6403, GroupBitwiseOrKHR=6404)
@TABLE.add("value", GroupBitwiseXorKHR=6405, GroupLogicalAndKHR=6406, GroupLogicalOrKHR=6407)
@TABLE.add("value", GroupLogicalXorKHR=6408, GroupNonUniformIAdd=349, GroupNonUniformFAdd=350)
@TABLE.add("value", GroupNonUniformIMul=351, GroupNonUniformFMul=352, GroupNonUniformSMin=353)
@TABLE.add("value", GroupNonUniformUMin=354, GroupNonUniformFMin=355, GroupNonUniformSMax=356)
@TABLE.add("value", GroupNonUniformUMax=357, GroupNonUniformFMax=358)
@TABLE.add("value", GroupNonUniformBitwiseAnd=359, GroupNonUniformBitwiseOr=360)
@TABLE.add("value", GroupNonUniformBitwiseXor=361, GroupNonUniformLogicalAnd=362)
@TABLE.add("value", GroupNonUniformLogicalOr=363, GroupNonUniformLogicalXor=364)
def _combine(out: Writer, type: Type, scope: int, form: int, id: int, *cluster: int) -> Value:
    if form >= len(_FORMS):
        raise InvalidError(f"the group operation {form} is not supported")
    group, spelled = _group(out, scope), out.name.removesuffix("KHR")
    operation = next(filter(spelled.lower().endswith, _COMBINATIONS))
    if group == "sub_group" and not cluster and ("NonUniform" in spelled or spelled != out.name):
        group += "_non_uniform"
    signs = "su" if spelled[-4:] in ("SMin", "SMax") else "u"
    sizes = [_lane(out, size) for size in cluster]
    return _apply(out, f"{group}_{_FORMS[form]}_{operation}", out.get(id), *sizes, signs=signs)


@TABLE.add("value", GroupNonUniformElect=333)
def _elect(out: Writer, type: Type, scope: int) -> Value:
    return _ask(out, f"{_group(out, scope)}_elect")


@TABLE.add("value", GroupNonUniformAllEqual=336)
def _all_equal(out: Writer, type: Type, scope: int, id: int) -> Value:
    value, group = out.get(id), _group(out, scope)
    first = _apply(out, f"{group}_broadcast_first", value)
    same = out.compare("oeq" if value.type.kind == "float" else "eq", value, first)
    if value.type.lanes:
        same = out.cast("bitcast", same, numeric("int", value.type.lanes))
        same = out.compare("eq", same, constant(same.type, -1))
    return _ask(out, f"{group}_all", out.resize(same, INT), signs="s")


@TABLE.add("value", GroupNonUniformBroadcastFirst=338)
def _first(out: Writer, type: Type, scope: int, id: int) -> Value:
    return _apply(out, f"{_group(out, scope)}_broadcast_first", out.get(id))


@TABLE.add("value", GroupNonUniformBroadcast=337, GroupNonUniformShuffle=345)
@TABLE.add("value", GroupNonUniformShuffleXor=346, GroupNonUniformShuffleUp=347)
@TABLE.add("value", GroupNonUniformShuffleDown=348)
def _move(out: Writer, type: Type, scope: int, id: int, lane: int) -> Value:
    name = f"{_group(out, scope)}_{_MOVES[out.name.removeprefix('GroupNonUniform')]}"
    return _apply(out, name, out.get(id), _lane(out, lane))


@TABLE.add("value", GroupNonUniformQuadBroadcast=365)
def _from_quad(out: Writer, type: Type, scope: int, id: int, index: int) -> Value:
    first = out.binary("and", out.call("get_sub_group_local_id", INT), constant(INT, -4))
    lane = out.binary("add", first, _lane(out, index))
    return _apply(out, f"{_group(out, scope)}_shuffle", out.get(id), lane)


@TABLE.add("value", GroupNonUniformQuadSwap=366)
def _swap_in_quad(out: Writer, type: Type, scope: int, id: int, direction: int) -> Value:
    distance = constant(INT, out.number(direction) + 1)  # Across, down or diagonally.
    return _apply(out, f"{_group(out, scope)}_shuffle_xor", out.get(id), distance)


@TABLE.add("value", GroupNonUniformRotateKHR=4431)
def _rotate(out: Writer, type: Type, scope: int, id: int, delta: int, *cluster: int) -> Value:
    name = f"{_group(out, scope)}_{'clustered_' * bool(cluster)}rotate"
    numbers = [_lane(out, each) for each in (delta, *cluster)]
    return _apply(out, name, out.get(id), *numbers, signs="usu")


@TABLE.add("value", GroupNonUniformBallot=339)
def _ballot(out: Writer, type: Type, scope: int, id: int) -> Value:
    predicate = out.resize(out.get(id, BOOL), INT)
    return out.call(f"{_group(out, scope)}_ballot", _BALLOT, predicate, signs="s")


@TABLE.add("value", GroupNonUniformInverseBallot=340, GroupNonUniformBallotBitExtract=341)
def _ballot_bit(out: Writer, type: Type, scope: int, id: int, *lane: int) -> Value:
    name = f"{_group(out, scope)}_{'ballot_bit_extract' if lane else 'inverse_ballot'}"
    return _ask(out, name, out.get(id, _BALLOT), *(_lane(out, each) for each in lane))


@TABLE.add("value", GroupNonUniformBallotBitCount=342)
def _ballot_count(out: Writer, type: Type, scope: int, form: int, id: int) -> Value:
    kind = {0: "bit_count", 1: "inclusive_scan", 2: "exclusive_scan"}.get(form, form)
    count = out.call(f"{_group(out, scope)}_ballot_{kind}", INT, out.get(id, _BALLOT))
    return out.resize(count, type.require("int").element)


@TABLE.add("value", GroupNonUniformBallotFindLSB=343, GroupNonUniformBallotFindMSB=344)
def _ballot_end(out: Writer, type: Type, scope: int, id: int) -> Value:
    name = f"{_group(out, scope)}_ballot_find_{out.name[-3:].lower()}"
    return out.resize(out.call(name, INT, out.get(id, _BALLOT)), type.require("int").element)


@TABLE.add("value", SubgroupShuffleINTEL=5571, SubgroupShuffleXorINTEL=5574)
def _shuffle(out: Writer, type: Type, id: int, lane: int) -> Value:
    return _apply(out, f"sub_group_{_MOVES[out.name]}", out.get(id), _lane(out, lane))


@TABLE.add("value", SubgroupShuffleDownINTEL=5572, SubgroupShuffleUpINTEL=5573)
def _shuffle_pair(out: Writer, type: Type, first: int, second: int, delta: int) -> Value:
    name = f"intel_sub_group_shuffle_{'up' if 'Up' in out.name else 'down'}"
    return out.call(name, type, out.get(first, type), out.get(second, type), _lane(out, delta))


@TABLE.add("value", SubgroupBlockReadINTEL=5575, SubgroupImageBlockReadINTEL=5577)
def _read_block(out: Writer, type: Type, source: int, *at: int) -> Value:
    name = f"intel_sub_group_block_read{type.lanes or ''}"
    return out.call(name, type, out.get(source), *map(out.get, at), signs="us")


@TABLE.add("action", SubgroupBlockWriteINTEL=5576, SubgroupImageBlockWriteINTEL=5578)
def _write_block(out: Writer, target: int, first: int, *rest: int) -> None:
    values = [out.get(id) for id in (target, first, *rest)]
    name = f"intel_sub_group_block_write{values[-1].type.lanes or ''}"
    out.call(name, VOID, *values, signs="usu" if rest else "u")
