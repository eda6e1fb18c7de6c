"""Random control flow over integers, compiled and interpreted."""

import random

import numpy as np
import pytest

import lanewise as lw

NAMES = "abcd"


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def pick(self, *templates, depth):
        """Each `{}` of the template becomes an expression."""
        template = self.rng.choice(templates)
        return template.format(*(self.expression(depth - 1) for _ in range(template.count("{}"))))

    def expression(self, depth=2):
        if depth <= 0:
            return self.rng.choice([*NAMES, "i", "n", str(self.rng.randint(-4, 9))])
        return self.pick(
            *("({} + {})", "({} - {})", "({} * {})", "({} // 3)", "({} % -5)", "({} ^ {})"),
            *("({} and {})", "({} or {})", "(not {})", "({} < {} <= {})", "({} if {} else {})"),
            *("min({}, {})", "max({}, {})", "int(x[{} % 16 - 8])", "({}, {})[i % 2]", "{}"),
            depth=depth,
        )

    def block(self, depth, in_loop):
        count = self.rng.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        first, second = self.rng.sample(NAMES, 2)
        kind, value = self.rng.randrange(9 if depth else 4), self.expression()
        if kind == 0:
            return [f"{first}, {second} = {second}, {value} % 97"]
        if kind == 1:
            return [f"out[i] = (int(out[i]) * 31 + {value}) % 1009"]
        if kind == 2:
            jump = self.rng.choice(["break", "continue"] if in_loop else ["return"])
            return [f"if {value} % 3 == 1: {jump}"]
        if kind == 3:
            return [f"{first} = {value} % 50 - 20"]
        if kind < 6:
            head = [f"if {value} > 1:"]
        elif kind < 8:
            step = self.rng.choice([1, 2, -1, -3])
            head = [f"for {first} in range({value} % 5, {self.expression()} % 7 - 1, {step}):"]
        else:
            head = [f"while (fuel := fuel - 1) > 0 and {value}:"]
        otherwise = ["else:", *self.block(depth - 1, in_loop)] * self.rng.randrange(2)
        return [*head, *self.block(depth - 1, in_loop or kind >= 6), *otherwise]

    def source(self):
        start = "    i = lw.global_id(0); a, b, c, d, fuel = i, 0, n, -1, 9"
        body = [line for _ in range(2) for line in self.block(3, False)]
        return "\n".join(["def run(x, out, n):", start, *body, "    out[i] += a + 3 * b - c ^ d"])


@pytest.mark.parametrize("seed", range(12))
def test_it_does_what_python_does(seed):
    source, scope = Generator(seed).source(), {"lw": lw}
    exec(source, scope)
    kernel, x = lw.kernel(scope["run"]), np.arange(-3, 13, 2, dtype=np.int8)
    got, wanted = np.zeros((2, 37), int)
    kernel[37](x, got, 5)
    lw.interpret(kernel)[37](x, wanted, 5)
    assert np.array_equal(got, wanted), source
