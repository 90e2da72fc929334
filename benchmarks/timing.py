"""What the benchmarks share: timers, and the table that they print."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

LADDER = [sys.executable, "-m", "ladder_likelihoods.cli"]


def per_call(functions, points, seconds=3.0):
    """The median time of each function on these points. They take turns, so that all meet the same load."""
    times = {name: [] for name in functions}
    for function in functions.values():
        function(points[-1])
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or not all(times.values()):
        for name, function in functions.items():
            start = time.perf_counter()
            for point in points:
                function(point)
            times[name].append((time.perf_counter() - start) / len(points))
    return {name: float(np.median(values)) for name, values in times.items()}


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def command(*arguments, folder=None):
    """The wall time in seconds and the peak memory in MB of a command, run in an empty folder."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), cwd=folder or empty, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{arguments} failed:\n{log.read().decode()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def show(name, seconds, note=""):
    value, unit = (
        (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "us")
    )
    print(f"{name:68}{value:9.3g} {unit:3}{note}", flush=True)


def compare(title, times, reference):
    print(f"\n{title}")
    for name, seconds in times.items():
        show(f"  {name}", seconds, f"{seconds / times[reference]:9.3g} x")
