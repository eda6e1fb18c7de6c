"""Builds and launches HSAIL on plain host pointers, as OKRA's programs do."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from lanewise import runtime
from lanewise.compiler.frontends import hsail
from lanewise.compiler.program import Kind

FINAL = "module &m:1:0:$full:$large:$default;\n"
PROVISIONAL = "version 0:20140528:$full:$large;\n"
EARLY = "version 0:95: $full : $large;\n"


def assemble(text, *options):
    """What the reference assembler makes of it, or None if that finds it invalid."""
    with tempfile.TemporaryDirectory() as folder:
        source, brig = Path(folder, "in.hsail"), Path(folder, "out.brig")
        source.write_text(text)
        done = subprocess.run(["HSAILasm", *options, source, "-o", brig], capture_output=True)
        return None if done.returncode else brig.read_bytes()


def code_of(program):
    """Its IR without line numbers."""
    ir = re.sub(r"(call void @__lw_require.*) -\d+", r"\1", program.ir)
    return re.sub(r"\n!\d+ = !DILocation.*|,? ![\w.]+ !\d+|\n!\d+ = |!\d+", "", ir)


def build(text):
    """A module of 1.0 must also pass the assembler, and give the same code by way of BRIG."""
    program = hsail.build(text.encode())
    if text.startswith("module"):
        brig = assemble(text)
        assert brig, "HSAILasm rejects it"
        assert code_of(hsail.build(brig)) == code_of(program)
    return program


@cache
def host_queue():
    device = runtime.survey().devices[0]
    return runtime.Queue(runtime.Context([device]), device)


def launch(program, items, group, *arguments):
    """Run the kernel `k`. An array is passed by its address, and bytes or a scalar by value."""
    queue = host_queue()
    kernel = runtime.Kernel(runtime.Program(queue.context, program), "k")
    for index, (parameter, value) in enumerate(
        zip(kernel.signature.parameters, arguments, strict=True)
    ):
        data = np.uint64(value.ctypes.data) if isinstance(value, np.ndarray) else value
        if parameter.kind == Kind.BUFFER:
            kernel.set_pointer(index, int(data))
        else:
            kernel.set_value(index, data if isinstance(data, bytes) else data.tobytes())
    queue.launch(kernel, items, group)
    queue.finish()


def kernel_of(body, declarations="", before="", header=FINAL, parameters=""):
    """`$s0` is the work-item's number, and `$d0` the address of its 256 bytes of results."""
    return f"""{header}{before}
kernel &k(kernarg_u64 %out{parameters}) {{
    {declarations}
    workitemflatabsid_u32 $s0;
    cvt_u64_u32 $d1, $s0;
    ld_kernarg_u64 $d0, [%out];
    mad_u64 $d0, $d1, 256, $d0;
    {body}
    ret;
}};
"""


def results(text, items=(40,), group=(20,), *arguments, dtype=np.int32):
    """A row for each place in the results, with a column for each work-item."""
    out = np.zeros((int(np.prod(items)), 256), np.uint8)
    launch(build(text), items, group, out, *arguments)
    return out.view(dtype).T


def keep(*registers, type="u32", at=0):
    """Store registers to consecutive results."""
    size = int(type[1:]) // 8
    return "".join(
        f"st_global_{type} {register}, [$d0+{size * place}];\n"
        for place, register in enumerate(registers, at)
    )
