import pytest

import pgmstudio as pgm
from pgmstudio.controller.samples import GOALS, SAMPLE_TITLES


def test_every_sample_opens_from_the_welcome_page(studio):
    assert set(SAMPLE_TITLES) == {path.name for path in pgm.SAMPLES.iterdir()}
    for name, link in studio.window.welcome.samples.items():
        studio.press(link)
        studio.settle()
        assert studio.window.page.item.name == name
        assert studio.window.page.item.path is None
        if (pgm.SAMPLES / name).is_dir():
            studio.expect_choice("Discard")
        studio.keys("Ctrl+W")


@pytest.mark.parametrize("goal", GOALS, ids=lambda goal: goal.title)
def test_a_goal_works_in_one_click(studio, goal):
    studio.press(studio.window.welcome.goals[goal.title])
    studio.settle()
    (opened,) = studio.window.workspace.editables
    assert not pgm.problems(opened.model)
    assert bool(opened.model.variables) != goal.starts_empty or goal.command
    if goal.command:
        assert opened.model.origin.command == goal.command
        assert opened.model.edges
