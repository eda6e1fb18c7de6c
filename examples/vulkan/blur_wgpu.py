"""Blurs a texture, and counts its levels of grey, with wgpu: `lanewise run python blur_wgpu.py`."""

import numpy as np
import wgpu

SHADER = """
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var blurred: texture_storage_2d<r32float, write>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;
var<workgroup> tally: array<atomic<u32>, 64>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) own: u32) {
    atomicStore(&tally[own], 0u);
    workgroupBarrier();
    let last = vec2i(textureDimensions(source)) - 1;
    var sum = 0.0;
    for (var step = -1; step <= 1; step++) {
        sum += textureLoad(source, clamp(vec2i(id.xy) + vec2i(step, 0), vec2i(0), last), 0).r;
    }
    textureStore(blurred, id.xy, vec4f(sum));
    atomicAdd(&tally[u32(sum)], 1u);
    workgroupBarrier();
    atomicAdd(&counts[own], atomicLoad(&tally[own]));
}
"""
SIDE = 64

adapter = next(a for a in wgpu.gpu.enumerate_adapters_sync() if "lanewise" in a.info["device"])
device = adapter.request_device_sync()
pixels = np.random.default_rng(1).integers(0, 21, (SIDE, SIDE)).astype(np.float32)

size, rows = (SIDE, SIDE, 1), {"bytes_per_row": 4 * SIDE}
source = device.create_texture(size=size, format="r32float", usage="TEXTURE_BINDING|COPY_DST")
blurred = device.create_texture(size=size, format="r32float", usage="STORAGE_BINDING|COPY_SRC")
counts = device.create_buffer(size=4 * 64, usage="STORAGE|COPY_SRC")
device.queue.write_texture({"texture": source}, pixels, rows, size)

stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "main"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
resources = source.create_view(), blurred.create_view(), {"buffer": counts}
entries = [{"binding": number, "resource": each} for number, each in enumerate(resources)]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
groups = np.array([SIDE // 8, SIDE // 8, 1], np.uint32)

encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups_indirect(
    device.create_buffer_with_data(data=groups, usage="INDIRECT"), 0
)
compute.end()
device.queue.submit([encoder.finish()])

found = np.frombuffer(device.queue.read_texture({"texture": blurred}, rows, size), np.float32)
padded = np.pad(pixels, ((0, 0), (1, 1)), "edge")
expected = (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]).ravel()
assert (found == expected).all()
tallies = np.frombuffer(device.queue.read_buffer(counts), np.uint32)
assert (tallies == np.bincount(expected.astype(int), minlength=64)).all()
print(f"{adapter.info['device']}: right")
