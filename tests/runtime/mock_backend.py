"""A back end whose code is just its facts. Kernels with certain names make it misbehave."""

import marshal
import os
import time

from lanewise.compiler.program import CompileError


def compile_kernel(program, name, facts, target):
    if name == "aborts" or (name == "only_scalar" and not facts.scalar):
        os.write(2, b"cannot select\n")
        os.abort()
    if name == "refused" or (name == "never_hot" and facts.hot):
        raise CompileError("not today")
    if name == "buggy":
        raise KeyError("a slip")
    while name == "stalls" and not os.path.exists(target[0]):
        time.sleep(0.01)
    print("noise on standard output", flush=True)
    return marshal.dumps((tuple(facts), os.getpid()))
