"""The compile server's own process: requests on standard input, replies on standard output."""

import faulthandler
import fcntl
import gc
import marshal
import os
import sys
from importlib import import_module

from lanewise.compiler.facts import Facts
from lanewise.compiler.frontends import units
from lanewise.compiler.program import CompileError

_LIFELINE = 3  # A pipe that the host holds open while it has any use for us.
_F_SETSIG, _SIGKILL = 10, 9


def main(backend: str) -> None:
    # The system kills us when the lifeline closes, even in the middle of a compile.
    fcntl.fcntl(_LIFELINE, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(_LIFELINE, _F_SETSIG, _SIGKILL)
    fcntl.fcntl(_LIFELINE, fcntl.F_SETFL, os.O_ASYNC)
    faulthandler.enable(all_threads=False)  # The host cannot see our exit status.
    # A C host's files are rarely close-on-exec. Some Pythons close each number of a range in turn.
    os.closerange(_LIFELINE + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.setrecursionlimit(20_000)
    prefix = os.path.dirname(os.path.dirname(sys.executable))
    sys.path.append(f"{prefix}/lib/python3.{sys.version_info.minor}/site-packages")
    import_module(backend)
    gc.freeze()
    requests = sys.stdin.buffer
    while header := requests.read(8):
        reply = marshal.dumps(_serve(requests.read(int.from_bytes(header, "little"))))
        replies.write(len(reply).to_bytes(8, "little") + reply)
        replies.flush()
        gc.collect()  # It is off while a host waits.
    os._exit(0)


def _serve(request: bytes) -> bytes | str:
    """The result, or the text of an error."""
    module, target, packed, name, facts, environment = marshal.loads(request)
    os.environ.update(environment)
    try:
        backend, program = import_module(module), units.unpack(packed)[0]
        if name:
            return bytes(backend.compile_kernel(program, name, Facts(*facts), target))
        return bytes(backend.compile_variables(program, target))
    except CompileError as error:
        return str(error)
    except Exception:
        import traceback

        return f"internal error while compiling {name or 'variables'}:\n{traceback.format_exc()}"
