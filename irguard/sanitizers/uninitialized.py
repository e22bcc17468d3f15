"""`uninitialized`: never-written LDS or global memory that reaches a stored result, an address or a branch."""

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Mapping, Storage
from irguard.emulator.memory.written import WrittenBytes, WrittenRegion
from irguard.kernel.arrays import Array, at
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.report import Description, Report
from irguard.sanitizers.taint import Origin, Taint


class Uninitialized(Taint[Origin]):
    def __init__(self, batch: Batch, report: Report, written: WrittenBytes) -> None:
        super().__init__(batch, report)
        self._written = written
        self.lds = Storage(np.full(len(batch.lds.bytes), 0xFF, np.uint8))

    def ignores(self, load: Access) -> bool:
        return self._incomplete(load) is None

    def request(self, request: Request) -> None:
        super().request(request)
        for access in request.accesses:
            if access.writes and (written := self._incomplete(access)):
                written.record(access)

    def tainted_in_memory(self, access: Access) -> Array | None:
        written = self._incomplete(access)
        return written.missing(access) if written else None

    def origins_in_memory(self, access: Access, lanes: Array) -> list[Origin]:
        if access.operation in self.origins:
            return []
        if self.was_all_stored(access, lanes):
            return super().origins_in_memory(access, lanes)
        offset = int(at(access.offset, self.context.first(lanes)))
        subject, byte = names.locate(self.batch, access, offset)
        return [Origin(access.operation, subject, f"byte {byte}")]

    def reached(self, origins: list[Origin], use: str, lanes: Array) -> None:
        if self.context.launch.only_copies and use == "a stored result":
            return
        origin = origins[0]

        def describe() -> Description:
            where = self.context.describe(*self.context.first(lanes))
            site = origin.operation.site
            source = f"the {origin.subject} at {site.location}, first at {origin.detail}"
            return f"never-written memory reaches {use}\n{where}: it came from {source}", site

        self.report.add(Kind.UNINITIALIZED, self.context.operation.site, self.context.count(lanes), describe)

    def _incomplete(self, access: Access) -> WrittenRegion | None:
        if not isinstance(access.storage, Mapping):
            return None
        written = self._written.of(access.storage)
        return None if written.is_complete else written
