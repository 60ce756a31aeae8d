"""A random user at work in the window, across all kinds of model."""

from PySide6.QtWidgets import QWidget

import pgmstudio as pgm
from pgmstudio.engine.learning.em import Trace
from tests.support.endurance import RandomUser


def test_a_random_user_breaks_nothing(studio):
    # The plots of the timeline and of the jobs are made once, and then stay.
    studio.docks.jobs.show_trace(Trace("Score", ((0.0, 1.0),)))
    studio.open(pgm.SAMPLES / "machine.json")
    studio.wait_for_answer(studio.docks.timeline.live)
    studio.stop_replying()
    user = RandomUser(studio.window, seed=0)
    widgets_left = []
    for _ in range(2):
        for _ in range(200):
            user.step()
        # The list of past jobs fills up to a fixed length.
        widgets_left.append(user.close_all() - len(studio.docks.jobs.findChildren(QWidget)))
    user.stop()
    assert not user.faults
    assert user.counts["compared"] and user.counts["ask_about_causes"]
    assert user.counts["work_on_selection"] and len(user.kinds) >= 6
    # A few plots are made on first use. Leaking the pages would leave thousands of widgets.
    assert widgets_left[1] <= widgets_left[0] + 150
