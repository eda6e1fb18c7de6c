import numpy as np
import pyopencl as cl
import pytest
from spirv import cases
from spirv.assembly import assemble, module

from lanewise.compiler.frontends.spirv.opencl.standard import _NAMES
from lanewise.compiler.frontends.spirv.source import MOST_EAGER_BYTES, Source
from lanewise.compiler.frontends.units import Deferred

STORE = "%to = OpInBoundsPtrAccessChain %gint %out %id\nOpStore %to %result"


def run(queue, program, size, given=(0,), items=None, name="k"):
    flags = cl.mem_flags.COPY_HOST_PTR
    out = np.zeros(size, np.int32)
    buffers = [cl.Buffer(queue.context, flags, hostbuf=a) for a in (out, np.int32(given))]
    cl.Kernel(program, name)(queue, (items or size,), (items or size,), *buffers)
    cl.enqueue_copy(queue, out, buffers[0])
    return out


def test_each_instruction_agrees_with_numpy(queue):
    program = cl.Program(queue.context, assemble(cases.text())).build()
    size = len(cases.CASES) * cases.COUNT
    rows = run(queue, program, size, [cases.A, cases.B], cases.COUNT).reshape(-1, cases.COUNT)
    wrong = [
        case
        for (case, expected), row in zip(cases.CASES.items(), rows, strict=True)
        if not np.array_equal(row, expected.astype(np.int32))
    ]
    assert wrong == []


@pytest.mark.parametrize("version", ["1.0", "1.3", "1.6"])
@pytest.mark.parametrize("order", ["<u4", ">u4"])
def test_versions_and_byte_orders_give_one_program(artefacts, version, order):
    text = module("%result = OpIMul %int %i %c3\n" + STORE)
    data = np.frombuffer(assemble(text, version), "<u4").astype(order).tobytes()
    assert Source(data).whole().ir == Source(assemble(text)).whole().ir


def test_the_standard_instructions_have_the_assemblers_numbers():
    irregular = {"u_nan": "nan", "u_shuffle": "shuffle", "u_shuffle2": "shuffle2"}
    irregular |= {95: "fclamp", 97: "fmax_common", 98: "fmin_common"}
    lines = []
    for number, name in _NAMES.items():
        is_signed = 141 <= number <= 170 and name not in ("clz", "ctz", "rotate", "popcount")
        spelled = irregular.get(number) or irregular.get(name)
        lines.append(spelled or "s_" * (is_signed and not name.startswith("u_")) + name)
    operands = {"vloadn": "%a %a 2", "vload_halfn": "%a %a 2", "vloada_halfn": "%a %a 2"}
    for number, name in zip(_NAMES, lines, strict=True):
        tries = [operands.get(name) or "%a " * n + "RTE" * name.endswith("f_r") for n in (1, 2, 3)]
        assert number == _number_of(name, [*tries, "%a %a %a RTE"]), name


def _number_of(name, operand_lists):
    for operands in operand_lists:
        try:
            data = assemble(
                f'%s = OpExtInstImport "OpenCL.std"\n%r = OpExtInst %t %s {name} {operands}'
            )
        except AssertionError:
            continue
        return np.frombuffer(data, np.uint32)[14]
    return None


def test_images_are_sampled_written_and_measured(queue):
    declarations = """%source = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %target = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
        %sampler = OpTypeSampler
        %sampled = OpTypeSampledImage %source
        %edge = OpConstantSampler %sampler ClampToEdge 0 Nearest
        %level = OpConstant %float 0
        %pictures = OpTypeFunction %void %source %target"""
    body = """%size = OpImageQuerySizeLod %int2 %out %c0
        %height = OpCompositeExtract %int %size 1
        %below = OpCompositeConstruct %int2 %i %height
        %top = OpCompositeConstruct %int2 %i %c0
        %pair = OpSampledImage %sampled %out %edge
        %last = OpImageSampleExplicitLod %float4 %pair %below Lod %level
        %first = OpImageRead %float4 %out %top
        %sum = OpFAdd %float4 %first %last
        OpImageWrite %in %top %sum"""
    text = module(body, declarations).replace("None %signature", "None %pictures")
    text = text.replace("Parameter %gint", "Parameter %source", 1)
    program = cl.Program(
        queue.context, assemble(text.replace("Parameter %gint", "Parameter %target"))
    )
    pixels = np.arange(96, dtype=np.float32).reshape(3, 8, 4)
    images = [cl.image_from_array(queue.context, pixels, 4, mode) for mode in "rw"]
    program.build().k(queue, (8,), None, *images)
    cl.enqueue_copy(
        queue, row := np.zeros((8, 4), np.float32), images[1], origin=(0, 0), region=(8, 1)
    )
    assert np.array_equal(row, pixels[0] + pixels[2])


def test_a_group_copies_and_waits(queue):
    declarations = """%event = OpTypeEvent
        %pevent = OpTypePointer Function %event
        %none = OpConstantNull %event
        %eight = OpConstant %long 8
        %two = OpConstant %long 2
        %array = OpTypeArray %int %c8
        %larray = OpTypePointer Workgroup %array
        %tile = OpVariable %larray Workgroup"""
    body = """%events = OpVariable %pevent Function
        %first = OpBitcast %lint %tile
        %copying = OpGroupAsyncCopy %event %c2 %first %in %eight %two %none
        OpStore %events %copying
        OpGroupWaitEvents %c2 %c1 %events
        %mirror = OpISub %int %c7 %i
        %from = OpInBoundsAccessChain %lint %tile %mirror
        %result = OpLoad %int %from
        """
    program = cl.Program(queue.context, assemble(module(body + STORE, declarations))).build()
    assert run(queue, program, 8, np.arange(16)).tolist() == [*range(14, -1, -2)]


@pytest.mark.filterwarnings("ignore:Pre-build attribute")
def test_spirv_links_with_opencl_c(queue):
    functions = """%twice = OpFunction %int None %unary
        %n = OpFunctionParameter %int
        OpFunctionEnd"""
    text = module(
        "%result = OpFunctionCall %int %twice %i\n" + STORE,
        "%unary = OpTypeFunction %int %int",
        'OpDecorate %twice LinkageAttributes "twice" Import',
        functions,
    )
    with pytest.raises(cl.RuntimeError, match="'twice', which is not defined"):
        cl.Program(queue.context, assemble(text)).build()
    parts = [assemble(text), "int twice(int n) { return 2 * n; }"]
    linked = cl.link_program(queue.context, [cl.Program(queue.context, p).compile() for p in parts])
    assert run(queue, linked, 4).tolist() == [0, 2, 4, 6]


def test_a_large_module_translates_only_the_kernels_in_use(queue):
    text = module(
        "%result = OpIAdd %int %i %step\n" + STORE,
        "%step = OpSpecConstant %int 1",
        f'OpEntryPoint Kernel %bad "bad"\nOpSourceExtension "{"x" * MOST_EAGER_BYTES}"\n'
        "OpDecorate %step SpecId 9",
        "%bare = OpTypeFunction %void\n%bad = OpFunction %void None %bare\n%only = OpLabel\n"
        "%oops = OpFAdd %float %c1 %c1\nOpReturn\nOpFunctionEnd",
    )
    assert isinstance(Source(assemble(text)).build()[0], Deferred)
    program = cl.Program(queue.context, assemble(text))._get_prg()
    program.set_specialization_constant(9, np.int32(40))
    program._build(b"")
    program.set_specialization_constant(9, np.int32(50))  # Too late for this build.
    assert program.get_info(cl.program_info.KERNEL_NAMES) == "k;bad"
    assert run(queue, program, 2).tolist() == [40, 41]
    with pytest.raises(cl.Error, match="INVALID_PROGRAM_EXECUTABLE"):
        cl.Kernel(program, "bad")
    assert "OpFAdd" in program.get_build_info(queue.device, cl.program_build_info.LOG)


def test_an_old_module_writes_unsigned_images_by_their_format(queue):
    declarations = """%target = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
        %takes = OpTypeFunction %void %target %gint\n%large = OpConstant %int 3000000000"""
    body = "%colour = OpCompositeConstruct %int4 %i %c255 %large %c0\n"
    body += "%at = OpCompositeConstruct %int2 %i %c0\nOpImageWrite %out %at %colour"
    text = module(body, declarations).replace("None %signature", "None %takes")
    text = text.replace("%out = OpFunctionParameter %gint", "%out = OpFunctionParameter %target")
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
    image = cl.create_image(queue.context, cl.mem_flags.WRITE_ONLY, format, shape=(2, 1))
    cl.Program(queue.context, assemble(text, "1.0")).build().k(queue, (2,), None, image, None)
    cl.enqueue_copy(
        queue, pixels := np.zeros((2, 4), np.uint32), image, origin=(0, 0), region=(2, 1)
    )
    assert pixels.tolist() == [[n, 255, 3_000_000_000, 0] for n in range(2)]
