"""The hashes that format 3 added. They stand beside the older ones, so that an upgrade moves none of those."""

from dataclasses import asdict, dataclass

# A change to one of these usually moves the later ones too.
_OF_CODE = {
    "other_configs": "the code of an autotune config other than the first",
    "machine_code": "the machine code, though not the IR that it is made from,",
    "large_tensors": "the code for tensors of 2 GiB or more",
}
_OF_LAUNCHES = {"config_lists": "the list of autotune configs", "tape": "what a wrapper launches, computes or returns"}
_SUBJECTS = {
    "tape": "the order of launches and the wrappers' torch operations",
    "config_lists": "the autotune configs",
    "large_tensors": "the code for tensors of 2 GiB or more",
    "machine_code": "the machine code",
}


@dataclass(frozen=True)
class FurtherHashes:
    """Each is empty if the entry has nothing of its kind."""

    tape: str = ""
    config_lists: str = ""
    other_configs: str = ""
    large_tensors: str = ""
    machine_code: str = ""

    def code_change_from(self, old: "FurtherHashes") -> str:
        return next((name for part, name in _OF_CODE.items() if getattr(old, part) != getattr(self, part)), "")

    def launch_changes_from(self, old: "FurtherHashes") -> list[str]:
        return [name for part, name in _OF_LAUNCHES.items() if getattr(old, part) != getattr(self, part)]

    @property
    def subjects(self) -> tuple[str, ...]:
        """What they pin, in words."""
        return tuple(name for part, name in _SUBJECTS.items() if asdict(self)[part])
