import numpy as np
import pytest

ITEMS = 960


def reductions(x, start):
    names = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
    if x.dtype.kind != "f":
        names |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    return {name: f.reduce(x, dtype=x.dtype, initial=start) for name, f in names.items()}


@pytest.mark.parametrize(("code", "prefix"), [("i4", "atomic"), ("u4", "atom"), ("u8", "atom")])
@pytest.mark.parametrize("space", ["global", "local"])
def test_opencl_1_atomics(run, samples, c_name, code, prefix, space):
    x = samples(code)
    expected = reductions(x, 1000)
    updates = "".join(f"{prefix}_{name}(p + {i}, x[i]);" for i, name in enumerate(expected))
    source = f"""typedef {c_name(code)} T;
    kernel void k(global T *x, global T *out, global T *seen) {{
        local T shared[11];
        size_t i = get_global_id(0);
        {space} T *p = {"shared" if space == "local" else "out"};
        if (i < 11) shared[i] = 1000;
        barrier(CLK_LOCAL_MEM_FENCE);
        {updates}
        seen[i] = {prefix}_inc(p + 7);
        {prefix}_dec(p + 8);
        seen[{ITEMS} + i] = {prefix}_xchg(p + 9, (T)i);
        for (T old = 0, found; (found = {prefix}_cmpxchg(p + 10, old, old + 2)) != old;)
            old = found;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ({int(space == "local")} && i < 11) out[i] = shared[i];
    }}"""
    group = (ITEMS if space == "local" else 32,)
    arrays = x, np.full(11, 1000, code), np.zeros((2, ITEMS), code)
    _, out, seen = run(source, (ITEMS,), group, *arrays, options="")
    assert out[:9].tolist() == [*expected.values(), 1000 + ITEMS, 1000 - ITEMS]
    assert sorted(seen[0]) == list(range(1000, 1000 + ITEMS))
    assert sorted([*seen[1], out[9]]) == [*range(ITEMS), 1000]
    assert out[10] == 1000 + 2 * ITEMS


@pytest.mark.parametrize("code", ["i4", "u8", "f4", "f8"])
def test_c11_and_float_atomics(run, c_name, code):
    x = np.random.default_rng(1).integers(-500, 500, ITEMS).astype(code)
    expected = reductions(x, 7)
    forms = [
        "(@)",
        "_explicit(@, memory_order_relaxed)",
        "_explicit(@, memory_order_acq_rel, memory_scope_device)",
    ]
    updates = "".join(
        f"atomic_fetch_{name}{forms[i % 3].replace('@', f'p + 3 + {i}, x[i]')};"
        for i, name in enumerate(expected)
    )
    source = f"""typedef {c_name(code)} T;
    kernel void k(global T *x, global atomic_{c_name(code)} *p, global atomic_flag *lock) {{
        size_t i = get_global_id(0);
        {updates}
        T old = atomic_load_explicit(p, memory_order_acquire);
        while (!atomic_compare_exchange_weak(p, &old, old + 1)) {{}}
        for (bool done = false; !done;)
            if (!atomic_flag_test_and_set(lock)) {{
                atomic_store(p + 1, atomic_exchange(p + 1, (T)0) + 3);
                atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release,
                                       memory_scope_device);
                atomic_flag_clear(lock);
                done = true;
            }}
        if (i == 0) atomic_init(p + 2, (T)5);
    }}"""
    _, out, _ = run(
        source, (ITEMS,), (32,), x, np.full(3 + len(expected), 7, code), np.zeros(1, "i4")
    )
    assert out.tolist() == [7 + ITEMS, 7 + 3 * ITEMS, 5, *expected.values()]
