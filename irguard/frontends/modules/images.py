"""What irguard's stand-ins hand out in place of a code object: the IR that it would have been made from."""

import ctypes
import json
import struct
import zlib
from dataclasses import asdict, dataclass, field

_MARK = b"\x7fELF" + b"irguard 1".ljust(12, b"\0")
"""It starts as a code object does, since callers check that."""
_SIZE = struct.Struct("<Q")
ANY_ARCH = ""


@dataclass(frozen=True)
class Image:
    frontend: str
    texts: dict[str, str] = field(repr=False)
    """The module's IR by architecture, as LLVM prints it."""
    flags: tuple[str, ...]
    """For the optimiser and the back end."""
    clang: str = ""
    """The description of the one that made the IR."""

    def __bytes__(self) -> bytes:
        data = zlib.compress(json.dumps(asdict(self)).encode(), 1)
        return _MARK + _SIZE.pack(len(data)) + data

    @classmethod
    def at(cls, address: int) -> "Image | None":
        """HIP's calls give no size. None if something else is there, such as real machine code."""
        # Byte by byte, since other data may be shorter than the mark.
        if any(ctypes.string_at(address + place, 1)[0] != byte for place, byte in enumerate(_MARK)):
            return None
        (size,) = _SIZE.unpack(ctypes.string_at(address + len(_MARK), _SIZE.size))
        return cls.of(ctypes.string_at(address, len(_MARK) + _SIZE.size + size))

    @classmethod
    def of(cls, data: bytes) -> "Image | None":
        if not data.startswith(_MARK):
            return None
        fields = json.loads(zlib.decompress(data[len(_MARK) + _SIZE.size :]))
        return cls(**{**fields, "flags": tuple(fields["flags"])})
