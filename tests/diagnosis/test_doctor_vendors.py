"""Faults of vendors' libraries and of the files that name them. Where it can, a test then runs the
doctor's own fixes, and sees the faults go."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

from commands import LANEWISE, output, run
from diagnosis.machine import AMD, OURS

from lanewise.cli import doctor
from lanewise.cli.doctor import own

HELPER = "int helper(void) { return 0; }"
MAIN = "int main(void) {}"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_healthy_machine_raises_no_alarm_and_is_not_changed(machine):
    machine.register("lanewise", OURS)
    machine.vendor("acme64", '-DON_LOAD=puts("a banner")')
    machine.register("acme32", machine.compile_32_bit("opt/libacme32.so", "-shared"))
    machine.gpu(3, AMD, "amdgpu", **{"drm/renderD128/dev": "226:128"})
    machine.write("sys/class/kfd/kfd/topology/nodes/1/properties", f"device_id {0x1234}\n")
    for name in "kfd", "dri/renderD128":
        machine.write(f"dev/{name}")
    before = snapshot(machine.root)
    for program in (), ("--", "java", "-version"), ("--", sys.executable):
        report = machine.doctor(*program)
        assert report.alarms == []
        report.find("ok", "kernel", "lanewise")
        report.find("ok", "loader", "lanewise", "acme64")
        report.find("note", "left-out", "riscv", "LANEWISE_DEVICES")
    assert snapshot(machine.root) == before


def test_this_machine_is_healthy(artefacts):
    text = output(*LANEWISE, "doctor")
    assert re.search(r"^  ok +lanewise: a kernel runs on ", text, re.MULTILINE)
    assert "\nNothing is broken." in text


def test_faulty_icd_files(machine):
    machine.register("lanewise", "/removed/environment/liblanewise.so")
    machine.register("stale", "/build/prefix/libstale.so")
    machine.write(machine.vendors / "empty.icd")
    (machine.vendors / "link.icd").symlink_to("removed")
    machine.vendor("secret")
    (machine.vendors / "secret.icd").chmod(0)
    machine.write(machine.vendors / "dos.icd", f"\ufeff{machine.vendor('dos')}\r\n")
    report = machine.doctor()
    for words in "/removed/environment", "/build/prefix/libstale.so", "empty.icd", "link.icd":
        report.find("fault", "stale-icd", words)
    report.find("fault", "unreadable-icd", "secret.icd", "Permission denied")
    report.find("fault", "stray-bytes", "dos.icd", r"\r\n")
    mended = machine.doctor(after=report.fixes)
    assert mended.alarms == []
    mended.find("ok", "loader", "lanewise", "secret", "dos")


def test_libraries_that_cannot_serve(machine):
    machine.register("narrow", machine.compile_32_bit("opt/libnarrow.so", "-shared"))
    svml = machine.compile("opt/needy/compiler/lib/libsvml.so", HELPER)
    machine.vendor("needy", svml)
    machine.register("plain", machine.compile("opt/libplain.so", HELPER))
    machine.vendor("loner", '-DEXTENSIONS="cl_khr_fp64"')
    machine.register("text", machine.write("opt/libtext.so", "not a library"))
    report = machine.doctor()
    report.find("fault", "architecture", "libnarrow.so", "32-bit x86", "64-bit")
    report.find("fault", "missing-dependency", "libneedy.so needs libsvml.so", svml.parent)
    report.find("fault", "not-an-icd", "libplain.so", "clIcdGetPlatformIDsKHR")
    report.find("fault", "not-an-icd", "libloner.so", "cl_khr_icd")
    report.find("fault", "unloadable", "libtext.so", "file too short")
    mended = machine.doctor(after=report.fixes)
    assert mended.alarms == []
    mended.find("ok", "loader", "needy")


def test_a_32_bit_program(machine):
    machine.register("lanewise", OURS)
    java = machine.compile_32_bit("jdk/bin/java")
    report = machine.doctor("--", java)
    report.find("fault", "architecture", "liblanewise.so is for 64-bit", "java is 32-bit x86")


def versioned(machine, name, version):
    script = machine.write("versions", f"{version} {{ global: helper; }};")
    return machine.compile(name, HELPER, f"-Wl,--version-script={script}")


def test_a_host_that_brings_an_old_libstdcxx(machine):
    new = versioned(machine, "usr/lib/libstdc++.so.6", "GLIBCXX_3.4.99")
    old = versioned(machine, "conda/lib/libstdc++.so.6", "GLIBCXX_3.4.19")
    machine.vendor("modern", "-DON_LOAD=helper()", new, f"-Wl,-rpath,{new.parent}")
    linked = machine.compile(
        "conda/bin/app", MAIN, old, "-Wl,-rpath,$ORIGIN/../lib", is_shared=False
    )
    # Like conda's Python, it does not use the library, but puts its folder first for all others.
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"
    imposing = machine.compile("conda/bin/interpreter", MAIN, rpath, is_shared=False)
    script = machine.write("script", "#!/usr/bin/env -S interpreter -u\n")
    script.chmod(0o755)
    assert machine.doctor().alarms == []
    for program in (linked,), (script,), ("true", old):
        report = machine.doctor("--", *program, PATH=f"{imposing.parent}:/usr/bin:/bin")
        finding = report.find("fault", "old-library", "GLIBCXX_3.4.99", old, "brings")
        assert re.match(r"export LD_PRELOAD=.*usr/lib/libstdc\+\+", finding["fix"])


def test_a_driver_for_a_newer_glibc(machine):
    future = versioned(machine, "future/libm.so.6", "GLIBC_2.99")
    machine.vendor("future", "-DON_LOAD=helper()", future)
    machine.doctor().find("fault", "old-library", "libfuture.so needs GLIBC_2.99", "libm.so.6")


def test_a_host_with_another_llvm(machine):
    registers = 'if (getenv("OPTION")) fputs("Option registered twice", stderr), abort();'
    machine.vendor("jit", f"-DON_LOAD={registers}")
    source = '__attribute__((constructor)) void start(void) { setenv("OPTION", "", 1); }'
    llvm = machine.compile("app/libLLVM.so", source)
    app = machine.compile("app/app", MAIN, llvm, "-Wl,-rpath,$ORIGIN", is_shared=False)
    report = machine.doctor("--", app)
    report.find("fault", "host-clash", "libjit.so works alone", "Aborted", "registered twice")


def test_a_crash_spoils_no_other_finding(machine):
    machine.register("lanewise", OURS)
    machine.vendor("crasher", '-DON_LOAD=fputs("bad state", stderr), raise(SIGSEGV)')
    machine.vendor("quitter", "-DON_LOAD=exit(3)")
    machine.vendor("linkerless", "-DBUILD_FAILS")
    machine.vendor("wrong", "-DWRONG_RESULT")
    report = machine.doctor()
    report.find("fault", "crash", "libcrasher.so", "Segmentation fault", "bad state")
    report.find("fault", "crash", "libquitter.so", "status 3")
    report.find("fault", "kernel", "linkerless chip", "ld: cannot find crti.o")
    report.find("fault", "kernel", "wrong chip", "wrong result")
    report.find("ok", "kernel", "lanewise")
    assert report.causes == ["crash", "crash", "kernel", "kernel"]


def test_a_hang_is_cut_short(machine):
    machine.vendor("sleeper", "-DON_LOAD=pause()")
    machine.doctor("--timeout", "5").find("fault", "hang", "libsleeper.so", "no answer in 5 s")


def test_two_vendors_that_clash(machine):
    machine.register("lanewise", OURS)
    machine.vendor("first", '-DON_LOAD=if (getenv("TAKEN")) abort()')
    machine.vendor("second", '-DON_LOAD=setenv("TAKEN", "", 1)')
    report = machine.doctor()
    finding = report.find("fault", "clash", "libfirst.so", "libsecond.so", "Aborted")
    assert "liblanewise" not in finding["message"]
    assert report.causes == ["clash"]
    assert machine.doctor(after=report.fixes).alarms == []


def test_a_cache_mounted_noexec_matters_only_to_other_vendors(tmp_path, monkeypatch):
    """Mounting needs rights, so the system's answer is staged."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("LANEWISE_NO_CACHE", raising=False)
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    (alone,), (beside_others,) = own.examine_cache(False), own.examine_cache(True)
    assert (alone.level, beside_others.level) == ("ok", "warning")
    assert f"{tmp_path} is mounted noexec" in beside_others.message
    assert "XDG_CACHE_HOME" in beside_others.fix


def test_devices_that_the_environment_hides(machine):
    machine.vendor("masked", '-DHAS_DEVICE=!getenv("ROCR_VISIBLE_DEVICES")')
    machine.vendor("RusticlOpenCL", '-DHAS_DEVICE=getenv("RUSTICL_ENABLE")')
    machine.vendor("pocl", '-DHAS_DEVICE=!access(getenv("XDG_CACHE_HOME"), W_OK)')
    machine.vendor("amdocl64", '-DHAS_DEVICE=getenv("DISPLAY")')
    machine.write("proc/modules", "fglrx 12345 0 - Live\n")
    machine.variables["XDG_CACHE_HOME"].chmod(0o555)
    machine.variables |= {"ROCR_VISIBLE_DEVICES": "", "TMPDIR": machine.folder("tmp")}
    report = machine.doctor()
    report.find("warning", "masked", "masked shows 0 of its 1", "ROCR_VISIBLE_DEVICES=''")
    report.find("warning", "masked", "no RUSTICL_ENABLE")
    report.find("fault", "cache", "pocl has no device", ".cache cannot be written")
    report.find("warning", "cache", "lanewise cannot be written: Permission denied")
    report.find("fault", "needs-display", "X server")
    assert machine.doctor(after=report.fixes).alarms == []


def test_programs_that_drivers_cannot_live_in(machine):
    machine.register("lanewise", OURS)
    machine.write("dev/nvidiactl")
    sanitiser = machine.compile("app/libasan.so.8", HELPER)
    app = machine.compile("app/app", MAIN, sanitiser, "-Wl,-rpath,$ORIGIN", is_shared=False)
    app.chmod(0o2755)
    report = machine.doctor("--", app, OCL_ICD_VENDORS=machine.vendors)
    assert "protect_shadow_gap=0" in report.find("fault", "sanitiser", "NVIDIA")["fix"]
    report.find("warning", "elevated", "OCL_ICD_VENDORS")
    musl = "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1"
    report = machine.doctor("--", machine.compile("app/musl", MAIN, musl, is_shared=False))
    report.find("fault", "musl", "glibc")


def test_a_python_without_its_shared_library(machine):
    machine.register("lanewise", OURS)
    python = machine.write("static/bin/python3.12", "#!/bin/sh\necho '[12, \"/static\"]'\n")
    python.chmod(0o755)
    report = machine.doctor("--", "java", LANEWISE_PYTHON=python)
    report.find("fault", "libpython", "libpython3.12.so.1.0")
    report = machine.doctor(LANEWISE_PYTHON="/removed/python", LANEWISE_THREADS="many")
    report.find("fault", "python", "/removed/python")
    assert report.find("fault", "left-out", "cpu", "`many`")["fix"] == "unset LANEWISE_THREADS"


def test_text_shows_the_fix_and_escapes_what_a_terminal_would_obey(machine):
    machine.register("odd", "/lib\x1b[2Jodd.so")
    result = run(*LANEWISE, "doctor", "--root", machine.root, **machine.variables)
    assert result.returncode == 1
    assert re.search(r"fault +.*odd.icd names /lib\\x1b\[2Jodd.so, .*\n +Fix: mv ", result.stdout)
    assert "\nFaults: 1." in result.stdout


def test_a_program_that_cannot_be_read(machine):
    text = machine.write("notes", "hello")
    text.chmod(0o755)
    for program, reason in ("no-such-program", "command not found"), (text, "not a Linux program"):
        result = run(*LANEWISE, "doctor", "--", program)
        assert (result.returncode, result.stdout) == (2, "")
        assert reason in result.stderr


def test_every_cause_is_documented():
    sources = "".join(file.read_text() for file in Path(doctor.__file__).parent.glob("*.py"))
    causes = re.findall(r'(?:\b(?:ok|fault|warning)\(|Finding\([\w.]+,)\s*"([\w-]+)"', sources)
    page = (Path(__file__).parents[2] / "docs/diagnosis.md").read_text()
    assert len(set(causes)) > 30
    assert {cause for cause in causes if f"`{cause}`" not in page} == set()
