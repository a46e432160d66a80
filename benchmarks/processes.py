"""The time and memory of a whole process."""

import subprocess
import sys
from typing import NamedTuple

# A child inherits the peak memory of the process that forks it, so a small one stands between.
MEASURE = """import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print(os.waitstatus_to_exitcode(status), seconds, cpu_seconds, usage.ru_maxrss / 1024)"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measured(*arguments: object, status: int = 0, saying: str = "") -> Usage:
    """Runs Python with some arguments, which has to end with a status and have printed something."""
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    actual, *usage = done.stdout.splitlines()[-1].split()
    if int(actual) != status or saying not in done.stdout or "Traceback" in done.stderr:
        raise SystemExit(f"{arguments} ended with status {actual}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Usage(*map(float, usage))
