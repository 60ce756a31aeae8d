"""The line at the foot of the window."""

from PySide6.QtWidgets import QStatusBar

from pgmstudio.controller.document import Document
from pgmstudio.controller.jobs import JobQueue
from pgmstudio.engine.core.formatting import counted
from pgmstudio.methods.answer_formatting import exactness_text
from pgmstudio.ui.widgets import ElidedLabel, label, set_role


def _duration(seconds: float) -> str:
    """Return how long an answer took. A provisional answer has no time yet."""
    if not seconds:
        return "refining…"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{max(1, round(1000 * seconds))} ms"


class StatusBar(QStatusBar):
    """The state of inference, the running jobs, the size of the page's contents, and the zoom."""

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__(sizeGripEnabled=False)
        self._jobs = jobs
        self.inference = ElidedLabel()
        self.work = ElidedLabel("muted")
        self.contents = label(role="muted")
        self.zoom = label(role="muted")
        self.addWidget(self.inference, 3)
        self.addWidget(self.work, 2)
        self.addPermanentWidget(self.contents)
        self.addPermanentWidget(self.zoom)
        jobs.changed.connect(self._show_jobs)
        self._show_jobs()

    def show_inference(self, document: Document | None) -> None:
        """Say how a document's posteriors were found, or why there are none."""
        if document is None or not document.model.nodes:
            self._show_state("", "muted")
            return
        beliefs = document.live.current
        if beliefs is None:
            # A quick update leaves the last text in place, so that the line does not flicker.
            if document.live.stale:
                self._show_state("Updating…", "muted")
        elif beliefs.answer is None:
            self._show_state(beliefs.error, "muted" if beliefs.request.is_only_graph else "error")
        else:
            answer = beliefs.answer
            text = f"{exactness_text(answer)}, {_duration(beliefs.seconds)}"
            if answer.unanswered:
                variables = counted(len(answer.unanswered), "variable")
                other = "hidden causes" if beliefs.request.doubts.reason else "faulty tables"
                cause = "undecided arcs" if answer.undecided else other
                text += f"; no answer for {variables} because of {cause}"
            self._show_state(text, "muted" if answer.exact and not answer.unanswered else "warning")

    def _show_state(self, text: str, role: str) -> None:
        self.inference.setText(text)
        set_role(self.inference, role)

    def _show_jobs(self) -> None:
        self.work.setText("; ".join(f"{job.title}…" for job in self._jobs.active))
        self.work.setVisible(bool(self.work.text()))
