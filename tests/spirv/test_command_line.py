"""Shaders in `lanewise compile` and `lanewise explain`, and source lines for any module."""

import pytest
from spirv.assembly import assemble, module
from spirv.shaders import compiled
from typer.testing import CliRunner

from lanewise.cli.app import app
from lanewise.compiler.frontends import binary

pytestmark = pytest.mark.usefixtures("artefacts")

SHADER = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint STEP = 1;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) readonly buffer B { uint index[]; };
layout(push_constant) uniform P { uint pitch; };
const float TABLE[5] = float[](1, 4, 9, 16, 25);
float chase(uint i) {
    return a[index[i * STEP]];
}
void main() {
    uint i = gl_GlobalInvocationID.x;
    float x = chase(i) + TABLE[pitch];
    a[i * pitch] = x;
}
"""


def lanewise(*arguments, code=0):
    result = CliRunner().invoke(app, [*map(str, arguments)])
    assert result.exit_code == code, result.output
    return result.output


def remarks(output, number):
    """The source line of that number, and what is said about it."""
    line, *rest = output.partition(f"{number:>5} | ")[2].split("\n      | ")
    return line, "\n".join(rest).partition(" | ")[0]


@pytest.mark.parametrize(
    ("option", "target"), [("-g", "vulkan1.0"), ("-g", "vulkan1.2"), ("-gVS", "vulkan1.2")]
)
def test_a_shader_is_explained_by_the_source_that_it_carries(tmp_path, option, target):
    (path := tmp_path / "s.spv").write_bytes(compiled(SHADER, option, target=target))
    output = lanewise("explain", path, "-D0=64", "--set", "pitch=1")
    line, said = remarks(output, 9)
    assert line == "return a[index[i * STEP]];" and "gather: the index is read from memory" in said
    line, said = remarks(output, 14)
    assert line == "a[i * pitch] = x;" and "store: contiguous" in said
    assert "keeps" not in output  # No work-item has a copy of the table.


def test_robust_access_stays_contiguous_and_is_tested_once(tmp_path):
    (path := tmp_path / "s.spv").write_bytes(compiled(SHADER, "-g"))
    output = lanewise("explain", path, "-D0=64", "-D1=2", "-robust", "--set", "pitch=1")
    _, said = remarks(output, 14)
    assert "store: contiguous" in said and "costs nothing in gangs" in said and "slow" not in said
    assert "load: strided" in output


def test_a_shader_is_compiled_ahead_of_time(tmp_path):
    (path := tmp_path / "s.spv").write_bytes(compiled(SHADER))
    lanewise("compile", path, "-D0=0x40", "-o", tmp_path / "s.bin")
    program = binary.load((tmp_path / "s.bin").read_bytes())
    assert program.prebuilt and program.kernels["main"].required_group == (64, 1, 1)
    assert "no specialisation constant 7" in lanewise("explain", path, "-D7=1", code=1)
    assert "cannot be '1.5'" in lanewise("explain", path, "-D1=1.5", code=1)
    assert "not '-cl-mad-enable'" in lanewise("explain", path, "-cl-mad-enable", code=1)


def test_a_kernel_is_explained_by_the_file_that_it_names(tmp_path):
    names = '%file = OpString "é k.cl"\n%header = OpString "other.h"\nOpSource OpenCL_C 200 %file'
    callee = """%f = OpFunction %void None %signature
        %to = OpFunctionParameter %gint\n%from = OpFunctionParameter %gint\n%l = OpLabel
        OpLine %header 1 0\nOpStore %to %c1\nOpReturn\nOpFunctionEnd"""
    body = """OpLine %file 2 0\n%at = OpInBoundsPtrAccessChain %gint %out %id
        OpLine %file 3 0\n%nothing = OpFunctionCall %void %f %at %in"""
    (tmp_path / "k.spv").write_bytes(assemble(module(body, annotations=names, functions=callee)))
    (tmp_path / "é k.cl").write_bytes(b"one\r\ntwo\r\n  three\r\n")
    assert remarks(lanewise("explain", tmp_path / "k.spv"), 3) == ("three", "store: contiguous\n")
