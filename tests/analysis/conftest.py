import time

import pytest

from parallel_solver.solver import Pipeline


@pytest.fixture
def solves_take(monkeypatch):
    """Puts the clock forward after each solve. Gives a list of the seconds that each one had."""

    def take(seconds):
        allowed, clock, solve = [], time.monotonic, Pipeline.solve

        def slow_solve(pipeline, question, call):
            left = call.seconds_left
            answer = solve(pipeline, question, call)
            allowed.append(left)
            return answer

        monkeypatch.setattr(Pipeline, "solve", slow_solve)
        monkeypatch.setattr(time, "monotonic", lambda: clock() + seconds * len(allowed))
        return allowed

    return take
