"""Chooses among the engines, by the costs that their plans state."""

import logging
import math
from typing import NamedTuple

from parallel_solver.engines import ENGINES
from parallel_solver.engines.blocks import MAX_NUMBERS
from parallel_solver.engines.engine import AnyPlan, Place, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position

FALLBACK_SECONDS = 60.0  # how long search runs when nothing else can, and no timeout is set
INSTANT_SECONDS = 0.005  # a plan this quick is taken without looking further
NEGLIGIBLE_SECONDS = 0.085  # below this, search is tried only if its estimate is lower
GUESS_ERROR = 100  # how much faster than its guess an unpredictable engine may well be
UNLIKELY = 2  # a guess of this many times the time allowed will most likely end as `unknown`
HOPELESS = 10_000  # a guess of this many times the time allowed is not even tried
FIRST_TRY_SHARE = 0.6  # the share of a predictable plan's time that an unpredictable one gets first
DEVICE_GAIN = 2  # a device is taken if it is this many times as fast as all cores
TRIAL_BYTES = 1 << 23
TRIAL_SECONDS = 0.3  # about how long a search takes to fill TRIAL_BYTES

log = logging.getLogger(__name__)


class Attempt(NamedTuple):
    """A plan, and the terms on which it is tried."""

    plan: AnyPlan
    time_limit: float | None = None  # the seconds after which to give up
    notice: str | None = None  # why no engine with a predictable time was chosen
    least_seconds: float = 0  # what it will take at least, if the attempts before it have failed

    @property
    def seconds_to_answer(self) -> float:
        """How long it is expected to take if it does not give up."""
        return max(self.plan.seconds, self.least_seconds)

    @property
    def seconds(self) -> float:
        """How long it is expected to run, until it answers or gives up."""
        return min(self.seconds_to_answer, self.time_limit or math.inf)

    @property
    def seconds_at_stake(self) -> float:
        """What a better plan could save. A last resort may use all its time, and still fail."""
        return self.time_limit if self.notice and self.time_limit else self.seconds


class Cost(NamedTuple):
    """What a list of attempts is expected to cost."""

    seconds: float
    size: int
    hopeless: bool  # the outcome will most likely be `unknown`
    guessed: bool  # the seconds may be wrong by a large factor
    place: Place


def choose(
    position: Position, name: str, resources: Resources, timeout: float | None
) -> list[Attempt]:
    """The attempts to make in turn, until one answers. Raises LimitError if there is none."""
    suitable = [engine for engine in ENGINES if engine.applies(position)]
    named = [engine for engine in suitable if engine.name == name]
    reliable = guess = refusal = None  # the best predictable plan, and an unpredictable one
    for engine in named or [engine for engine in suitable if engine.automatic]:
        try:
            plan = engine.plan(position, resources)
        except LimitError as limit:
            log.debug("not using %s: %s", engine.name, limit)
            refusal = refusal or str(limit)
            continue
        log.debug("%s would take about %.2g s", engine.name, plan.seconds)
        if not engine.predictable:
            guess = min(plan, guess or plan, key=lambda plan: plan.seconds)
        elif _weight(plan, resources) < INSTANT_SECONDS:
            return [Attempt(plan)]
        elif reliable is None or _weight(plan, resources) < _weight(reliable, resources):
            reliable = plan
    if reliable and guess and (time_slice := _time_slice(guess, reliable, resources)):
        return [*_with_trial(Attempt(guess, time_slice), resources), Attempt(reliable)]
    if reliable:
        return [Attempt(reliable)]
    if not guess:
        raise LimitError(refusal)
    if named:
        return _with_trial(Attempt(guess), resources)
    return _with_trial(_as_last_resort(guess, refusal, timeout or FALLBACK_SECONDS), resources)


def cost(attempts: list[Attempt], timeout: float | None) -> Cost:
    """The estimate that a sweep is scheduled by, and that a dry run adds up."""
    # The answer most likely comes from the first attempt that is expected to meet its own limit.
    last = attempts[-1]
    likely = next((a for a in attempts if a.seconds == a.seconds_to_answer), last)
    seconds = likely.seconds_to_answer
    limit = min(last.time_limit or seconds, timeout or seconds)
    guessed = not likely.plan.engine.predictable
    hopeless = seconds > limit * (UNLIKELY if guessed else 1)
    plan = likely.plan
    return Cost(min(seconds, limit), plan.size + plan.device_size, hopeless, guessed, plan.place)


def _weight(plan: AnyPlan, resources: Resources) -> float:
    """The seconds on one core that are as good as a plan's."""
    return plan.seconds * (DEVICE_GAIN * resources.cores if plan.place is Place.DEVICE else 1)


def _time_slice(guess: AnyPlan, reliable: AnyPlan, resources: Resources) -> float | None:
    """The seconds for which a guess is tried before the reliable plan, if it is worth trying.

    With a share of the reliable plan's time, the two take at most about twice the better one's.
    """
    seconds = reliable.seconds + resources.seconds_to_touch(reliable.size)
    if guess.seconds >= seconds * (GUESS_ERROR if seconds >= NEGLIGIBLE_SECONDS else 1):
        return None
    return max(seconds * FIRST_TRY_SHARE, NEGLIGIBLE_SECONDS)


def _as_last_resort(guess: AnyPlan, refusal: str | None, seconds: float) -> Attempt:
    """Limit the search when no other engine can take over.

    Where `blocks` is out of the question, search is the usual way and needs no notice. But there
    a case can be so far out of reach that trying it would only waste the time.
    """
    if len(guess.position.numbers) <= MAX_NUMBERS:
        return Attempt(guess, seconds, notice=refusal)
    if guess.seconds > seconds * HOPELESS:
        raise LimitError(
            f"the game is too long for {guess.engine.name}, which would take far more than "
            f"{seconds:g} s; {refusal}"
        )
    return Attempt(guess, seconds)


def _with_trial(attempt: Attempt, resources: Resources) -> list[Attempt]:
    """Most searches end quickly. So try briefly, in one process and with little memory, before
    paying for workers and a large memo."""
    small = resources._replace(
        allowance=lambda wanted: resources.allowance(min(wanted, TRIAL_BYTES))
    )
    plan, time_limit, notice, _ = attempt
    trial = plan.engine.plan(plan.position, small)
    if time_limit and time_limit < 2 * TRIAL_SECONDS:
        return [Attempt(trial, time_limit, notice)]
    return [
        Attempt(trial, TRIAL_SECONDS, notice),
        Attempt(plan, time_limit, notice, least_seconds=2 * TRIAL_SECONDS),
    ]
