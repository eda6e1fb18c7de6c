"""Saves the IR after each pass, with the time that it took, when LANEWISE_DUMP names a folder."""

import os
import re
import time
from collections.abc import Callable

from lanewise import settings
from lanewise.compiler.ir.core import Function
from lanewise.compiler.ir.printer import print_function
from lanewise.compiler.ir.verifier import verify


class Dump:
    def __init__(self, title: str) -> None:
        self.folder = settings.DUMP.get()
        if self.folder:
            stem = re.sub(r"[^\w-]", "_", title)[:100]
            self.folder = os.path.join(self.folder, f"{time.time_ns()}-{stem}")
            os.makedirs(self.folder)
        self.count = 0
        self.since = time.perf_counter()

    def after(self, step: str, result: Function | Callable[[], str], suffix: str = "ll") -> None:
        if not self.folder:
            return
        milliseconds = (time.perf_counter() - self.since) * 1e3
        self.count += 1
        name = f"{self.count:02}-{step}.{suffix}"
        text = print_function(result) if isinstance(result, Function) else result()
        with open(os.path.join(self.folder, name), "w", encoding="utf-8") as file:
            file.write(text)
        with open(os.path.join(self.folder, "times.txt"), "a", encoding="utf-8") as file:
            file.write(f"{milliseconds:9.2f} ms  {name}\n")
        if isinstance(result, Function):
            verify(result)
        self.since = time.perf_counter()
