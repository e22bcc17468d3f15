"""A record for each of some tensors, made when it is first needed, since they can be all the tensors that exist."""

import copy
from collections.abc import Callable
from typing import Generic, TypeVar

from irguard.emulator.memory.pointees import MappingSet
from irguard.emulator.memory.storage import Lds, Storage

Record = TypeVar("Record")


class PerStorage(Generic[Record]):
    def __init__(self, tensors: MappingSet, make: Callable[[Storage], Record]) -> None:
        self.tensors = tensors
        self._make = make
        self._records: dict[Storage, Record] = {}
        self._in_lds: dict[Storage, Record] = {}

    def with_lds(self, lds: Lds) -> "PerStorage[Record]":
        """For one batch. It shares the records of the tensors."""
        extended = copy.copy(self)
        extended._in_lds = {lds: self._make(lds)}
        return extended

    def __contains__(self, storage: Storage) -> bool:
        return storage in self._in_lds or storage in self.tensors

    def __getitem__(self, storage: Storage) -> Record:
        if storage in self._in_lds:
            return self._in_lds[storage]
        if storage not in self._records:
            self._records[storage] = self._make(storage)
        return self._records[storage]

    def get(self, storage: Storage) -> Record | None:
        return self[storage] if storage in self else None  # noqa: SIM401
