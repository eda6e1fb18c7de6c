"""Making vectors, arrays and structures, and taking them apart."""

from lanewise.compiler.frontends.spirv.core.module import Table
from lanewise.compiler.frontends.spirv.core.values import InvalidError, Type, Value
from lanewise.compiler.frontends.spirv.core.writer import Writer

TABLE = Table()

_UNDEFINED_LANE = 0xFFFFFFFF


def _vector(out: Writer, id: int) -> Value:
    if not (value := out.get(id)).type.lanes:
        raise InvalidError(f"%{id} is not a vector")
    return value


@TABLE.add("value", VectorExtractDynamic=77)
def _extract_lane(out: Writer, type: Type, id: int, index: int) -> Value:
    vector = _vector(out, id)
    return out.emit(vector.type.element, f"extractelement {vector}, {out.operand(index, 'int')}")


@TABLE.add("value", VectorInsertDynamic=78)
def _insert_lane(out: Writer, type: Type, id: int, component: int, index: int) -> Value:
    vector = _vector(out, id)
    lane, where = out.get(component, vector.type.element), out.operand(index, "int")
    return out.emit(vector.type, f"insertelement {vector}, {lane}, {where}")


@TABLE.add("value", VectorShuffle=79)
def _shuffle(out: Writer, type: Type, a: int, b: int, *order: int) -> Value:
    first, second = _vector(out, a), _vector(out, b)
    count = first.type.lanes
    lanes = [
        Value(first.type.element, "undef")
        if lane == _UNDEFINED_LANE
        else out.extract(*((first, lane) if lane < count else (second, lane - count)))
        for lane in order
    ]
    return out.gather(type, lanes)


@TABLE.add("value", CompositeConstruct=80)
def _construct(out: Writer, type: Type, *ids: int) -> Value:
    members = [out.get(id) for id in ids]
    if type.lanes:
        members = [lane for member in members for lane in out.lanes(member)]
    return out.gather(type, members)


@TABLE.add("value", CompositeExtract=81)
def _extract(out: Writer, type: Type, id: int, *path: int) -> Value:
    value = out.get(id)
    for index in path:
        value = out.extract(value, index)
    return value


@TABLE.add("value", CompositeInsert=82)
def _insert(out: Writer, type: Type, member: int, id: int, first: int, *rest: int) -> Value:
    path, holders = (first, *rest), [out.get(id)]
    for index in path[:-1]:
        holders.append(out.extract(holders[-1], index))
    value = out.get(member)
    for holder, index in zip(reversed(holders), reversed(path), strict=True):
        value = out.insert(holder, value, index)
    return value


@TABLE.add("value", CopyLogical=400)
def _copy_logically(out: Writer, type: Type, id: int) -> Value:
    def rebuild(value: Value, wanted: Type) -> Value:
        if value.type.ir == wanted.ir:
            return value
        out.translation.expand(wanted.require("array", "struct").length)
        parts = [rebuild(out.extract(value, i), wanted.member(i)) for i in range(wanted.length)]
        return out.gather(wanted, parts)

    return rebuild(out.get(id), type)
