"""Faults of the loader, and of what tells it where to look."""

import pytest
import typer
from commands import LANEWISE, output
from diagnosis.machine import NVIDIA, OURS

from lanewise.cli.doctor import libraries
from lanewise.cli.doctor.command import doctor


def old_loader(machine, folder, is_faulty=False):
    options = f'-DFOLDER="{machine.folder(folder)}/"', f"-DFAULTY={int(is_faulty)}"
    loader = machine.compile("toolkit/lib/libOpenCL.so.1", "loader.c", *options)
    machine.variables["LD_LIBRARY_PATH"] = loader.parent
    return loader


def test_no_loader(machine, monkeypatch, capsys):
    """The real one cannot be removed, so the linker's list is."""
    monkeypatch.setattr(libraries.Linker, "_registered", {})
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    with pytest.raises(typer.Exit) as ending:
        doctor(["true"], root=machine.root)
    assert ending.value.exit_code == 1
    assert "fault    there is no loader, libOpenCL.so.1" in capsys.readouterr().out


def test_a_damaged_loader_and_no_short_name(machine):
    folder = machine.write("lib/libOpenCL.so.1").parent
    machine.write("lib/libOpenCL.so")
    source = 'int main(void) { return !dlopen("libOpenCL.so", 2); }'
    app = machine.compile("app", f"#include <dlfcn.h>\n{source}", is_shared=False)
    report = machine.doctor("--", app, LD_LIBRARY_PATH=folder)
    report.find("fault", "faulty-loader", folder, "file too short")
    report.find("fault", "short-name", "libOpenCL.so, for which", "app asks")


def test_an_old_toolkits_loader_that_reads_its_own_folder(machine):
    loader = old_loader(machine, "toolkit/etc/OpenCL/vendors")
    machine.vendor("system")
    report = machine.doctor()
    report.find("warning", "shadowed-loader", f"{loader}, for OpenCL 1.2", "for OpenCL 3.0")
    finding = report.find("warning", "other-folder", "toolkit/etc/OpenCL/vendors", "system.icd")
    machine.doctor(after=finding["fix"]).find("ok", "loader", loader, "lists system")


def test_a_faulty_loader(machine):
    loader = old_loader(machine, machine.vendors, is_faulty=True)
    machine.vendor("good")
    machine.doctor().find("fault", "faulty-loader", loader, "libgood.so works", "OpenCL 1.2")


def test_no_vendor_is_a_fault_only_for_a_program(machine):
    machine.gpu(1, NVIDIA, "vfio-pci")
    machine.doctor().find("note", "no-vendor", machine.vendors)
    machine.doctor("--", "clinfo").find("fault", "no-vendor", "this machine has NVIDIA GPU")


def test_vendors_out_of_sight(machine):
    machine.vendor("system")
    machine.write("mine/lanewise.icd", OURS)
    machine.write("conda/etc/OpenCL/vendors/conda.icd", machine.vendor("c", is_registered=False))
    machine.compile("opt/rocm/lib/libamdocl64.so", "vendor.c", '-DNAME="amd"')
    machine.variables |= {
        "OCL_ICD_VENDORS": machine.root / "mine",
        "CONDA_PREFIX": machine.root / "conda",
    }
    report = machine.doctor()
    report.find("warning", "hidden-by-variable", "system.icd")
    report.find("warning", "other-folder", "conda.icd")
    report.find("warning", "no-icd-file", "libamdocl64.so")


def test_forms_of_the_variable_that_a_loader_rejects(machine):
    machine.vendor("good")
    machine.write("more/other.icd", machine.vendor("other", is_registered=False))
    listed = f"{machine.vendors}:{machine.root}/more:/nowhere"
    report = machine.doctor(OCL_ICD_VENDORS=listed)
    for words in "libgood.so works", "libother.so works", "/nowhere, which does not exist":
        report.find("fault", "variable-form", words)

    old_loader(machine, machine.vendors)
    for form in machine.vendors, machine.vendors / "good.icd":
        finding = machine.doctor(OCL_ICD_VENDORS=form).find("fault", "variable-form", "final slash")
    machine.doctor(after=finding["fix"]).find("ok", "loader", "lists good")


def test_a_variable_that_the_loader_ignores(machine):
    old_loader(machine, machine.vendors)
    machine.variables["OCL_ICD_FILENAMES"] = machine.vendor("named", is_registered=False)
    finding = machine.doctor().find("fault", "variable-ignored", "OCL_ICD_FILENAMES")
    machine.doctor(after=finding["fix"]).find("ok", "loader", "lists named")


def test_within_lanewise_run(machine):
    machine.compile("opt/rocm/lib/libamdocl64.so", "vendor.c", '-DNAME="amd"')
    machine.vendor("good")
    text = output(
        *LANEWISE, "run", *LANEWISE, "doctor", "--root", machine.root, **machine.variables
    )
    assert "lists" in text
    assert "hides" not in text
    assert "etc/OpenCL/vendors/amdocl64.icd" in text  # The fix, which must outlast this run.
