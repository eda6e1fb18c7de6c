"""`lanewise explain`, which also shows that each transformation is reached."""

import pytest
from typer.testing import CliRunner

from lanewise.cli.app import app

SOURCE = """kernel void stream(global const float4 *a, global float *b, int n) {
    int i = get_global_id(0);
    if (i < n)
        b[i] = a[i].x * a[i].y + a[i].z * a[i].w;
}
kernel void chase(global const int *index, global const float *a, global float *b) {
    int i = get_global_id(0);
    float x = a[index[i]];
    while (x < LIMIT)
        x = x * x + exp(x);
    b[i] = x;
}
kernel void spin(volatile global int *lock) {
    while (atomic_cmpxchg(lock, 0, 1)) {}
    atomic_xchg(lock, 0);
}
kernel void tree(global float *out) {
    local float part[256];
    int lid = get_local_id(0);
    part[lid] = out[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 32)
        out[get_global_id(0)] = part[lid] + part[lid + 32];
}
"""


def explain(path, *options):
    return CliRunner().invoke(app, ["explain", str(path), *options])


@pytest.fixture
def source(tmp_path, artefacts):
    path = tmp_path / "mes noyaux é.cl"
    path.write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    return path


def remarks_under(report, text):
    following = report.partition(text + "\n")[2].splitlines()
    end = next((i for i, line in enumerate(following) if line[4:5] != " "), None)
    return "\n".join(following[:end])


def test_each_line_gets_its_reason(source):
    result = explain(source, "-D", "LIMIT=100", "--local-size", "256", "--set", "n=4000")
    assert result.exit_code == 0, result.output
    report = result.output
    assert "strided" in remarks_under(report, "a[i].z * a[i].w;")
    assert "store: contiguous" in remarks_under(report, "a[i].z * a[i].w;")
    assert "slow: gather: the index is read from memory" in remarks_under(report, "a[index[i]];")
    assert "slow: divergence: the loop" in remarks_under(report, "while (x < LIMIT)")
    assert "slow: scalar: the loop at line 14 may wait" in report
    assert "ends the loop over work-items" in remarks_under(report, "if (lid < 32)")
    assert report.count("merged") == 2


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "undeclared identifier 'LIMIT'"),
        (["-DLIMIT=1", "--set", "m=3"], "one of: n"),
        (["-DLIMIT=1", "--local-size", "0"], "positive numbers"),
        (["-no-such-option"], "-no-such-option"),
    ],
)
def test_bad_input_is_named(source, options, complaint):
    result = explain(source, *options)
    assert result.exit_code != 0
    assert complaint in result.output


def test_counted_loop_of_atomics_is_no_wait(tmp_path, artefacts):
    path = tmp_path / "claim.cl"
    path.write_text("""kernel void claim(global int *owner, global int *won, int n) {
        for (int i = 0; i < n; i++)
            if (atomic_cmpxchg(owner + i, -1, get_global_id(0)) < 0) won[i] = 1;
    }""")
    result = explain(path)
    assert result.exit_code == 0
    assert "may wait" not in result.output


def test_missing_file_is_named(tmp_path):
    result = explain(tmp_path / "absent.cl")
    assert result.exit_code == 1
    assert "absent.cl" in result.output
