import io
import sys
from threading import Event

import pytest

from evenhand import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.shows_the_step = Event()

    def isatty(self):
        return True

    def write(self, text):
        if "Whole" in text and "Part" in text:
            self.shows_the_step.set()
        return super().write(text)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_bars_appear_during_one_long_step_and_again_after_an_interruption(monkeypatch):
    def interrupted(terminal):
        with progress.working("Whole"):
            steps = progress.track([1], "Part")
            next(steps)
            assert terminal.shows_the_step.wait(60)
            raise KeyboardInterrupt(steps)

    kept = []
    for terminal in Terminal(), Terminal():
        monkeypatch.setattr(sys, "stderr", terminal)
        with pytest.raises(KeyboardInterrupt) as caught:
            interrupted(terminal)
        kept.append(caught)
        assert sys.stderr is terminal


def test_nothing_is_drawn_in_a_pipe(capsys):
    with progress.working("Whole"):
        assert list(progress.track([1, 2], "Part")) == [1, 2]
    assert capsys.readouterr() == ("", "")
