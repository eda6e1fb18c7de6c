"""Parts of the language that the front end has to rewrite, run on the device."""

import pyopencl as cl
import pytest

PROGRAMS = {
    "inline and noinline functions": (
        "",
        """inline int twice(int x) { return 2 * x; }
        __attribute__((noinline, optnone)) int next(int x) { return x + 1; }
        K { out[I] = next(twice(I)); }""",
        [1, 3, 5, 7],
    ),
    "a kernel that calls a kernel": (
        "",
        "kernel void inner(global int *out) { out[I] += I; } K { inner(out); inner(out); }",
        [0, 2, 4, 6],
    ),
    "a check after a division stays": (
        "",
        "K { int d = I, q = 12 / d; out[I] = d == 0 ? -1 : q; }",
        [-1, 12, 6, 4],
    ),
    "strings that look like IR": (
        "",
        r"""constant char text[] = "\n  %1 = sdiv i32 %2, %3"
            "\ndefine @printf( target(\"spirv.Pipe\") asm \"";
        K { out[I] = text[I + 8] + 1000 * sizeof text; }""",
        [67115, 67100, 67105, 67118],
    ),
    "names with accents": ("", "int é(int x) { return -x; } K { out[I] = é(I); }", [0, -1, -2, -3]),
    "names that later versions took": (
        "",
        "typedef int memory_order; K { memory_order ctz = I; out[I] = ctz; }",
        [0, 1, 2, 3],
    ),
    "overloads of built-in functions": (
        "",
        """#define OVERLOAD __attribute__((overloadable))
        OVERLOAD int max(int a, int b, int c) { return max(a, max(b, c)); }
        OVERLOAD int sqrt(int x) { return -1; }
        OVERLOAD int fract(int x) { return 0; }
        K {
            float2 whole;
            fract((float2)1.5f, &whole);
            out[I] = max(I, 1, 2) + sqrt(100.0f) + sqrt(4) + whole.y;
        }""",
        [12, 12, 12, 13],
    ),
    "templates named like built-in functions": (
        "-cl-std=CLC++",
        """template <typename T> T clamp(T x) { return clamp(x, T(1), T(2)); }
        K { out[I] = clamp(I) + clamp((uint4)9, 0u, 5u).w; }""",
        [6, 6, 7, 7],
    ),
    "program-scope variables": (
        "-cl-std=CL2.0",
        "int table[] = {5, 6, 7, 8}; global int *start = table; K { out[I] = start[I]++; }",
        [5, 6, 7, 8],
    ),
    "blocks": (
        "-cl-std=CL2.0",
        "K { int step = 3; int (^scale)(int) = ^(int x) { return x * step; }; out[I] = scale(I); }",
        [0, 3, 6, 9],
    ),
    "C++ with constructors": (
        "-cl-std=CLC++2021",
        """template <typename T> struct Scale {
            T factor;
            Scale(T f) : factor(max(f, 1)) {}
            T operator()(T x) const { return factor * x; }
        };
        Scale<int> five(5);
        K { auto next = [](int x) { return x + 1; }; out[I] = next(five(I)); }""",
        [1, 6, 11, 16],
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(context, outputs, name):
    options, source, expected = PROGRAMS[name]
    source = "#define I (int)get_global_id(0)\n#define K kernel void k(global int *out)\n" + source
    assert outputs(cl.Program(context, source.encode()).build(options)) == expected
