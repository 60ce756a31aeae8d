"""Long jobs, newest first, each with its progress and a Cancel button."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QProgressBar, QScrollArea, QWidget

from pgmstudio.controller.jobs import Job, JobQueue, JobState
from pgmstudio.engine.learning.em import Trace
from pgmstudio.methods.learning_curves import trace_block
from pgmstudio.ui.widgets import STRETCH, ElidedLabel, button, column, holder, label, row, set_role

if TYPE_CHECKING:
    from pgmstudio.ui.plots.curves import CurvePlot

_PROGRESS_STEPS = 1000


class JobRow(QWidget):
    """One job's title, status, progress bar and buttons."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        title = ElidedLabel("heading")
        title.setText(job.title)
        self.status = ElidedLabel()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(160)
        self.cancel = button("Cancel", job.cancel)
        self.stop = button("Stop", job.stop)
        self.stop.setToolTip("End the search now and keep the best graph so far")
        layout = row(title, self.status, self.bar, self.stop, self.cancel, gap=12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setMinimumHeight(self.cancel.sizeHint().height())

    def refresh(self) -> None:
        """Show the job's state, and only the controls that apply to it."""
        job = self._job
        running = job.state is JobState.RUNNING
        if running:
            self.status.setText(job.message or "Starting…")
        elif job.message:
            self.status.setText(f"{job.state.value}: {job.message}")
        else:
            self.status.setText(job.state.value)
        set_role(self.status, "error" if job.state is JobState.FAILED else "muted")
        self.bar.setVisible(running)
        # An empty range makes Qt show that it is busy, with no fraction.
        self.bar.setRange(0, 0 if job.fraction is None else _PROGRESS_STEPS)
        self.bar.setValue(round(_PROGRESS_STEPS * (job.fraction or 0)))
        self.stop.setVisible(running and job.can_stop)
        self.cancel.setVisible(job.active)


class JobsPanel(QWidget):
    """A row for each job in the queue, beside the learning curve of the latest."""

    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self.rows: dict[Job, JobRow] = {}
        #: The objective of the job that last reported one.
        self.curve: CurvePlot | None = None
        self._trace: Trace | None = None
        self._placeholder = label("Learning and other long work shows its progress here.", "muted")
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._list = column(self._placeholder, STRETCH, margin=8, gap=2)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(holder(self._list))
        self._sides = row(scroller)
        self.setLayout(self._sides)
        queue.changed.connect(self._refresh)

    def show_trace(self, trace: Trace) -> None:
        """Draw a job's learning curve, in a plot that is made on first use."""
        # pyqtgraph is slow to import, so it waits until there is a curve.
        from pgmstudio.ui.plots.curves import CurvePlot

        self._trace = trace
        if self.curve is None:
            self.curve = CurvePlot(trace_block(trace), legend=False)
            self.curve.setFixedWidth(320)
            self._sides.addWidget(self.curve)
        self.curve.block = trace_block(trace)
        self.curve.setToolTip(trace.measure)
        self.curve.draw()

    def sizeHint(self) -> QSize:
        return QSize(600, 130)

    def _refresh(self) -> None:
        jobs = [job for job in self._queue.jobs if job.queued or job.active]
        for job in self.rows.keys() - set(jobs):
            self.rows[job].hide()
            self.rows.pop(job).deleteLater()
        for job in jobs:
            if job not in self.rows:
                self.rows[job] = JobRow(job)
                self._list.insertWidget(0, self.rows[job])
            self.rows[job].refresh()
        self._placeholder.setVisible(not jobs)
        started = [job for job in jobs if job.state is not JobState.WAITING]
        latest = started[-1].partial if started else None
        # One point is not yet a curve.
        has_curve = isinstance(latest, Trace) and any(len(run) > 1 for run in latest.runs)
        if isinstance(latest, Trace) and has_curve and latest is not self._trace:
            self.show_trace(latest)
        if self.curve:
            self.curve.setVisible(has_curve)
