"""Makes a process cheaper to fork."""

import ctypes
from pathlib import Path

_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20


def gather_pages() -> None:
    """Moves the heap into huge pages, so that a fork copies, and an exit frees, 1/512 as many page table entries.

    It takes about what forty forks save. Linux before 6.1 refuses, which does no harm.
    """
    advise = ctypes.CDLL(None).madvise
    advise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    for mapping in Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, _, _, _, *name = mapping.split()
        if permissions == "rw-p" and name in ([], ["[heap]"]):
            start, end = (int(address, 16) for address in addresses.split("-"))
            for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                advise(page, _HUGE_PAGE, _MADV_COLLAPSE)
