"""Fixtures that reach lanewise as a user's program does, with nothing shared with the user."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from lanewise import build, built


def pytest_addoption(parser):
    parser.addoption("--no-rebuild", action="store_true", help="use the artefacts as they are")


def pytest_configure(config):
    """Give this process and its children a private cache, and lanewise as their only vendor."""
    home = Path(tempfile.mkdtemp(prefix="lanewise-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    (home / "vendors").mkdir()
    (home / "vendors" / "lanewise.icd").write_text(built.path("liblanewise.so") + "\n")
    os.environ.setdefault("ZIG_GLOBAL_CACHE_DIR", str(Path.home() / ".cache" / "zig"))
    os.environ["XDG_CACHE_HOME"] = str(home / "cache")
    os.environ["OCL_ICD_VENDORS"] = f"{home / 'vendors'}/"
    os.environ["PYOPENCL_NO_CACHE"] = "1"


@pytest.fixture(scope="session")
def artefacts(pytestconfig):
    """The native libraries and the built-in library, made from the sources as they are now."""
    if not pytestconfig.getoption("--no-rebuild"):
        build.refresh()
        build.record_python()


@pytest.fixture(scope="session")
def context(artefacts):
    import pyopencl as cl

    (platform,) = [platform for platform in cl.get_platforms() if platform.name == "lanewise"]
    return cl.Context(platform.get_devices()[:1])


@pytest.fixture
def queue(context):
    import pyopencl as cl

    with cl.CommandQueue(context) as queue:
        yield queue


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run fails: a skip would hide that something went unchecked."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
    return report
