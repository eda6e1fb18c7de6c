"""A machine in a scratch folder, in which faults can be planted."""

import json
import os
import sys
from pathlib import Path

from commands import LANEWISE, output, run

from lanewise import built

PROGRAMS = Path(__file__).parent / "programs"
OURS = built.path("liblanewise.so")
NVIDIA, AMD, INTEL = 0x10DE, 0x1002, 0x8086

# Without these two capabilities, root is refused by a file's mode as any user is. Another user id
# would not do, since it may be unable to reach the interpreter.
UNPRIVILEGED = () if os.geteuid() else ("setpriv", "--bounding-set=-dac_override,-dac_read_search")


class Machine:
    def __init__(self, root):
        self.root = root
        self.vendors = self.folder("etc/OpenCL/vendors")
        self.variables = {
            "OPENCL_VENDOR_PATH": self.vendors,
            "XDG_CACHE_HOME": self.folder("home/.cache"),
            **dict.fromkeys(["OCL_ICD_VENDORS", "CONDA_PREFIX", "DISPLAY", "LD_LIBRARY_PATH"]),
        }

    def folder(self, name):
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def write(self, name, text=""):
        file = self.folder(Path(name).parent) / Path(name).name
        file.write_text(str(text))
        return file

    def compile(self, name, source, *options, is_shared=True):
        """`source` names a file of `programs`, or is C itself."""
        target = self.folder(Path(name).parent) / Path(name).name
        file = PROGRAMS / source if source.endswith(".c") else self.write("source.c", source)
        shared = ("-shared", "-fPIC", f"-Wl,-soname,{target.name}") * is_shared
        output("gcc", "-w", file, "-o", target, *shared, "-Wl,--no-as-needed", *options)
        return target

    def compile_32_bit(self, name, *options):
        target = self.folder(Path(name).parent) / Path(name).name
        zig = sys.executable, "-m", "ziglang", "cc", "-target", "x86-linux-gnu", "-nostdlib"
        output(*zig, "-O1", self.write("source.c", "void _start(void) {}"), "-o", target, *options)
        return target

    def register(self, name, library):
        return self.write(self.vendors / f"{name}.icd", f"{library}\n")

    def vendor(self, name, *options, is_registered=True):
        library = self.compile(
            f"opt/{name}/lib/lib{name}.so", "vendor.c", f'-DNAME="{name}"', *options
        )
        if is_registered:
            self.register(name, library)
        return library

    def gpu(self, bus, vendor, driver, device=0x1234, **files):
        folder = f"sys/bus/pci/devices/0000:{bus:02x}:00.0"
        identity = {"vendor": hex(vendor), "device": hex(device), "class": "0x030000"}
        for name, text in (identity | files).items():
            self.write(f"{folder}/{name}", f"{text}\n")
        if driver:
            (self.root / folder / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
        return self.root / folder

    def doctor(self, *words, after="true", **variables):
        """Its report, as an ordinary user, `after` a line for the shell."""
        command = *LANEWISE, "doctor", "--json", "--root", self.root, *words
        shell = "sh", "-ec", f'{{ {after}\n}} >/dev/null\nexec "$@"', "sh"
        result = run(*UNPRIVILEGED, *shell, *command, **self.variables | variables)
        assert not result.stderr
        report = Report(json.loads(result.stdout)["findings"], self.root)
        assert result.returncode == bool(report.at("fault"))
        assert all(finding["fix"] for finding in report.alarms)
        return report


class Report:
    def __init__(self, findings, root):
        # The real machine may have drivers of its own, which the scratch one does not register.
        self.findings = [
            each
            for each in findings
            if each["cause"] != "no-icd-file" or str(root) in each["message"]
        ]
        self.alarms = self.at("fault") + self.at("warning")
        self.causes = sorted(finding["cause"] for finding in self.alarms)

    def at(self, level):
        return [finding for finding in self.findings if finding["level"] == level]

    def find(self, level, cause, *words):
        """The one such finding whose message has all the words."""
        found = [
            each
            for each in self.at(level)
            if each["cause"] == cause and all(str(word) in each["message"] for word in words)
        ]
        assert len(found) == 1, json.dumps(self.findings, indent=1)
        return found[0]

    @property
    def fixes(self):
        return "\n".join(finding["fix"] for finding in self.alarms)
