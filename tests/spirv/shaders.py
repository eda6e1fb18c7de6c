"""Shaders written in GLSL, compiled by Khronos's `glslangValidator` and run on the runtime."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from runtime.support import Rig

from lanewise import runtime
from lanewise.compiler.frontends.spirv.vulkan.shader import Shader
from lanewise.compiler.frontends.spirv.vulkan.slots import Role, slots

EXTENSIONS = """
    EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout EXT_buffer_reference2
    EXT_shader_atomic_float EXT_shader_atomic_int64 EXT_null_initializer EXT_nonuniform_qualifier
    EXT_samplerless_texture_functions EXT_shader_subgroup_extended_types_float16
    KHR_shader_subgroup_arithmetic KHR_shader_subgroup_ballot KHR_shader_subgroup_clustered
    KHR_shader_subgroup_quad KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative
    KHR_shader_subgroup_vote KHR_memory_scope_semantics EXT_shader_subgroup_extended_types_int64
"""


def glsl(declarations, body, size="local_size_x = 32"):
    """A shader in which `i` is the global id."""
    lines = ["#version 460", *(f"#extension GL_{name} : enable" for name in EXTENSIONS.split())]
    main = f"void main() {{\nuint i = gl_GlobalInvocationID.x;\n{body}\n}}\n"
    return "\n".join([*lines, f"layout({size}) in;", declarations, main])


def arrays(**types):
    """Declares buffers that are arrays, with bindings from 0."""
    return "".join(
        f"layout(binding = {number}, scalar) buffer B{name} {{ {type} {name}[]; }};\n"
        for number, (name, type) in enumerate(types.items())
    )


@cache
def compiled(source, *options, target="vulkan1.2", stage="comp"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"s.{stage}").write_text(source)
        command = [
            "glslangValidator",
            "--target-env",
            target,
            *options,
            f"s.{stage}",
            "-o",
            "s.spv",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return Path(folder, "s.spv").read_bytes()


class ShaderRig(Rig):
    def run(self, code, resources, groups=(1,), push=b"", base=None, **options):
        """Each binding's resource is an array, which gets the results, or a runtime's object.

        A list stands for an array of descriptors, and a pair for an image with its sampler.
        """
        code = compiled(code) if isinstance(code, str) else code
        program = runtime.Program(self.context, Shader(code).build("main", **options))
        kernel, buffers = runtime.Kernel(program, "main"), {}
        for index, (role, _, binding, at) in enumerate(slots(kernel.signature)):
            if role == Role.PUSH:
                kernel.set_value(index, push[at : at + kernel.signature.parameters[index].size])
                continue
            given = resources[binding]
            given = given[at] if isinstance(given, list) else given
            given = given[role == Role.SAMPLER] if isinstance(given, tuple) else given
            if isinstance(given, np.ndarray):
                given = buffers.setdefault(id(given), (given, self.buffer(given)))[1]
            if role == Role.RANGE:
                kernel.set_value(index, (given.size if given else 0).to_bytes(4, "little"))
            else:
                getattr(kernel, f"set_{role}")(index, given)
        group = kernel.signature.required_group

        def items(counts, filler):
            return tuple(
                n * size for n, size in zip((*counts, filler, filler), group, strict=False)
            )

        event = self.queue.launch(kernel, items(groups, 1), group, base and items(base, 0))
        assert event.wait() == 0
        for array, memory in buffers.values():
            array[...] = self.read(memory, array.dtype).reshape(array.shape)
        return kernel.signature
