"""Runs clang, which the `ziglang` package ships inside its `zig` program."""

import os
from collections.abc import Sequence

import ziglang

from lanewise import memory_files
from lanewise.compiler.program import CompileError

ZIG = os.path.join(os.path.dirname(ziglang.__file__), "zig")
_COMMAND = (ZIG, "clang", "-cc1", "-triple", "spir64", "-discard-value-names", "-o", "-")
_FIRST_ATTACHMENT = 3


def run(
    arguments: Sequence[str], source: bytes, attachments: Sequence[bytes] = ()
) -> tuple[bytes, str]:
    """Clang's output, which is empty if it failed, and its diagnostics.

    Files in memory stand in for pipes: nothing can fill up, and the host gets no SIGPIPE.
    """
    contents = (source, b"", b"", *attachments)
    files = []
    try:
        for _ in contents:
            files.append(memory_files.create())
        files.sort()  # So that no copy in the child overwrites a later one's source.
        for file, content in zip(files, contents, strict=True):
            _fill(file, content)
        actions = [(os.POSIX_SPAWN_DUP2, file, number) for number, file in enumerate(files)]
        child = os.posix_spawn(ZIG, [*_COMMAND, *arguments, "-"], {}, file_actions=actions)
        status = _wait(child)
        output, log = (os.pread(file, os.fstat(file).st_size, 0) for file in files[1:3])
    except OSError as error:
        raise CompileError(f"error: cannot run clang: {error}") from None
    finally:
        for file in files:
            os.close(file)
    if status < 0:
        log += b"error: clang was stopped by signal %d\n" % -status
    return b"" if status else output, log.decode(errors="replace")


def attachment_path(index: int) -> str:
    """The name under which clang can open one of the attachments of `run`."""
    return f"/proc/self/fd/{_FIRST_ATTACHMENT + index}"


def to_bitcode(ir: str) -> bytes:
    return transform(["-disable-llvm-passes", "-emit-llvm-bc"], ir.encode())


def to_text(*modules: bytes) -> str:
    """Link modules of bitcode, of this or an earlier LLVM."""
    arguments = ["-disable-llvm-passes", "-emit-llvm"]
    for index in range(len(modules) - 1):
        arguments += ["-mlink-bitcode-file", attachment_path(index)]
    return transform(arguments, modules[0], modules[1:]).decode()


def transform(arguments: Sequence[str], module: bytes, attachments: Sequence[bytes] = ()) -> bytes:
    output, log = run(["-x", "ir", *arguments], module, attachments)
    if not output:
        raise CompileError(log)
    return output


def _fill(file: int, content: bytes) -> None:
    written = 0
    while written < len(content):
        written += os.pwrite(file, content[written:], written)


def _wait(child: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:  # The host reaps children itself. Missing output still tells.
        return 0
