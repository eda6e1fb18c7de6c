"""The suite of `lanewise check-device`. Each check relies only on those before it."""

import os
import traceback
from multiprocessing.connection import Connection

from lanewise import runtime, settings
from lanewise.cli.checks import kernels, memory
from lanewise.cli.checks.bench import Bench, CheckError
from lanewise.compiler.program import CompileError

CHECKS = (*memory.CHECKS, *kernels.CHECKS)


def serve(name: str, pipe: Connection) -> None:
    """Send the devices' titles, or why there are none; then each check's problem, or ""."""
    os.environ[settings.DEVICES.name] = name
    os.environ[settings.SPECIALISE.name] = "never"
    survey = runtime.survey()
    titles = [device.info.name for device in survey.devices]
    pipe.send(titles or survey.left_out.get(name, "its entry point returned no device"))
    for device in survey.devices:
        bench = Bench(device)
        for check in CHECKS:
            try:
                check.run(bench)
            except (CheckError, CompileError, runtime.DeviceError) as error:
                return pipe.send(str(error).rstrip() or type(error).__name__)
            except Exception:
                return pipe.send(traceback.format_exc().rstrip())
            pipe.send("")
