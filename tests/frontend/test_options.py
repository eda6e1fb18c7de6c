import pytest

from lanewise.compiler.frontends.opencl_c import OptionError, build, options
from lanewise.compiler.program import CompileError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" -DA=1\t-D B\n", ["-DA=1", "-D", "B"]),
        ('-I "a b" -I"c d"/e "-If g"', ["-I", "a b", "-Ic d/e", "-If g"]),
        (r"-Ia\ b -Ic\d", ["-Ia b", r"-Ic\d"]),
        (
            '-DT="unsigned int" -DS="text" -D R="x"',
            ["-DT=unsigned int", '-DS="text"', "-D", 'R="x"'],
        ),
        (r'-DS=\"text\" -DT="\"a b\""', ['-DS="text"', '-DT="a b"']),
        ("-DC='x'", ["-DC='x'"]),
    ],
)
def test_splitting(text, words):
    assert options.split(text) == words


@pytest.mark.parametrize(
    "text", ["-bogus", "-D", "-cl-std=CL9", '-I "a', "-o file", "@file", "-DA\0"]
)
def test_bad_options(text):
    with pytest.raises(OptionError):
        build(b"", text)


@pytest.mark.parametrize("text", ["-DA", "-enable-link-options"])
def test_bad_link_options(text):
    with pytest.raises(OptionError):
        options.parse_link(text)


def test_warning_options():
    source = b"#warning mind\n"
    assert "mind" in build(source, "")[1]
    assert build(source, "-w")[1] == ""
    with pytest.raises(CompileError, match="mind"):
        build(source, "-Werror")


def test_every_option_of_the_specification_is_accepted():
    text = """-cl-single-precision-constant -cl-denorms-are-zero
        -cl-fp32-correctly-rounded-divide-sqrt
        -cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp
        -cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only
        -cl-fast-relaxed-math -w -Werror -cl-std=CL3.0 -cl-kernel-arg-info -g"""
    source = b"kernel void k() { char fits[sizeof(1.0) == 4 ? __FAST_RELAXED_MATH__ : -1]; }"
    assert build(source, text)[0].kernels["k"].uniform_groups
