"""What an observer that reports findings starts from."""

from irguard.emulator.execution.batch import Batch
from irguard.emulator.observer import Observer
from irguard.sanitizers.report import Report


class Sanitizer(Observer):
    def __init__(self, batch: Batch, report: Report) -> None:
        self.batch = batch
        self.context = batch.context
        self.report = report
