import marshal
import os
import signal

import pytest
from runtime.support import eventually, has_ended

from lanewise.compiler import server
from lanewise.compiler.facts import Facts
from lanewise.compiler.program import CompileError, Program

PROGRAM = Program("é" * 200_000, "", {}, 0, (), False, False)


def job(name, *target):
    return server.Job("", "runtime.mock_backend", target, PROGRAM, name, Facts())


def server_id():
    return marshal.loads(job("k").result())[1]


@pytest.mark.parametrize(
    "name, message",
    [
        ("refused", "^not today$"),
        ("buggy", "(?s)internal error.*a slip"),
        ("aborts", "cannot select\nFatal Python error: Aborted"),
    ],
)
def test_faults_become_errors_and_the_next_job_works(name, message):
    with pytest.raises(CompileError, match=message):
        job(name).result()
    assert server_id() != os.getpid()


def test_a_server_killed_while_idle_is_replaced():
    first = server_id()
    os.kill(first, signal.SIGKILL)
    eventually(lambda: has_ended(first))
    assert server_id() != first


def test_a_background_job_does_not_hold_up_the_host(tmp_path):
    slow, done = job("stalls", str(tmp_path / "go")), []
    slow.start(server.BACKGROUND, lambda: done.append(True))
    eventually(lambda: slow not in server._pending)
    assert server_id() and not done
    (tmp_path / "go").touch()
    eventually(lambda: done)


def test_an_idle_server_leaves_no_trace(monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.01)
    pid = server_id()
    eventually(lambda: has_ended(pid))


@pytest.mark.parametrize("python, cause", [("/no/python", "/no/python"), ("\0", "null")])
def test_a_server_that_cannot_start_is_an_error(monkeypatch, python, cause):
    with pytest.raises(CompileError):
        monkeypatch.setattr(server, "IDLE_SECONDS", 0.01)
        job("aborts").result()
    eventually(lambda: not server._servers)
    monkeypatch.setattr("lanewise.built.python", python)
    with pytest.raises(CompileError, match=f"cannot run the compiler.*{cause}"):
        server_id()
