"""The state of gfx1250's named barriers, after LLVM's AMDGPUExecutionSynchronization.rst."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array, waves_of
from irguard.kernel.context import Context
from irguard.kernel.operations import BarrierAction
from irguard.model import Kind

Wave = tuple[int, int]


@dataclass
class _Barrier:
    expected: int = 0
    arrived: int = 0


class NamedBarriers:
    def __init__(self, context: Context, observers: Sequence[Observer]) -> None:
        self._context = context
        self._observers = observers
        self._barriers: dict[tuple[int, int], _Barrier] = defaultdict(_Barrier)
        """By workgroup and number."""
        self._joined: dict[Wave, int] = {}
        self._completed: dict[Wave, int] = defaultdict(int)
        """How many phases of its barrier have ended since a wave joined it, or last waited."""

    def use(self, action: BarrierAction, numbers: Array, counts: Array) -> None:
        numbers, counts = (np.broadcast_to(x[:, :, 0, 0], self._context.shape[:2]) for x in (numbers, counts))
        for wave in self._active_waves():
            number, count = int(numbers[wave]), int(counts[wave])
            if action is BarrierAction.INIT:
                barrier = self._barriers[wave[0], number]
                barrier.expected, barrier.arrived = count, 0
            elif action is BarrierAction.JOIN:
                if self._joined.get(wave) != number:
                    self._joined[wave], self._completed[wave] = number, 0
            elif action is BarrierAction.SIGNAL:
                self._signal(wave, number, count)
            else:
                self._leave(wave)

    def released(self) -> Array:
        """A wave that has joined none is let through, to fail in `depart`."""
        released = np.ones((*self._context.shape[:2], 1, 1), bool)
        for wave in self._joined:
            released[wave] = bool(self._completed[wave])
        return released

    def depart(self) -> None:
        for wave in self._active_waves():
            number, phases = self._joined_by(wave, "waits at"), self._completed.pop(wave)
            if phases > 1:
                self._context.unsupported("the barrier completed twice before a wave that had joined it waited")
            for observer in self._observers:
                observer.pass_phase(number, self._only(wave), None)

    def _signal(self, wave: Wave, number: int, count: int) -> None:
        barrier = self._barriers[wave[0], number]
        barrier.expected = count or barrier.expected
        if barrier.expected <= barrier.arrived:
            self._fail(wave, f"signals a named barrier that expects {barrier.expected} waves and has {barrier.arrived}")
        barrier.arrived += 1
        for observer in self._observers:
            observer.signal(number, self._only(wave))
        self._complete_if_full(wave[0], number)

    def _leave(self, wave: Wave) -> None:
        number = self._joined_by(wave, "leaves")
        del self._joined[wave]
        self._barriers[wave[0], number].expected -= 1
        self._complete_if_full(wave[0], number)

    def _complete_if_full(self, group: int, number: int) -> None:
        barrier = self._barriers[group, number]
        if barrier.arrived and barrier.arrived >= barrier.expected:
            for index in range(self._context.shape[1]):
                if self._joined.get((group, index)) == number:
                    self._completed[group, index] += 1
            barrier.arrived = 0
            for observer in self._observers:
                observer.complete_phase(number, self._only((group, 0))[:, :1])

    def _only(self, wave: Wave) -> Array:
        mask = np.zeros((*self._context.shape[:2], 1, 1), bool)
        mask[wave] = True
        return mask

    def _joined_by(self, wave: Wave, verb: str) -> int:
        if wave not in self._joined:
            self._fail(wave, f"{verb} a named barrier, but has joined none")
        return self._joined[wave]

    def _active_waves(self) -> Iterator[Wave]:
        waves = np.broadcast_to(waves_of(self._context.active)[:, :, 0, 0], self._context.shape[:2])
        return ((group, wave) for group, wave in np.argwhere(waves).tolist())

    def _fail(self, wave: Wave, fact: str) -> NoReturn:
        self._context.fail(Kind.ERROR, f"undefined use of a named barrier\n{self._context.describe(*wave)}: {fact}")
