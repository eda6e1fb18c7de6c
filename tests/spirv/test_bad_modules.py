import random

import llvmlite.binding as llvm
import numpy as np
import pytest
from spirv import cases
from spirv.assembly import assemble, module

from lanewise.compiler.frontends.spirv.source import Source
from lanewise.compiler.program import CompileError

pytestmark = pytest.mark.usefixtures("artefacts")

NESTED = "%t0 = OpTypeStruct %int\n" + "".join(
    f"%t{n + 1} = OpTypeStruct %t{n} %t{n}\n" for n in range(60)
)
LOOP = "%bare = OpTypeFunction %void\n%f = OpFunction %void None %bare\n%l = OpLabel\n"
LOOP += "%again = OpFunctionCall %void %f\nOpReturn\nOpFunctionEnd"
SKIPS = "%no = OpIEqual %bool %i %c0\nOpBranchConditional %no %one %two\n%one = OpLabel\n"
SKIPS += "%x = OpIAdd %int %i %i\nOpBranch %two\n%two = OpLabel\nOpStore %out %x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (module("", capabilities="Pipes"), "OpCapability at word .*Pipes is not supported"),
        (module("").replace("Physical64", "Physical32"), "OpMemoryModel.*Physical64"),
        (module("OpKill\n%next = OpLabel"), "Opcode 252 .* not supported"),
        (module("%x = OpFAdd %float %i %i"), "OpFAdd.* is i32, where float is needed"),
        (module("%x = OpExtInst %int %std sin %i"), r"OpExtInst.*there is no i32 sin\(i32\)"),
        (module("OpStore %out %missing"), "OpStore.* is not a value"),
        (module("OpBranch %nowhere\n%next = OpLabel"), "not one of its labels"),
        (module(SKIPS), "OpStore.*not computed on every path"),
        (module("%x = OpUndef %t", "%t = OpTypeStruct %t"), "OpTypeStruct.*contains itself"),
        (module("%x = OpUndef %t60", NESTED), "OpTypeStruct.*holds over"),
        (module("%x = OpFunctionCall %void %f", functions=LOOP), "recursion is not allowed"),
    ],
    ids=lambda value: value[:40] if len(value) < 99 else "",
)
def test_the_log_names_the_fault(text, message):
    with pytest.raises(CompileError, match=message):
        Source(assemble(text)).whole()


def test_no_part_of_a_module_builds_its_kernel():
    data = assemble(module("OpStore %out %i"))
    for size in range(0, len(data), 3):
        try:
            assert not Source(data[:size]).whole().kernels
        except CompileError as error:
            assert str(error).startswith("error: ")


def mutate(words, source):
    """Mostly keeps the instructions whole, so that the change gets past the reader."""
    starts, position = [], 5
    while position < len(words):
        starts.append(position)
        position += words[position] >> 16
    at, other = (source.choice(starts[source.choice([0, len(starts) * 2 // 3]) :]) for _ in "ab")
    count = words[at] >> 16
    operand = at + source.randrange(count)
    match source.randrange(8):
        case 0:
            words[operand] ^= 1 << source.randrange(32)
        case 1:
            words[at] = count << 16 | words[other] & 0xFFFF
        case 2:
            del words[at : at + count]
        case 3:
            words[other:other] = words[at : at + count]
        case 4:
            words[at] += 1 << 16
            words.insert(at + count, source.randrange(words[3]))
        case 5 if count > 1:
            words[at] -= 1 << 16
            del words[at + count - 1]
        case _ if operand > at:
            words[operand] = source.choice(
                [source.randrange(words[3]), words[other + 1 - (other + 1 == len(words))]]
            )
    return words


def survives(data):
    """Whether it builds. If it does, LLVM must accept the result."""
    try:
        unit, _ = Source(data).compile()
    except CompileError:
        return False
    llvm.parse_assembly(unit.ir).verify()
    return True


def test_a_mutated_module_is_refused_or_yields_valid_code():
    source, listed, outcomes = random.Random(1), list(cases.CASES), []
    for start in range(0, len(listed), 3):
        words = np.frombuffer(assemble(cases.text(listed[start : start + 3])), np.uint32).tolist()
        outcomes += [survives(np.uint32(mutate(words[:], source)).tobytes()) for _ in range(150)]
    assert 0.1 < np.mean(outcomes) < 0.9
