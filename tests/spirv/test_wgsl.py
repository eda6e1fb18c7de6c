"""What naga makes of WGSL, through wgpu and the Vulkan driver."""

import os
import subprocess
import sys

from lanewise.api.vulkan import sdk

SHADER = """
enable f16;
struct Body { at: vec3f, mass: f32, turn: mat2x2f }
struct Settings { spin: mat3x3f, count: u32 }
@group(0) @binding(0) var<storage> bodies: array<Body>;
@group(0) @binding(1) var<uniform> settings: Settings;
@group(0) @binding(2) var<storage, read_write> out: array<array<f32, 6>>;
override GAIN: f32 = 1.0;
const PRIMES = array(2, 3, 5, 7);
var<workgroup> tile: array<Body, 32>;
var<workgroup> untouched: array<u32, 100>;
var<private> calls: i32;

fn halve(x: ptr<function, f32>) -> bool { calls++; *x /= 2.0; return *x < 1.0; }

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = bodies[i];
    workgroupBarrier();
    let other = tile[31 - i];
    var mass = other.mass;
    loop { if halve(&mass) { break; } }
    var chosen = f32(PRIMES[i % 4]);
    switch i % 3 { case 0u, 2u: { chosen *= GAIN; } default: { chosen = -7.5 % chosen; } }
    out[i] = array(
        (settings.spin * other.at)[i % 3] + determinant(other.turn),
        f32(calls) + f32(untouched[3 * i]),
        chosen,
        bodies[i + settings.count].mass + f32(arrayLength(&bodies)),
        f32(f16(i) * 0.5h) + f32(i32(i) / (i32(i) - 5) + dot4I8Packed(i, 0xFFu)),
        f32(countLeadingZeros(i)),
    );
}
"""
SCRIPT = """
import sys, numpy as np, wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras
set_instance_extras(backends=["Vulkan"])
(adapter,) = wgpu.gpu.enumerate_adapters_sync()
device = adapter.request_device_sync(required_features=["shader-f16"])
i, source = np.arange(32), np.random.default_rng(1)
bodies, spin = source.uniform(2, 99, (32, 8)).astype("f4"), source.random((4, 4), "f4")
spin.view("u4")[3] = 20
buffers = [
    device.create_buffer_with_data(data=bodies, usage="STORAGE"),
    device.create_buffer_with_data(data=spin, usage="UNIFORM"),
    device.create_buffer(size=32 * 24, usage="STORAGE|COPY_SRC"),
]
stage = {"module": device.create_shader_module(code=sys.argv[1]), "constants": {"GAIN": 3}}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
entries = [{"binding": n, "resource": {"buffer": each}} for n, each in enumerate(buffers)]
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
layout = pipeline.get_bind_group_layout(0)
compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
compute.dispatch_workgroups(1)
compute.end()
device.queue.submit([encoder.finish()])
other, primes = bodies[::-1].astype(float), np.array([2, 3, 5, 7])[i % 4]
wanted = [
    (other[:, :3] @ spin[:3, :3])[i, i % 3] + np.linalg.det(other[:, 4:].reshape(32, 2, 2)),
    np.log2(other[:, 3]) // 1 + 1,
    np.where(i % 3 == 1, np.fmod(-7.5, primes), 3 * primes),
    np.r_[bodies[20:, 3], np.zeros(20)] + 32,
    i / 2 + np.trunc(i / np.where(i == 5, 1, i - 5)) - i,
    [32 - int(n).bit_length() for n in i],
]
found = np.frombuffer(device.queue.read_buffer(buffers[2]), "f4").reshape(32, 6)
np.testing.assert_allclose(found.T, wanted, atol=2e-3)
"""


def test_a_shader_from_naga(artefacts):
    variables = {"VK_DRIVER_FILES": str(sdk.MANIFEST), "LANEWISE_DEVICES": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, SHADER],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
