"""The host's end of one compile server. Its thread blocks SIGPIPE and outlives the process."""

import os
import select
import sys

from lanewise import built, log, memory_files

# It leaves the host's family at once, since a host may call `wait` until no child is left.
# With neither `site` nor the collector, which would add a fifth to the time before the first reply.
_PROGRAM = """
import gc, posix, sys
if posix.fork():
    posix._exit(0)
gc.disable()
sys.path += sys.argv[2:]
from lanewise.compiler.server_main import main
main(sys.argv[1])
"""
_LOG_BYTES = 16_000  # A crash's message comes before its traceback.


class Process:
    def __init__(self, backend: str) -> None:
        # They are opened in this order so that no `dup2` below overwrites a later one's source.
        self._files: list[int] = []
        try:
            self._files += os.pipe()
            self._files += os.pipe()
            self._files.append(memory_files.create())
            self._files += os.pipe()
            their_input, self._requests, self._replies, their_output, self._log, lifeline, _ = (
                self._files
            )
            self._launcher = os.posix_spawn(
                built.python,
                [built.python, "-I", "-S", "-c", _PROGRAM, backend, *import_folders()],
                {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, file, number)
                    for number, file in enumerate((their_input, their_output, self._log, lifeline))
                ],
                setpgroup=0,  # Ctrl-C is for the host.
                setsigmask=(),
            )
        except BaseException:
            self.disown()
            raise
        for file in (their_input, their_output, lifeline):
            self._files.remove(file)
            os.close(file)

    def reap_launcher(self) -> None:
        _reap(self._launcher)

    def ask(self, request: bytes) -> bytes | None:
        """The reply, or None if the process has died."""
        unsent = memoryview(len(request).to_bytes(8, "little") + request)
        try:
            while unsent:
                unsent = unsent[os.write(self._requests, unsent) :]
        except BrokenPipeError:
            return None
        header = self._receive(8)
        reply = header and self._receive(int.from_bytes(header, "little"))
        if reply and (said := self._take_log()):
            log.debug(f"the compile server says: {said}")
        return reply

    def has_ended(self) -> bool:
        """Between requests, its pipe has nothing else to report."""
        poll = select.poll()
        poll.register(self._replies)
        return bool(poll.poll(0))

    def close(self) -> str:
        """End the process by closing its lifeline, and return its last words."""
        said = self._take_log()
        self.disown()
        _reap(-self._launcher)  # A host that is a container's first process has adopted it.
        return said or "it was killed, perhaps for lack of memory"

    def disown(self) -> None:
        while self._files:
            os.close(self._files.pop())

    def _receive(self, size: int) -> bytes | None:
        parts = []
        while size:
            if not (part := os.read(self._replies, size)):
                return None
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _take_log(self) -> str:
        """The end of what it has written to stderr since the last call."""
        size = os.lseek(self._log, 0, os.SEEK_END)
        text = os.pread(self._log, _LOG_BYTES, max(size - _LOG_BYTES, 0))
        os.ftruncate(self._log, 0)
        os.lseek(self._log, 0, os.SEEK_SET)
        return text.decode(errors="replace").strip()


def _reap(process_or_group: int) -> None:
    try:
        os.waitpid(process_or_group, 0)
    except ChildProcessError:  # It is not the host's child, or the host reaps all of them.
        return


def import_folders() -> list[str]:
    """This copy of lanewise; then the host's packages, unless they are for another Python."""
    folders = [os.path.dirname(os.path.dirname(built.FOLDER))]
    if built.python == sys.executable:
        folders += filter(os.path.isabs, sys.path)
    return folders
