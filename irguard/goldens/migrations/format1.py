"""Format 1 knew only FlyDSL. It had no hashes of launches, only one digest of the cases of an entry with evidence."""

from typing import Any

from irguard.goldens.plain_yaml import Malformed, as_hash, values_of
from irguard.model.launch_hashes import OldDigest


class CasesDigest(OldDigest):
    key = "cases"
    hasher = "irguard.goldens.migrations.format1_digest:CasesHasher"
    change = "a case or a launch (a golden of format 1 cannot say which)"


def upgrade(document: dict[str, Any]) -> None:
    """After a partial bless, a later format's file still has entries with no `launches`, and with their `cases`."""
    for name, entry in document["entries"].items():
        if document["format"] == "1" and "evidence" in entry:
            evidence = values_of(entry["evidence"], f"`evidence` of entry {name}", "cases", "passed")
            entry["cases"], entry["evidence"] = evidence
        if "launches" not in entry:
            digest, entry["format"] = entry.pop("cases", ""), "1"
            if entry.get("evidence") and not digest:
                raise Malformed(f"entry {name} has evidence, but no `launches` that it is evidence of")
            entry["launches"] = CasesDigest(as_hash(digest, f"`cases` of entry {name}") if digest else "")
    if document["format"] == "1":
        release, llvm = values_of(document["toolchain"], "`toolchain`", "flydsl", "llvm")
        document.update(format="2", toolchain={"FlyDSL": {"release": release, "llvm": llvm}})
