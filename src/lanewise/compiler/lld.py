"""Runs LLVM's linker, which the `ziglang` package ships inside its `zig` program."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lanewise.compiler.frontends import clang
from lanewise.compiler.program import CompileError


def link(objects: Sequence[bytes], *options: str) -> bytes:
    """A shared library that binds its own symbols."""
    with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
        names = [f"{number}.o" for number in range(len(objects))]
        for name, content in zip(names, objects, strict=True):
            Path(folder, name).write_bytes(content)
        linker = clang.ZIG, "ld.lld", "--threads=1", "-shared", "-Bsymbolic"
        command = [*linker, *options, *names, "-o", "linked"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise CompileError(f"error: cannot link the kernel:\n{done.stderr}")
        return Path(folder, "linked").read_bytes()
