"""The command line on the card of clocked.py: python -m tests.timing.on_clocked_card ARCH COMMAND ..."""

import sys

from irguard import cli
from irguard.devices import Card, DeviceKind
from irguard.model import Level
from irguard.project import readiness

if __name__ == "__main__":
    kind = DeviceKind("clocked", "tests.timing.clocked:Clocked", Level.RUN, is_gpu=False, survives_faults=True)
    readiness.gpu_for = lambda *_: Card(kind, "Test card", sys.argv[1])
    readiness.lacks = lambda *_: []
    sys.exit(cli.main(sys.argv[2:]))
