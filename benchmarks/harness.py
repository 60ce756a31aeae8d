"""What the benchmarks share: the corpus, timing, child processes and the report."""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

_SCRATCH = tempfile.TemporaryDirectory(prefix="pgmstudio-bench-")
SCRATCH = Path(_SCRATCH.name)


def corpus():
    if not os.environ.get("PGMSTUDIO_CORPUS"):
        sys.exit("Set PGMSTUDIO_CORPUS to the folder that holds networks/ and data/.")
    return Path(os.environ["PGMSTUDIO_CORPUS"])


@cache
def network_file(name):
    """Unpacked, because pyAgrum does not read gzip."""
    path = SCRATCH / f"{name}.bif"
    path.write_bytes(gzip.decompress((corpus() / "networks" / f"{name}.bif.gz").read_bytes()))
    return path


@cache
def queries(name):
    expected = json.loads((corpus() / "networks" / "expected.json").read_text())
    return expected["networks"][name]["queries"]


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def timed(function):
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def median_seconds(function, repeats=5):
    return statistics.median(seconds(function) for _ in range(repeats))


def in_child(module, function, *arguments, limit=600, **environment):
    """Run ``benchmarks.module.function`` in a new process.

    Returns its result and its peak resident memory in GB, or (None, None) if it did not finish.
    """
    # getrusage would report this process's peak, which a child inherits.
    script = (
        f"import json; from benchmarks.{module} import {function};"
        f"result = {function}(*{arguments!r});"
        "peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0];"
        "print(json.dumps([result, int(peak) * 1024 / 1e9]))"
    )
    try:
        ended = subprocess.run(
            [sys.executable, "-c", script],
            capture_output=True,
            text=True,
            timeout=limit,
            env=os.environ | environment,
        )
    except subprocess.TimeoutExpired:
        return None, None
    if ended.returncode:
        print(ended.stderr[-400:], file=sys.stderr)
        return None, None
    return json.loads(ended.stdout.splitlines()[-1])


def table(title, header, rows):
    """Print Markdown, a row as soon as it is measured. Returns the rows."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    kept = []
    for row in rows:
        kept.append(row)
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    return kept


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "did not finish" if value is None else f"{value:,}" if isinstance(value, int) else value
