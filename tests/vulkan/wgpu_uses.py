"""Compute work as users of wgpu-py write it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wgpu

adapter = wgpu.gpu.request_adapter_sync()
FEATURES = "subgroup", "subgroup-barrier", "timestamp-query"
device = adapter.request_device_sync(required_features=FEATURES)
OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
ID = "@builtin(local_invocation_index) i: u32"


def pipeline(code):
    module = device.create_shader_module(label="compute", code=code)
    return device.create_compute_pipeline(layout="auto", compute={"module": module})


def run(pipeline, count, *views, groups=1, **options):
    """The shader's first binding is its result: `count` words, which start at zero."""
    out = device.create_buffer(size=4 * count, usage="STORAGE|COPY_SRC")
    entries = [{"binding": n, "resource": r} for n, r in enumerate([{"buffer": out}, *views])]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass(**options)
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(groups)
    compute.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(out), np.uint32).tolist()


def glsl_with_a_barrier():
    code = """#version 450
    layout(local_size_x = 40) in;
    layout(set = 0, binding = 0) buffer Out { uint result[]; };
    shared uint board[40];
    void main() {
        uint i = gl_LocalInvocationID.x;
        board[i] = i;
        barrier();
        result[i] = board[39 - i];
    }
    """
    assert run(pipeline(code), 40) == [*range(39, -1, -1)]


def sub_groups():
    code = f"""{OUT} @compute @workgroup_size(64) fn main({ID}, @builtin(subgroup_size) n: u32) {{
        out[i] = subgroupAdd(3u) / n + subgroupShuffleXor(i, 1u);
    }}"""
    assert run(pipeline(code), 64) == [3 + (i ^ 1) for i in range(64)]


def a_pyramid():
    uses = "TEXTURE_BINDING|STORAGE_BINDING"
    texture = device.create_texture(size=(16, 4), mip_level_count=5, format="r32uint", usage=uses)
    shrink = pipeline(f"""{OUT}
    @group(0) @binding(1) var fine: texture_2d<u32>;
    @group(0) @binding(2) var coarse: texture_storage_2d<r32uint, write>;
    @compute @workgroup_size(8) fn main({ID}) {{
        out[i] = textureLoad(fine, vec2(2 * i, 0), 0).r;
        out[i] += textureLoad(fine, vec2(2 * i + 1, 0), 0).r;
        textureStore(coarse, vec2(i, 0), vec4(out[i] + 1));
    }}""")
    views = [texture.create_view(base_mip_level=n, mip_level_count=1) for n in range(5)]
    for level in range(4):
        run(shrink, 8, *views[level : level + 2])
    look = pipeline(f"""{OUT} @group(0) @binding(1) var levels: texture_2d<u32>;
    @compute @workgroup_size(5) fn main({ID}) {{
        out[i] = textureLoad(levels, vec2(0), i).r + 100 * textureDimensions(levels, i).x;
    }}""")
    assert run(look, 5, texture.create_view()) == [1600, 801, 403, 207, 115]


def threads_and_timestamps():
    count = pipeline(f"""@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
    @compute @workgroup_size(64) fn main({ID}) {{ atomicAdd(&out[i % 2], 1u); }}""")
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda n: run(count, 2, groups=100 * n), range(30)))
    assert found == [[3200 * n] * 2 for n in range(30)]
    queries = device.create_query_set(type="timestamp", count=2)
    writes = {"beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    run(count, 2, timestamp_writes={"query_set": queries, **writes})
    stamps = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
    encoder = device.create_command_encoder()
    encoder.resolve_query_set(queries, 0, 2, stamps, 0)
    device.queue.submit([encoder.finish()])
    start, end = np.frombuffer(device.queue.read_buffer(stamps), np.uint64)
    assert 0 < start < end


def a_refused_shader():
    with pytest.raises(wgpu.GPUError):
        pipeline(f"""{OUT} @group(0) @binding(1) var cube: texture_cube<f32>;
        @compute @workgroup_size(1) fn main() {{ out[0] = textureDimensions(cube).x; }}""")


for use in glsl_with_a_barrier, sub_groups, a_pyramid, threads_and_timestamps, a_refused_shader:
    use()
print("done")
