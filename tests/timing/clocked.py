"""A card made of the emulator, on which a launch takes a microsecond for each of its workgroups."""

import math

from irguard.devices.emulator import Emulator


class Clocked(Emulator):
    def time(self, tapes):
        launches = [[launch for call in tape.calls for launch in call.launches] for tape in tapes]
        return [1e-6 * sum(math.prod(launch.grid) for launch in each) for each in launches]
