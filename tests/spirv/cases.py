"""Instructions, each with what NumPy says it yields from the integers a and b of 64 work-items.

A case is steps with `;` between them. $n is the result of step n, and the last yields an int.
"""

import re

import numpy as np
from spirv.assembly import module

COUNT, WIDTH = 64, 16
_random = np.random.default_rng(7)
A = _random.integers(-1000, 1000, COUNT).astype(np.int32)
B = (_random.integers(1, 30, COUNT) * _random.choice([-1, 1], COUNT)).astype(np.int32)
UA, UB = (each.view(np.uint32).astype(np.uint64) for each in (A, B))
ITEM = np.arange(COUNT)
LANE, FIRST = ITEM % WIDTH, ITEM // WIDTH * WIDTH
ROWS = A.reshape(-1, WIDTH)
BYTES_A, BYTES_B = (each.view(np.int8).reshape(-1, 4).astype(int) for each in (A, B))
TRUTH = "Select %int $0 %c1 %c0"


def spread(values):
    return np.repeat(values, WIDTH)


CASES = {
    "SMod %int %a %b": A % B,
    "SRem %int %a %b": np.fmod(A, B),
    "UDiv %int %a %b": UA // UB,
    "SDiv %int %a %c0; IMul %int $0 %c0": 0 * A,
    "FMod %float %x %y; ConvertFToS %int $0": A % B,
    "UConvert %char %c3; ShiftRightArithmetic %int %a $0": A >> 3,
    "IAddCarry %pair %a %b; CompositeExtract %int $0 1": (UA + UB) >> np.uint64(32),
    "ISubBorrow %pair %a %b; CompositeExtract %int $0 1": UA < UB,
    "UMulExtended %pair %a %b; CompositeExtract %int $0 1": (UA * UB) >> np.uint64(32),
    "SMulExtended %pair %a %b; CompositeExtract %int $0 1": (A.astype(int) * B) >> 32,
    "BitFieldSExtract %int %a %c2 %c4": (A << 26) >> 28,
    "BitFieldInsert %int %a %b %c4 %c4": A & ~0xF0 | (B & 15) << 4,
    "BitCount %int %a": np.array([int(each).bit_count() for each in UA]),
    "SatConvertSToU %char %a; UConvert %int $0": A.clip(0, 255),
    "SDot %int %a %b PackedVectorFormat4x8Bit": (BYTES_A * BYTES_B).sum(1),
    "SUDotAccSat %int %a %b %c5 PackedVectorFormat4x8Bit": (BYTES_A * (BYTES_B % 256)).sum(1) + 5,
    f"SignBitSet %bool %x; {TRUTH}": A < 0,
    f"FUnordLessThan %bool %x %y; {TRUTH}": A < B,
    "CompositeConstruct %float2 %x %y; Dot %float $0 $0; ConvertFToS %int $1": A * A + B * B,
    "CompositeConstruct %int2 %a %b; VectorShuffle %int4 $0 $0 3 0 0xFFFFFFFF 1; "
    "VectorExtractDynamic %int $1 %c3": B,
    "CompositeInsert %pair %a %both 1; CompositeExtract %int $0 1": A,
    "CompositeExtract %int %both 1": 0 * A + 6,
    "InBoundsAccessChain %gint %table %c2; Load %int $0": 0 * A + 6,
    "Load %gint %pointer; Load %int $0": 0 * A + 3,
    "PtrDiff %int %place %in": ITEM,
    "PtrCastToGeneric %aint %place; GenericCastToPtrExplicit %gint $0 CrossWorkgroup; "
    "Load %int $1": A,
    "PtrCastToGeneric %aint %place; GenericPtrMemSemantics %int $0": 0 * A + 0x200,
    "FunctionCall %int %choose %b": np.select([B == 3, (B == 5) | (B == -5)], [1, 2], B),
    "ExtInst %int %std s_clamp %a %c0 %c100": A.clip(0, 100),
    "ExtInst %int %std u_min %a %b": np.minimum(UA, UB),
    "ExtInst %float %std ldexp %x %c2; ConvertFToS %int $0": 4 * A,
    "ExtInst %int2 %std vloadn %id %in 2; CompositeExtract %int $0 1": np.append(A, B)[1::2],
    "GroupSMax %int %c2 Reduce %a": 0 * A + A.max(),
    "GroupIAdd %int %c2 ExclusiveScan %a": A.cumsum() - A,
    "GroupBitwiseXorKHR %int %c2 InclusiveScan %a": np.bitwise_xor.accumulate(A),
    "GroupIMulKHR %int %c3 Reduce %a": spread(ROWS.prod(1, np.int32)),
    "GroupFMin %float %c3 Reduce %x; ConvertFToS %int $0": spread(ROWS.min(1)),
    "GroupBroadcast %int %c2 %a %c5": 0 * A + A[5],
    f"GroupAny %bool %c3 %large; {TRUTH}": spread((ROWS > 900).any(1)),
    f"GroupNonUniformLogicalXor %bool %c3 Reduce %large; {TRUTH}": spread((ROWS > 900).sum(1) % 2),
    f"GroupNonUniformElect %bool %c3; {TRUTH}": LANE == 0,
    f"GroupNonUniformAllEqual %bool %c3 %large; {TRUTH}": spread(~(ROWS > 900).any(1)),
    "GroupNonUniformUMax %int %c3 ClusteredReduce %a %c4": UA.reshape(-1, 4).max(1).repeat(4),
    "GroupNonUniformBroadcastFirst %int %c3 %a": A[FIRST],
    "GroupNonUniformShuffleXor %int %c3 %a %c5": A[ITEM ^ 5],
    "GroupNonUniformRotateKHR %int %c3 %a %c3": A[FIRST + (LANE + 3) % WIDTH],
    "GroupNonUniformBallot %int4 %c3 %large; GroupNonUniformBallotBitCount %int %c3 "
    "InclusiveScan $0": (ROWS > 900).cumsum(1).ravel(),
    "SubgroupShuffleDownINTEL %int %a %b %c3": np.where(LANE < 13, *(
        each[FIRST + (LANE + 3) % WIDTH] for each in (A, B))),
    "SubgroupShuffleUpINTEL %int %a %b %c3": np.where(LANE < 3, *(
        each[FIRST + (LANE - 3) % WIDTH] for each in (A, B))),
    "SubgroupBlockReadINTEL %int2 %in; CompositeExtract %int $0 1": A[WIDTH + LANE],
    "AtomicCompareExchange %int %slot %c1 %c0 %c0 %a %c0; AtomicSMax %int %slot %c1 %c16 %b; "
    "AtomicIIncrement %int %slot %c1 %c0; AtomicLoad %int %slot %c1 %c0": np.maximum(A, B) + 1,
    "Bitcast %gfloat %slot; AtomicFAddEXT %float $0 %c1 %c0 %x; "
    "AtomicFMinEXT %float $0 %c1 %c0 %y; "
    "AtomicExchange %float $0 %c1 %c0 %x; ConvertFToS %int $3": np.minimum(A, B),
}  # fmt: skip

_CAPABILITIES = """GroupNonUniform GroupNonUniformVote GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformArithmetic GroupNonUniformClustered GroupNonUniformRotateKHR BitInstructions
    GroupUniformArithmeticKHR SubgroupShuffleINTEL SubgroupBufferBlockIOINTEL DotProduct
    DotProductInput4x8BitPacked AtomicFloat32AddEXT AtomicFloat32MinMaxEXT"""
_DECLARATIONS = f"""
%count = OpConstant %int {COUNT}
%limit = OpConstant %int 900
%three = OpSpecConstant %int 3
%six = OpSpecConstantOp %int IMul %three %c2
%pair = OpTypeStruct %int %int
%both = OpSpecConstantComposite %pair %three %six
%array = OpTypeArray %int %three
%garray = OpTypePointer CrossWorkgroup %array
%contents = OpSpecConstantComposite %array %c1 %three %six
%table = OpVariable %garray CrossWorkgroup %contents
%second = OpSpecConstantOp %gint InBoundsPtrAccessChain %table %c0 %c1
%ggint = OpTypePointer CrossWorkgroup %gint
%pointer = OpVariable %ggint CrossWorkgroup %second
%unary = OpTypeFunction %int %int
%minus5 = OpConstant %long 0xFFFFFFFFFFFFFFFB"""
_FUNCTIONS = """
%choose = OpFunction %int None %unary
%given = OpFunctionParameter %int
%top = OpLabel
%wide = OpSConvert %long %given
OpSwitch %wide %other 3 %one 5 %joined 0xFFFFFFFFFFFFFFFB %joined
%one = OpLabel
OpBranch %joined
%other = OpLabel
OpBranch %joined
%joined = OpLabel
%chosen = OpPhi %int %c1 %one %c2 %top %given %other
OpReturnValue %chosen
OpFunctionEnd"""
_OPENING = """
%place = OpInBoundsPtrAccessChain %gint %in %id
%later = OpInBoundsPtrAccessChain %gint %place %count
%a = OpLoad %int %place Aligned 4
%b = OpLoad %int %later
%x = OpConvertSToF %float %a
%y = OpConvertSToF %float %b
%large = OpSGreaterThan %bool %a %limit
%slot0 = OpInBoundsPtrAccessChain %gint %out %id"""


def text(cases=CASES):
    """A kernel that writes a row of results for each case."""
    lines = [_OPENING]
    for n, case in enumerate(cases):
        for index, step in enumerate(case.split("; ")):
            step = re.sub(r"\$(\d)", rf"%r{n}_\1", step).replace("%slot", f"%slot{n}")
            lines.append(f"%r{n}_{index} = Op{step}")
        lines.append(f"OpStore %slot{n} %r{n}_{index}")
        lines.append(f"%slot{n + 1} = OpInBoundsPtrAccessChain %gint %slot{n} %count")
    return module("\n".join(lines), _DECLARATIONS, "", _FUNCTIONS, _CAPABILITIES)
