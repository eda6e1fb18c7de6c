import random

import llvmlite.binding as llvm
import numpy as np
import pytest
from spirv import cases
from spirv.assembly import assemble, module, mutate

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


def test_blocks_may_come_in_any_order_and_decorations_twice():
    count = 20_000  # A sweep of all the blocks for each one would take hours.
    chain = "".join(f"%b{n} = OpLabel\nOpBranch %b{n + 1}\n" for n in reversed(range(count)))
    body = f"%x = OpIAdd %int %i %i\nOpBranch %b0\n{chain}%b{count} = OpLabel\nOpStore %out %x"
    assert survives(assemble(module(body, annotations="OpDecorate %x NoSignedWrap\n" * 2)))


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
