"""Layouts, descriptors, push constants, variables and robust access in shaders."""

import struct

import numpy as np
import pytest
from spirv.shaders import arrays, compiled, glsl

from lanewise import runtime
from lanewise.compiler.frontends.spirv.vulkan.slots import slots

I = np.arange(32)  # noqa: E741


def floats(count):
    return np.arange(count, dtype=np.float32)


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3"])
def test_ids_and_a_dispatch_base(rig, target):
    source = """#version 450
    layout(local_size_x = 4, local_size_y = 3, local_size_z = 2) in;
    layout(binding = 0) buffer B { uvec4 o[6][6][12][4]; };
    void main() {
        uvec3 g = gl_GlobalInvocationID;
        o[g.z][g.y][g.x] = uvec4[](uvec4(gl_LocalInvocationID, gl_LocalInvocationIndex),
            uvec4(gl_WorkGroupID, 1), uvec4(gl_NumWorkGroups, 0), uvec4(gl_WorkGroupSize, 0));
    }"""
    out = np.zeros((6, 6, 12, 4, 4), np.uint32)
    rig.run(compiled(source, target=target), [out], (2, 2, 1), base=(1, 0, 2))
    wanted = np.zeros_like(out)
    for z, y, x in np.ndindex(2, 6, 8):
        local = [x % 4, y % 3, z, x % 4 + y % 3 * 4 + z * 12]
        wanted[z + 4, y, x + 4] = local, [1 + x // 4, y // 3, 2, 1], [2, 2, 1, 0], [4, 3, 2, 0]
    assert (out == wanted).all()


def test_layouts_and_both_orders_of_matrices(rig):
    declarations = """
    struct S { float a; vec3 b; float c[2]; };
    layout(binding = 0, std140) uniform U {
        float first; S s[2]; mat2x3 m; layout(row_major) mat2x3 r[2]; };
    layout(binding = 1, std430) buffer T {
        S copy; layout(row_major) mat2x3 w; mat2x3 n; float o[]; };
    layout(binding = 2, scalar) buffer P { float pad; vec3 tight[]; };"""
    body = """
    o[i] = s[i & 1].c[i >> 1 & 1] + 100 * s[i & 1].b[i % 3];
    o[32 + i] = m[i & 1][i % 3] + 100 * r[i >> 4][i & 1][i % 3];
    tight[i] = r[1][i & 1];
    if (i == 0) { S own = s[1]; copy = own; w = m; n = r[0]; }
    if (i == 1) pad = o.length() + 1000 * tight.length();"""
    out, tight = np.zeros(12 + 8 + 8 + 64, np.float32), np.zeros(98, np.float32)
    rig.run(glsl(declarations, body), [floats(68), out, tight])
    s = 4 + 16 * (I & 1)
    assert (out[28:60] == s + 8 + 4 * (I >> 1 & 1) + 100 * (s + 4 + I % 3)).all()
    r = 44 + 12 * (I >> 4) + (I & 1) + 4 * (I % 3)
    assert (out[60:] == 36 + 4 * (I & 1) + I % 3 + 100 * r).all()
    assert out[:12].tolist() == [20, 0, 0, 0, 24, 25, 26, 28, 32, 0, 0, 0]
    assert out[12:28].tolist() == [36, 40, 37, 41, 38, 42, 0, 0, 44, 48, 52, 0, 45, 49, 53, 0]
    assert tight[0] == 32_064
    assert (tight[1:97].reshape(32, 3) == 56 + (I & 1)[:, None] + [0, 4, 8]).all()


@pytest.mark.usefixtures("both_variants")
def test_narrow_storage(rig):
    declarations = "struct Block { float16_t d; int8_t q[4]; uint16_t w; };\n"
    declarations += arrays(blocks="Block", o="f16vec2", bytes="uint8_t")
    declarations += "layout(push_constant) uniform P { int8_t a; uint16_t b; float16_t c; };"
    body = """o[i] = f16vec2(blocks[i].d * float16_t(blocks[i].q[i & 3]), c) + float16_t(a);
    bytes[i] = uint8_t(blocks[i].w + b);"""
    blocks = np.zeros(32, [("d", "f2"), ("q", "i1", 4), ("w", "u2")])
    blocks["d"], blocks["q"], blocks["w"] = I / 4, [-3, -1, 2, 5], I * 300
    out, small = np.zeros((32, 2), np.float16), np.zeros(32, np.uint8)
    rig.run(glsl(declarations, body), [blocks, out, small], push=struct.pack("bHe", -2, 7, 0.5))
    assert (out[:, 0] == I / 4 * blocks["q"][0, I & 3] - 2).all() and (out[:, 1] == -1.5).all()
    assert (small == (I * 300 + 7) % 256).all()


@pytest.mark.usefixtures("both_variants")
def test_push_constants_are_parameters_one_by_one(rig):
    declarations = arrays(o="float")
    declarations += """struct D { int n; int unused; };
    layout(push_constant) uniform P { float k; D d; ivec2 grid[2]; double far; } p;"""
    body = "o[i] = p.k * p.d.n + p.grid[i & 1][i >> 1 & 1] + float(p.far);"
    out, push = np.zeros(32, np.float32), struct.pack("f2i4x4id", 0.5, 6, 9, 10, 20, 30, 40, 100)
    signature = rig.run(glsl(declarations, body), [out], push=push)
    assert (out == 103 + np.array([10, 30, 20, 40])[I & 3]).all()
    assert [(each.name, each.is_integer) for each in signature.parameters[1:4]] == [
        *(("k", False), ("d.n", True), ("grid[0][0]", True))
    ]


def test_specialisation_sizes_groups_and_arrays(rig):
    declarations = """
    layout(constant_id = 1) const int N = 1;
    layout(constant_id = 2) const bool FLIP = false;
    layout(constant_id = 3) const float K = 1;
    layout(constant_id = 4) const uint KEPT = 5;
    const uvec2 PAIR = uvec2(N, gl_WorkGroupSize.x) * 2u;
    const int COUNT = FLIP ? N * 2 + 1 : 1;
    shared uint all[PAIR.y / 2];""" + arrays(o="float")
    body = """int own[COUNT];
    for (int n = 0; n < own.length(); n++) own[n] = n * n;
    all[i] = i; memoryBarrierShared(); barrier();
    o[i] = K * all[FLIP ? all.length() - 1 - i : i] + own[i % COUNT] + KEPT + PAIR.x;"""
    out = np.zeros(32, np.float32)
    constants = {
        n: struct.pack(f, v) for n, (f, v) in enumerate(zip("iiif", (32, 3, 1, 0.5), strict=True))
    }
    signature = rig.run(glsl(declarations, body, "local_size_x_id = 0"), [out], constants=constants)
    assert (signature.required_group, signature.local_bytes) == ((32, 1, 1), 128)
    assert (out == (31 - I) / 2 + (I % 7) ** 2 + 11).all()


@pytest.mark.usefixtures("both_variants")
def test_private_variables_tables_booleans_and_calls(rig):
    declarations = """
    struct E { uint8_t small; float big; bool odd; };
    const E TABLE[3] = E[](
        E(uint8_t(1), 10, true), E(uint8_t(0), 0, false), E(uint8_t(3), 30, true));
    int calls = 100; float seen[4];
    shared bvec2 flags[32]; shared uint zeros[70] = {};
    void bump(inout float x, out bvec3 b) {
        calls++; x += 1; b = bvec3(false); b[calls % 3] = true; }
    """ + arrays(o="vec4")
    body = """float x = i; bvec3 b;
    for (uint n = 0; n <= i % 3; n++) bump(x, b);
    seen = float[](0, 0, 0, 0); seen[i & 3] = x;
    flags[i].x = b.z; flags[31 - i].y = TABLE[i % 3].odd;
    atomicAdd(zeros[38 + i / 2], i); barrier();
    o[i] = vec4(seen[1], TABLE[i % 3].small + TABLE[i % 3].big,
        dot(vec2(flags[i]), vec2(1, 2)), zeros[38 + i]);"""
    out = np.zeros((32, 4), np.float32)
    rig.run(glsl(declarations, body), [out], (1,))
    assert (out[:, 0] == np.where(I & 3 == 1, I + I % 3 + 1, 0)).all()
    assert (out[:, 1] == np.array([11, 0, 33])[I % 3]).all()
    assert (out[:, 2] == (I % 3 == 0) + 2 * ((31 - I) % 3 != 1)).all()
    assert (out[:, 3] == np.where(I < 16, 4 * I + 1, 0)).all()


def test_arrays_of_descriptors_and_shared_bindings(rig):
    declarations = """
    layout(binding = 0) readonly buffer A { float v[]; } many[3];
    layout(binding = 1) buffer F { float f[]; };
    layout(binding = 1) buffer W { uint w[]; };
    layout(binding = 2) buffer Unused { uint never[]; };"""
    body = """f[i] = many[nonuniformEXT(i % 3)].v[i] + 1000 * many[i % 3].v.length();
    w[i] |= 0x80000000u;"""
    out, many = np.zeros(32, np.float32), [floats(32 + n) + 100 * n for n in range(3)]
    signature = rig.run(glsl(declarations, body), [many, out])
    assert (out == -(I + 100 * (I % 3) + 1000 * (32 + I % 3))).all()
    buffers = zip(slots(signature)[:4], signature.parameters, strict=False)
    assert [(*slot[2:], each.address_space) for slot, each in buffers] == [
        *((0, 0, 2), (0, 1, 2), (0, 2, 2), (1, 0, 1))
    ]


def test_physical_addresses(rig):
    declarations = """
    layout(buffer_reference) buffer Node;
    layout(buffer_reference, std430, buffer_reference_align = 16) buffer Node {
        Node next; int value; };
    layout(buffer_reference, std430) buffer Out { int o[]; };
    layout(push_constant) uniform P { Node first; uint64_t to; };"""
    body = """int sum = 0;
    for (Node n = first + i; uint64_t(n) != 0; n = n.next) sum += n.value;
    atomicAdd(Out(to).o[i], sum);"""
    nodes, out = (runtime.Memory.shared(rig.context, size) for size in (512, 128))
    links = np.stack([np.where(I, nodes.address + 16 * (I - 1), 0), I], 1).astype(np.uint64)
    for memory, data in ((nodes, links), (out, np.ones(32, np.int32))):
        assert rig.queue.copy(memory, 0, None, data.ctypes.data, data.nbytes).wait() == 0
    rig.run(glsl(declarations, body), [], push=struct.pack("2Q", nodes.address, out.address))
    assert (rig.read(out) == 1 + I.cumsum()).all()


@pytest.mark.usefixtures("both_variants")
def test_robust_access_reads_zeros_and_drops_writes(rig):
    declarations = "struct S { int a; int b[2]; };\n"
    declarations += "layout(binding = 0) buffer A { int head; S s[]; };\n"
    declarations += "layout(binding = 1) buffer O { ivec4 o[]; };\n"
    declarations += "layout(binding = 2) buffer W { int w[]; };\n"
    declarations += "layout(binding = 3) buffer N { int absent; int rest[]; };"
    body = """o[i] = ivec4(s[i - 2].a, s[i].b[i & 1], s[i * 0x10000000u].b[1], absent + rest[i]);
    if (i < 64) w[i] = 1; else o[i].w += atomicAdd(w[i - 40], 0) & 0;
    w[i + 0x40000000u] = 7;"""
    data = rig.buffer(np.arange(1, 401, dtype=np.int32))
    out, written = np.full((96, 4), -1, np.int32), rig.buffer(np.zeros(128, np.int32))
    bound = [data.part(0, 4 * (1 + 3 * 40 + 2)), out, written.part(0, 4 * 37 + 3), None]
    rig.run(glsl(declarations, body), bound, (4,), robust=True)
    i = np.arange(96)
    assert (out[:, 0] == np.where((i >= 2) & (i <= 42), 3 * i - 4, 0)).all()
    assert (out[:, 1] == np.where(i <= 40, 3 * i + 3 + (i & 1), 0)).all()
    assert (out[:, 2] == np.where(i % 16, 0, 4)).all() and not out[:, 3].any()
    assert rig.read(written).tolist() == [1] * 37 + [0] * 91


def test_atomics(rig):
    declarations = """layout(binding = 0) buffer A {
        int low; uint high; uint bits; uint once; float sum; uint tickets; int64_t wide; };"""
    body = """atomicMin(low, 5 - int(i)); atomicMax(high, i - 1); atomicXor(bits, 1u << i % 31);
    if (atomicCompSwap(once, 0, 9) == 0) atomicAdd(tickets, 1);
    atomicAdd(sum, 0.5); atomicAdd(wide, int64_t(i) << 32);"""
    out = np.zeros(32, np.uint8)
    rig.run(glsl(declarations, body), [out], (2,))
    assert struct.unpack("i3IfIq", out) == (-58, 2**32 - 1, 3, 9, 32, 1, 2016 << 32)


@pytest.mark.usefixtures("both_variants")
def test_indices_may_wrap_on_their_way_into_a_buffer(rig):
    body = """uint at = 4 * i + start[0];
    o[i] = x[at + 0x7FFFFFFFu] + 2 * x[at + 0x80000000u] + 4 * x[at + 0x80000002u];
    o[32 + i] = x[3 * i + start[1] + 2] - 2 * x[3 * i + start[1] + 3];"""
    out, start = np.zeros(64, np.float32), np.uint32([2**31 + 1, 2**32 - 2])
    rig.run(glsl(arrays(x="float", o="float", start="uint"), body), [floats(128), out, start])
    assert (out[:32] == 28 * I + 14).all() and (out[32:] == -3 * I - 2).all()


def test_narrow_uniforms_in_an_array_of_descriptors(rig):
    declarations = (
        arrays(o="float")
        + """layout(push_constant) uniform P { uint which; };
    layout(binding = 1, std430) uniform U { uint8_t small[4]; float16_t h[2]; } u[2];"""
    )
    body = "o[i] = u[which].small[i & 3] + float(u[which].h[i & 1]);"
    blocks = [
        np.frombuffer(bytearray(struct.pack("4B2e", n, 2, 3, 4, 0.5, n)), "u1") for n in (7, 9)
    ]
    out = np.zeros(32, np.float32)
    rig.run(glsl(declarations, body), [out, blocks], push=struct.pack("I", 1))
    assert out.tolist() == [9.5, 11, 3.5, 13] * 8


def test_shared_atomics_under_the_vulkan_memory_model(rig):
    declarations = """#pragma use_vulkan_memory_model
    #define AS(order) gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_Semantics##order
    layout(binding = 0) devicecoherent buffer B { uint64_t top; float sum; volatile uint done; };
    shared uint64_t wide; shared float real;"""
    body = """if (gl_LocalInvocationIndex == 0) { wide = 0; atomicExchange(real, 1); }
    barrier();
    atomicMax(wide, uint64_t(i) << 40); atomicAdd(real, 0.25);
    controlBarrier(gl_ScopeWorkgroup, AS(AcquireRelease)); barrier();
    if (gl_LocalInvocationIndex == 0) {
        atomicAdd(top, wide); atomicAdd(sum, real);
        memoryBarrier(AS(Release));
        done = uint(atomicLoad(top, AS(Acquire)) > 0);
    }"""
    out = np.zeros(16, np.uint8)
    rig.run(glsl(declarations, body), [out], (2,))
    assert struct.unpack("QfI", out) == ((31 + 63) << 40, 18, 1)
