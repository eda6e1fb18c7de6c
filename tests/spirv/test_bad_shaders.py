"""Shaders that are malformed or unsupported, and what only an assembler can write."""

import random

import llvmlite.binding as llvm
import numpy as np
import pytest
from spirv.assembly import assemble, mutate
from spirv.shaders import arrays, compiled, glsl

from lanewise.compiler.frontends.describe import describe
from lanewise.compiler.frontends.spirv.vulkan.shader import Shader
from lanewise.compiler.frontends.spirv.vulkan.slots import slots
from lanewise.compiler.program import CompileError

pytestmark = pytest.mark.usefixtures("artefacts")

OUT = arrays(o="float")
VARIED = [
    glsl(
        """struct S { float a; vec3 b; int16_t c[2]; };
        layout(binding = 0) uniform U { S s[2]; layout(row_major) mat3 m; };
        layout(binding = 1) buffer B { uint count; S o[]; } many[2];
        layout(buffer_reference) buffer R { float r[]; };
        layout(push_constant) uniform P { R far; ivec2 k[2]; };""",
        """many[i & 1].o[i] = s[k[i & 1].x]; many[0].o[i].c[i] = int16_t(many[1].o.length());
        many[1].o[atomicAdd(many[0].count, 1)].b = inverse(m) * m[i] * far.r[i];""",
    ),
    glsl(
        """layout(constant_id = 1) const int N = 2; shared bvec2 t[N * gl_WorkGroupSize.x] = {};
        const vec2 K[2] = vec2[](vec2(1), vec2(0)); float g = 1;
        float f(inout vec2 v) { switch (int(v.x)) { case 1: g++; default: return modf(v.y, v.x); } }
        """
        + OUT,
        """vec2 v = K[i]; t[i].x = i < 3 && o[i] > 0; memoryBarrierShared(); barrier();
        for (int n = 0; t[n].y; n++) o[n] += subgroupAdd(f(v)) * g + gl_WorkGroupID.y;
        int e; o[0] = frexp(v.x, e) + findMSB(e) + refract(v, v, g).x + packSnorm2x16(v);
        o[1] = mod(g, 2);
        """,
        "local_size_x_id = 0",
    ),
    glsl(
        """layout(binding = 0) uniform sampler2DArray t[2];
        layout(binding = 1, r32i) uniform iimage2D w;""",
        """vec4 c = textureGatherOffset(t[i], vec3(i), ivec2(1));
        c += textureOffset(t[0], vec3(i), ivec2(1));
        imageStore(w, imageSize(w), ivec4(c) + imageLoad(w, ivec2(i)));
        imageAtomicMax(w, ivec2(i), 1);""",
    ),
]


def shader(body, declarations="", annotations="", capabilities=""):
    """A buffer `%o` of integers, and the constants `%c0` to `%c4`."""
    lines = [f"OpCapability {name}" for name in f"Shader Int8 Int16 {capabilities}".split()]
    constants = "\n".join(f"%c{n} = OpConstant %int {n}" for n in range(5))
    return assemble(
        "\n".join(lines)
        + f"""
        %std = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %other "main"
        OpEntryPoint GLCompute %main "main" %o
        OpExecutionModeId %main LocalSizeId %c1 %c1 %c1
        OpDecorate %o DescriptorSet 0\nOpDecorate %o Binding 0\nOpDecorate %ints ArrayStride 4
        OpMemberDecorate %block 0 Offset 0\n{annotations}
        %void = OpTypeVoid\n%bare = OpTypeFunction %void\n%bool = OpTypeBool
        %int = OpTypeInt 32 1\n%float = OpTypeFloat 32\n{constants}
        %ints = OpTypeRuntimeArray %int\n%block = OpTypeStruct %ints
        %pblock = OpTypePointer StorageBuffer %block\n%pint = OpTypePointer StorageBuffer %int
        %o = OpVariable %pblock StorageBuffer\n{declarations}
        %other = OpFunction %void None %bare\n%l = OpLabel\nOpKill\nOpFunctionEnd
        %main = OpFunction %void None %bare\n%start = OpLabel
        {"".join(f"%o{n} = OpAccessChain %pint %o %c0 %c{n} " for n in range(5))}
        {body}\nOpReturn\nOpFunctionEnd"""
    )


CHOSEN = "%t = OpIEqual %bool %c0 %c1\n%p = OpSelect %pint %t %o0 %o1\nOpStore %p %c0"
HUGE = "float a[100000], b[100000]; a[i] = 1; b = a; a = b; b = a; o[0] = b[i];"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: compiled("#version 450\nvoid main() {}", stage="vert"),
            "no compute shader 'main'",
        ),
        (lambda: shader("", capabilities="Kernel"), "the capability Kernel is not supported"),
        (lambda: shader("", capabilities="VariablePointers"), "capability VariablePointers is not"),
        (lambda: shader(CHOSEN), "OpStore.*variable pointers are not supported"),
        (lambda: shader("OpKill\n%next = OpLabel"), "Opcode 252 .* not supported"),
        (lambda: shader("%x = OpExtInst %int %std Sin %c0"), r"there is no i32 sin\(i32\)"),
        (lambda: shader("%x = OpAccessChain %pint %o %c0"), "OpAccessChain.*does not point to"),
        (lambda: compiled(glsl(OUT, "", "local_size_x = 1024, local_size_y = 8")), "local size"),
        (lambda: compiled(glsl(OUT, HUGE)), "moves over 200,000 members"),
        (
            lambda: compiled(
                glsl("layout(binding = 0) uniform samplerCube c;", "texture(c, vec3(1));")
            ),
            "cube images are not supported",
        ),
        (
            lambda: compiled(
                glsl(OUT + "layout(push_constant) uniform P { float p[65]; };", "o[0] = p[0];")
            ),
            "push constants must take from 1 to 256 bytes",
        ),
        (
            lambda: compiled(
                glsl("layout(binding = 0) buffer B { int n; } b[2000];", "b[i].n = 1;")
            ),
            "descriptors must have from 1 to 1024",
        ),
    ],
)
def test_the_log_names_the_fault(make, message):
    with pytest.raises(CompileError, match=message):
        Shader(make()).build("main")


def test_instructions_that_glslang_does_not_emit(rig):
    declarations = """%short = OpTypeInt 16 1\n%short2 = OpTypeVector %short 2
    %pair = OpTypeStruct %float %int
    %f = OpConstant %float 2049.5\n%minus = OpConstant %float -7
    %nan = OpConstant %float 0x1.8p+128"""
    body = """OpCopyMemory %o1 %o0
    %word = OpLoad %int %o0\n%two = OpBitcast %short2 %word
    %dot = OpSDotAccSat %int %two %two %c4\nOpStore %o2 %dot
    %q = OpQuantizeToF16 %float %f\n%n = OpExtInst %float %std NMax %nan %q
    %rest = OpFRem %float %minus %n\n%sum = OpFAdd %float %n %rest
    %whole = OpConvertFToS %int %sum\nOpStore %o3 %whole
    %packed = OpUDot %int %word %word PackedVectorFormat4x8Bit\nOpStore %o4 %packed"""
    out = np.int32([-3 << 16 | 300, 0, 0, 0, 0])
    capabilities = "DotProduct DotProductInputAll DotProductInput4x8BitPacked"
    rig.run(shader(body, declarations, capabilities=capabilities), [out])
    assert out[1:].tolist() == [out[0], 90_013, 2043, 44**2 + 1 + 253**2 + 255**2]


def survives(data, robust):
    """Whether it builds. If it does, LLVM must accept the result."""
    try:
        module = Shader(data)
        unit = module.translate(module.names, {0: bytes([8, 0, 0, 0])}, robust, 0)
        for signature in describe(unit).kernels.values():
            slots(signature)
    except CompileError as error:
        assert str(error).startswith("error: ")
        return False
    llvm.parse_assembly(unit.ir).verify()
    return True


@pytest.mark.parametrize("number", range(len(VARIED)))
@pytest.mark.parametrize("options", [(), ("-g",), ("-gVS",)])
def test_a_mutated_shader_is_refused_or_yields_valid_code(number, options):
    data, source = compiled(VARIED[number], *options), random.Random(number)
    words = np.frombuffer(data, np.uint32).tolist()
    assert survives(data, robust=True)
    outcomes = [
        survives(np.uint32(mutate(words[:], source)).tobytes(), bool(trial % 2))
        for trial in range(100 if options else 400)
    ]
    assert 0.05 < np.mean(outcomes) < 0.95


def test_float_controls(rig):
    """Without them, `exp2` may flush a result that is this small, and `log2` assume no infinity."""
    modes = "DenormPreserve SignedZeroInfNanPreserve RoundingModeRTE"
    annotations = "".join(f"OpExecutionMode %main {mode} 32\n" for mode in modes.split())
    body = "".join(
        f"""%w{n} = OpLoad %int %o{n}\n%x{n} = OpBitcast %float %w{n}
        %y{n} = {operation} %x{n}\n%z{n} = OpBitcast %int %y{n}\nOpStore %o{n} %z{n}\n"""
        for n, operation in enumerate(
            ["OpExtInst %float %std Exp2", "OpExtInst %float %std Log2", "OpFAdd %float %one"]
        )
    )
    out = np.float32([-140, np.inf, 3 * 2**-24, 0, 0])
    rig.run(shader(body, "%one = OpConstant %float 1", annotations, modes), [out])
    assert out[:3].tolist() == [2**-140, np.inf, 1 + 2**-22]
