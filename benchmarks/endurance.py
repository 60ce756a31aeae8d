"""Ten minutes of random work in the real window. Set DURATION or SEED for another run."""

import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.harness import print_table

#: How many times the run stops to print a row.
STAGES = 5


def resident_megabytes():
    """Return this process's resident memory, on Linux."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def work():
    """Count the faults, widgets and memory that build up as a random user works the window."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["PGMSTUDIO_HOME"] = tempfile.mkdtemp()
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from pgmstudio.ui.application import prepare
    from tests.support.endurance import RandomUser

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    window = prepare(QApplication.instance() or QApplication([]))
    window.show()
    user = RandomUser(window, int(os.environ.get("SEED", 0)))
    duration = int(os.environ.get("DURATION", 600))

    def record_fault(*error):
        user.faults.append("".join(traceback.format_exception(*error)))

    sys.excepthook = record_fault

    def row(stage):
        end = time.monotonic() + duration / STAGES
        while time.monotonic() < end:
            user.step()
        widgets = user.close_all()
        compared = user.counts["compared"]
        steps = user.counts.total() - compared
        return (
            duration * stage // STAGES,
            steps,
            compared,
            len(user.kinds),
            len(user.faults),
            widgets,
            resident_megabytes(),
        )

    header = ["Seconds", "Steps", "Answers checked", "Kinds of model", "Faults", "Widgets", "MB"]
    rows = map(row, range(1, STAGES + 1))
    try:
        print_table("Random work, with all tabs closed for each count", header, rows)
    finally:
        # Or a fault that ends the run would never be shown.
        sys.excepthook = sys.__excepthook__
    print(*dict.fromkeys(user.faults), sep="\n", file=sys.stderr)
    window.workspace.shut_down()
    QApplication.clipboard().clear()


PARTS = (work,)
