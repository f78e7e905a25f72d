"""Prepared schedulers, which follow the calls of `step` and not the optimizer's updates."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Number
from typing import Any

from ..lr_scheduler import LRScheduler


class SteppedSchedule(LRScheduler):
    """Takes a schedule's place in an optimizer, and reads it at a count of its own."""

    def __init__(self, schedule: LRScheduler) -> None:
        super().__init__(schedule.base_lr)
        self.schedule = schedule
        self.steps = 0

    def __call__(self, num_update: int) -> float:
        return self.schedule(self.steps + 1)  # In MXNet, the first update has the number 1.


class PreparedScheduler:
    """A schedule that is laid out for one process's batches, whatever the number of processes."""

    def __init__(self, schedule: LRScheduler, stride: Callable[[], int]) -> None:
        self.scheduler = schedule
        self._stepped = SteppedSchedule(schedule)
        self._state = ScheduleState(schedule)
        self._stride = stride

    def step(self) -> None:
        """Advances by the batches of a round, if the last `Trainer.step` changed the weights."""
        self._stepped.steps += self._stride()

    def get_last_lr(self) -> list[float]:
        """The rate of the next update, as a list of one."""
        return [self._stepped(0)]

    def state_dict(self) -> dict[str, Any]:
        """The count of steps and what running has changed in the schedule, as plain data."""
        return {"steps": self._stepped.steps, "changes": self._state.changes()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Goes on from a `state_dict`."""
        self._stepped.steps = state["steps"]
        self._state.restore(state["changes"])


class ScheduleState:
    """What running has changed in a schedule. Its settings stay those of the resumed program."""

    def __init__(self, schedule: LRScheduler | None) -> None:
        self.schedule = schedule
        self._first = _plain_attributes(schedule)

    def changes(self) -> dict[str, Any]:
        now = _plain_attributes(self.schedule)
        return {name: value for name, value in now.items() if self._first.get(name) != value}

    def restore(self, changes: dict[str, Any]) -> None:
        getattr(self.schedule, "__dict__", {}).update(self._first | changes)


def _plain_attributes(holder: object) -> dict[str, Any]:
    attributes = getattr(holder, "__dict__", {}).items()
    return {name: value for name, value in attributes if isinstance(value, Number | str | None)}
