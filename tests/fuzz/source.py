"""Spells a tree in OpenCL C."""

from textwrap import indent

from fuzz import tree as t

KERNEL_NAME = "random_kernel"


def spell_kernel(kernel):
    parameters = ",\n".join(
        f"    {p.variable.type.name} {'restrict ' * p.restrict}{p.variable.name}"
        for p in kernel.parameters
    )
    code = "".join(map(_function, kernel.functions))
    code += f"kernel void {KERNEL_NAME}(\n{parameters})\n{_block(kernel.body)}\n"
    types = "".join(_typedef(type) for type in t.STRUCTURES if type.name in code)
    return f"#pragma OPENCL FP_CONTRACT OFF\n{types}\n{code}"


def _typedef(type):
    members = " ".join(f"{member.name} m{n};" for n, member in enumerate(type.members))
    return f"typedef struct {{ {members} }} {type.name};\n"


def _function(function):
    parameters = ", ".join(f"{p.type.name} {p.name}" for p in function.parameters)
    return f"{function.result.name} {function.name}({parameters})\n{_block(function.body)}\n\n"


def _block(statements):
    return "{\n" + indent("".join(_statement(each) + "\n" for each in statements), "    ") + "}"


def _statement(statement):
    match statement:
        case t.Declare(variable, value):
            return f"{variable.type.name} {variable.name} = {spell(value)};"
        case t.Array(variable, count, values):
            start = f" = {{{_list(values)}}}" if values else ""
            type = variable.type
            return f"{type.space} {type.target.name} {variable.name}[{count}]{start};"
        case t.Assign(place, value):
            return f"{spell(place)} = {spell(value)};"
        case t.Atomic("ticket", place):
            return f"atomic_add(&{spell(place)} + 1, atomic_inc(&{spell(place)}));"
        case t.Atomic("retry", place, value) if place.type.real:
            at, new = f"(volatile global int *)&{spell(place)}", f"as_float(old) + {spell(value)}"
            attempt = f"(seen = atomic_cmpxchg({at}, old, as_int({new}))) != old"
            return f"for (int old = 0, seen; {attempt};) old = seen;"
        case t.Atomic("retry", place, value):
            type, at = place.type.name, f"&{spell(place)}"
            new = f"({type})((uint)old + (uint){spell(value)})"
            attempt = f"(seen = atomic_cmpxchg({at}, old, {new})) != old"
            return f"for ({type} old = 0, seen; {attempt};) old = seen;"
        case t.Collective(result, name, value, condition):
            guard = f"if ({spell(condition)}) " if condition else ""
            return f"{guard}{result.name} = {name.format(spell(value))};"
        case t.Atomic(operation, place, value):
            return f"atomic_{operation}(&{spell(place)}, {spell(value)});"
        case t.If(condition, then, otherwise):
            rest = f" else {_block(otherwise)}" if otherwise else ""
            return f"if ({spell(condition)}) {_block(then)}{rest}"
        case t.Loop(condition, None, body):
            return f"do {_block(body)} while ({spell(condition)});"
        case t.Loop(condition, step, body):
            return f"for (; {spell(condition)}; {_statement(step)[:-1]}) {_block(body)}"
        case t.Switch(value, arms):
            cases = "".join(
                f"{'case ' * (arm.label != 'default')}{arm.label}: {_block(arm.body)}\n"
                for arm in arms
            )
            return f"switch ({spell(value)}) {{\n{cases}}}"
        case t.Labels(arms):
            return "\n".join(f"{arm.label}: {_block(arm.body)}" for arm in arms)
        case t.Jump(target):
            return f"{target};" if target in ("break", "continue") else f"goto {target};"
        case t.Return(value):
            return f"return {spell(value)};" if value else "return;"
        case t.Barrier():
            return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        case t.Invoke(result, name, arguments):
            return f"{result.type.name} {result.name} = {name}({_list(arguments)});"
    raise TypeError(statement)


def _list(expressions):
    return ", ".join(map(spell, expressions))


def spell(expression):
    match expression:
        case t.Constant(type, value):
            return _constant(type, value)
        case t.Variable(_, name):
            return name
        case t.Query(_, name, dimension):
            return f"((ulong){name}({dimension}))"
        case t.Apply(_, spelling, operands):
            return spelling.format(*map(spell, operands))
        case t.Cast(t.Pointer() as type, value):
            return f"(({type.name}){spell(value)})"
        case t.Cast(type, value):
            if t.lane_of(value.type).real and not t.lane_of(type).real:
                return f"convert_{type.name}_sat({spell(value)})"
            if type in t.VECTORS:
                return f"convert_{type.name}({spell(value)})"
            return f"(({type.name}){spell(value)})"
        case t.Choice(type, condition, then, otherwise):
            text = f"({spell(condition)} ? {spell(then)} : {spell(otherwise)})"
            return f"(({type.name}){text})" if type in t.INTEGERS[:4] else text  # Was promoted.
        case t.Logical(_, operator, left, right):
            return f"({spell(left)} {operator} {spell(right)})"
        case t.Compose(type, members):
            opening, closing = "()" if type.vector else "{}"
            return f"(({type.name}){opening}{_list(members)}{closing})"
        case t.Member(_, whole, position):
            return f"{spell(whole)}.{'s' if whole.type.vector else 'm'}{position}"
        case t.Swizzle(_, whole, positions):
            return f"{spell(whole)}.s{''.join(map(str, positions))}"
        case t.Offset(_, pointer, index):
            return f"({spell(pointer)} + {spell(index)})"
        case t.Element(_, pointer, index):
            return f"{spell(pointer)}[{spell(index)}]"
        case t.Byte(_, pointer, index):
            return f"(({pointer.type.space} uchar *){spell(pointer)})[{spell(index)}]"
    raise TypeError(expression)


def _constant(type, value):
    suffix = {t.INT: "", t.UINT: "u", t.LONG: "l", t.ULONG: "ul", t.FLOAT: "f", t.DOUBLE: ""}
    if type not in suffix:
        return f"(({type.name}){value})"
    if type.signed and value == type.lowest and not type.real:
        return f"{type.name.upper()}_MIN"
    text = f"{float(value) if type.real else value}{suffix[type]}"
    return f"({text})" if value < 0 else text
