"""Work-item functions, and what work-groups and sub-groups do together."""

import numpy as np
import pytest
from under_test import SUB_GROUP_SIZE as SUB_GROUP

GROUP, ITEMS = 40, 80  # The last sub-group of each group is short.
ITEM = np.arange(ITEMS) % GROUP
LANE = ITEM % SUB_GROUP
GROUPS = np.arange(ITEMS) // GROUP
SUB_GROUPS = GROUPS * 3 + ITEM // SUB_GROUP
EVERYONE = np.ones(ITEMS, bool)
OPERATIONS = {
    **{"add": np.add, "min": np.minimum, "max": np.maximum, "mul": np.multiply},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}
KINDS = {"reduce": lambda j, i: j >= 0, "scan_inclusive": np.less_equal, "scan_exclusive": np.less}


def numbers(code):
    """Small powers of two, whose sums and products are exact in any order."""
    return np.random.default_rng(3).choice([-2, -1, 1, 1, 2], ITEMS).astype(code)


def combine(x, name, kind, teams, active=EVERYONE):
    low, high = (
        (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    identity = {"min": high, "max": low, "mul": 1, "and": low + high}.get(name, 0)
    everyone = np.arange(ITEMS)
    results = [
        OPERATIONS[name].reduce(
            x[active & (teams == teams[i]) & KINDS[kind](everyone, i)],
            dtype=x.dtype,
            initial=identity,
        )
        for i in everyone
    ]
    return np.ma.masked_where(~active, np.array(results, x.dtype))


def test_work_item_functions_in_uneven_groups(run):
    names = """global_id local_id group_id global_offset global_size local_size
        enqueued_local_size num_groups"""
    stores = "".join(f"*out++ = get_{name}(d);" for name in names.split())
    source = f"""kernel void k(global ulong *out) {{
        out += 34 * get_global_linear_id();
        for (int d = 0; d < 4; d++) {{ {stores} }}
        *out++ = get_work_dim();
        *out++ = get_local_linear_id();
    }}"""
    size, local, offset = (7, 5, 3), (4, 2, 3), (10, 20, 30)
    (out,) = run(source, size, local, np.zeros((3, 5, 7, 34), "u8"), global_offset=offset)
    for z, y, x in np.ndindex(3, 5, 7):
        rows = [
            [i + o, i % n, i // n, o, g, min(n, g - i // n * n), n, -(-g // n)]
            for i, g, n, o in zip((x, y, z), size, local, offset, strict=True)
        ]
        linear = (rows[2][1] * rows[1][5] + rows[1][1]) * rows[0][5] + rows[0][1]
        assert out[z, y, x].tolist() == [*np.ravel(rows), 0, 0, 0, 0, 1, 1, 1, 1, 3, linear]


@pytest.mark.parametrize("code", ["i4", "u8", "f2", "f4"])
def test_work_group_collectives(check, code):
    x = numbers(code)
    expected = {
        f"work_group_{kind}_{name}(x)": combine(x, name, kind, GROUPS)
        for kind in KINDS
        for name in ("add", "min", "max")
    }
    expected["work_group_broadcast(x, 37)"] = x[GROUPS * GROUP + 37]
    expected["work_group_broadcast(x, 5, 0, 0)"] = x[GROUPS * GROUP + 5]
    expected["work_group_any(i == 50)"] = (GROUPS == 1).astype("i4")
    expected["work_group_all(i - 50)"] = (GROUPS == 0).astype("i4")
    check({"x": x}, expected, local=GROUP)


@pytest.mark.parametrize("code", ["i1", "u2", "i4", "u8", "f2", "f8"])
def test_sub_group_collectives_and_shuffles(check, code):
    x = numbers(code)
    expected = {
        f"sub_group_{kind}_{name}(x)": combine(x, name, kind, SUB_GROUPS)
        for kind in KINDS
        for name in ("add", "min", "max")
    }
    sources = {
        "sub_group_broadcast(x, 5)": LANE * 0 + 5,
        "sub_group_shuffle(x, i * 3 % 8)": np.arange(ITEMS) * 3 % 8,
        "sub_group_shuffle_xor(x, 5)": LANE ^ 5,
        "sub_group_shuffle_up(x, 3)": LANE - 3,
        "sub_group_shuffle_down(x, 3)": LANE + 3,
        "sub_group_rotate(x, -3)": (LANE - 3) % SUB_GROUP,
        "sub_group_clustered_rotate(x, 1, 4)": LANE // 4 * 4 + (LANE + 1) % 4,
    }
    for expression, lane in sources.items():
        absent = (lane < 0) | (lane >= np.bincount(SUB_GROUPS)[SUB_GROUPS])
        expected[expression] = np.ma.masked_where(
            absent, x[(np.arange(ITEMS) - LANE + lane) % ITEMS]
        )
    check({"x": x}, expected, local=GROUP)


@pytest.mark.parametrize("code", ["u1", "i8", "f4"])
def test_sub_group_arithmetic_under_divergence(check, code):
    x, active = numbers(code), np.arange(ITEMS) % 3 != 0
    expected = {}
    for name in list(OPERATIONS)[: 4 if code == "f4" else None]:
        for kind in KINDS:
            expected[f"sub_group_non_uniform_{kind}_{name}(x)"] = combine(
                x, name, kind, SUB_GROUPS, active
            )
        clusters = np.arange(ITEMS) // 4
        expected[f"sub_group_clustered_reduce_{name}(x, 4)"] = combine(
            x, name, "reduce", clusters, active
        )
    check({"x": x}, expected, local=GROUP, when="i % 3")


def test_sub_group_queries_votes_and_ballots(check):
    x, active = numbers("i4"), np.arange(ITEMS) % 3 != 0
    bit, sizes = (1 << LANE).astype("u4"), np.bincount(SUB_GROUPS)[SUB_GROUPS]
    truth = (x > 0).astype("i4")

    def over_active(values, name, kind="reduce"):
        return combine(values, name, kind, SUB_GROUPS, active)

    first = over_active(LANE, "min").data
    expected = {
        "get_sub_group_size()": sizes,
        "get_max_sub_group_size()": np.full(ITEMS, SUB_GROUP),
        "get_num_sub_groups() * 10 + get_enqueued_num_sub_groups()": np.full(
            ITEMS, 11 * -(-GROUP // SUB_GROUP)
        ),
        "get_sub_group_id()": ITEM // SUB_GROUP,
        "get_sub_group_local_id()": LANE,
        "sub_group_elect()": first == LANE,
        "sub_group_broadcast_first(x)": x[np.arange(ITEMS) - LANE + first],
        "sub_group_non_uniform_all(i != 20)": SUB_GROUPS[20] != SUB_GROUPS,
        "sub_group_non_uniform_any(i == 20 || i == 0)": SUB_GROUPS[20] == SUB_GROUPS,
        "sub_group_non_uniform_all_equal((int)i / 20)": ~np.isin(SUB_GROUPS, SUB_GROUPS[[20, 60]]),
        "sub_group_ballot(x > 0).x": over_active(bit * (x > 0), "or"),
        "sub_group_inverse_ballot(sub_group_ballot(x > 0))": truth,
        "sub_group_ballot_bit_extract((uint4)5, i % 4)": np.arange(ITEMS) % 2 == 0,
        "sub_group_ballot_bit_count((uint4)-1)": np.full(ITEMS, SUB_GROUP),
        "sub_group_ballot_inclusive_scan(sub_group_ballot(x > 0))": over_active(
            truth, "add", "scan_inclusive"
        ),
        "sub_group_ballot_exclusive_scan(sub_group_ballot(x > 0))": over_active(
            truth, "add", "scan_exclusive"
        ),
        "sub_group_ballot_find_lsb(sub_group_ballot(1))": first,
        "sub_group_ballot_find_msb((uint4)-1)": np.full(ITEMS, SUB_GROUP - 1),
        "get_sub_group_eq_mask().x": bit,
        "get_sub_group_lt_mask().x": bit - 1,
        "get_sub_group_le_mask().x": 2 * bit - 1,
        "get_sub_group_ge_mask().x": (1 << SUB_GROUP) - bit.astype("i8"),
        "get_sub_group_gt_mask().x": (1 << SUB_GROUP) - 2 * bit.astype("i8"),
        "sub_group_non_uniform_scan_inclusive_logical_and(x > 0)": over_active(
            truth, "min", "scan_inclusive"
        ),
        "sub_group_non_uniform_reduce_logical_or(x > 1)": over_active((x > 1).astype("i4"), "or"),
        "sub_group_non_uniform_reduce_logical_xor(x > 0)": over_active(truth, "xor"),
    }
    expected = {k: np.ma.masked_where(~active, v.astype("i4")) for k, v in expected.items()}
    check({"x": x}, expected, local=GROUP, when="i % 3")


def test_asynchronous_copies(run):
    source = """kernel void k(global float3 *in, global float3 *out) {
        local float3 tile[25];
        size_t start = get_group_id(0) * 50;
        prefetch(in + start, 50);
        event_t event = async_work_group_strided_copy(tile, in + start, 25, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy(out + start, tile, 10, 0);
        event = async_work_group_strided_copy(out + start + 10, tile + 10, 13, 3, event);
        wait_group_events(1, &event);
    }"""
    values = np.arange(400, dtype="f4").reshape(2, 50, 4)
    _, out = run(source, (14,), (7,), values, np.zeros_like(values), options="")
    expected = np.zeros_like(values)
    expected[:, :10], expected[:, 10:49:3] = values[:, :20:2], values[:, 20:46:2]
    np.testing.assert_array_equal(out, expected)


def test_address_space_queries(run):
    source = """kernel void k(global int *out) {
        local int shared[4];
        int own[4];
        size_t i = get_global_id(0);
        int *p = i % 3 == 0 ? (int *)out : i % 3 == 1 ? (int *)shared : (int *)own;
        out[i] = (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL)
            + 8 * (get_fence(p) == CLK_LOCAL_MEM_FENCE);
    }"""
    assert run(source, (24,), (12,), np.zeros(24, "i4"))[0].tolist() == [1, 10, 4] * 8
