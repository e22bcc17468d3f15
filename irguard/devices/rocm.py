"""An AMD GPU."""

from irguard.devices import ROCM
from irguard.devices.native import Native


class Rocm(Native):
    kind = ROCM
