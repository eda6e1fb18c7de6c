"""The peak resident memory of a process together with the helpers that it starts."""

import os
import threading
from pathlib import Path

MARK = "BENCHMARK_MEMORY_MARK"
INTERVAL_SECONDS = 0.002  # A compiler's process may last only 15 ms.


class MemoryWatch:
    """Samples every process that inherits `environment`, so a detached helper counts as well."""

    def __init__(self) -> None:
        self.environment = {MARK: os.urandom(8).hex()}
        self.peak_mb = 0.0
        self._strangers = set(os.listdir("/proc"))
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> "MemoryWatch":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(INTERVAL_SECONDS):
            # A set, because between vfork and exec a child reports its parent's memory.
            usage = {self._usage(pid) for pid in set(os.listdir("/proc")) - self._strangers}
            together = sum(resident for _, resident, _ in usage)
            alone = max((peak for _, _, peak in usage), default=0)
            self.peak_mb = max(self.peak_mb, together / 1024, alone / 1024)

    def _usage(self, pid: str) -> tuple[int, int, int]:
        """Address space, resident memory and its peak, in KiB. Zeros for a process not ours."""
        try:
            if self.environment[MARK].encode() in Path("/proc", pid, "environ").read_bytes():
                lines = Path("/proc", pid, "status").read_text().splitlines()
                fields = {line.split()[0]: line.split()[1] for line in lines if "kB" in line}
                return int(fields["VmSize:"]), int(fields["VmRSS:"]), int(fields["VmHWM:"])
        except (OSError, KeyError):  # It has just ended, or is another user's.
            pass
        return 0, 0, 0
