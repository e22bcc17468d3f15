"""Reads a command line of hipcc, and says which of its flags bear on the code after the front end."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

Flag = tuple[str, ...]
"""A flag with its value, if that is a word of its own. An input file is one too."""

_TAKES_A_VALUE = re.compile(
    r"-([oxIDULlzuTB]|M[FTQJ]|X\w+(-linker)?|mllvm|i(nclude|macros|system|dirafter|quote|sysroot)|include-pch|target)"
    r"|--(sysroot|param)"
)
_CHANGES_CODE = re.compile(r"-O\w*|-[fm].*")
_CHANGES_NO_CODE = re.compile(
    r"-f(no-)?(PI[CE]|pi[ce]|.*prefix-map=.*|debug.*|.*diagnostic.*|.*color.*|error-limit.*|message-length.*|caret.*"
    r"|visibility.*|.*-depth=.*|.*-steps=.*|.*backtrace-limit=.*|time-\w+.*|openmp.*|gpu-rdc|lto.*|offload-lto.*"
    r"|exceptions|rtti|.*-sections|stack-protector.*|omit-frame-pointer|semantic-interposition|syntax-only|use-ld=.*)"
    r"|-m(arch=.*|tune=.*|cmodel=.*|64|(no-)?(avx|sse|f16c|fma|bmi).*)"
)


def grouped(words: Iterable[str]) -> list[Flag]:
    """A response file is replaced by its words."""
    rest = _expanded(words)
    return [(word, next(rest, "")) if _TAKES_A_VALUE.fullmatch(word) else (word,) for word in rest]


def words_of(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag]


def for_optimiser(flags: Sequence[Flag]) -> tuple[str, ...]:
    """These are hashed. What the others do, as `-D` and `-I`, shows in the IR. hipcc's own default is -O3."""
    own = _unwrapped(_unwrapped(flags, "-Xarch_device", "-.*"), "-Xclang", "-mllvm")
    own = [("-mllvm", flag[0].partition("=")[2]) if flag[0].startswith("-mllvm=") else flag for flag in own]
    kept = [flag for flag in own if _CHANGES_CODE.fullmatch(flag[0]) and not _CHANGES_NO_CODE.fullmatch(flag[0])]
    levels = [flag[0] for flag in kept if flag[0].startswith("-O")]
    return (levels[-1] if levels else "-O3", *words_of(flag for flag in kept if flag[0] not in levels))


def level(hashed: Sequence[str]) -> str:
    """The last `-O`, which is the one that holds."""
    return [flag[0] for flag in grouped(hashed) if flag[0].startswith("-O")][-1]


def after(hashed: Sequence[str], flags: Sequence[Flag]) -> tuple[str, ...]:
    """What is hashed once a later step has had these flags. The earlier steps' flags have had their effect too."""
    known = grouped(hashed)
    later, *more = grouped(for_optimiser([(level(hashed),), *flags]))
    levels = [] if later == (level(hashed),) else [later]
    return (*hashed, *words_of([*(flag for flag in more if flag not in known), *levels]))


def architectures(flags: Sequence[Flag]) -> list[str]:
    """Those that the flags ask for, without features such as `:xnack-`."""
    return [name.partition(":")[0] for flag in flags for name in _listed_architectures(flag)]


def for_clang(flags: Iterable[Flag]) -> list[str]:
    """Without those that irguard gives itself, or that are hipcc's own."""
    own = (
        r"--(rocm|hip|rocm-device-lib|hip-device-lib)-path=.*|--genco|--hip-link|-f(no-)?gpu-rdc|-cuid=.*|-fuse-cuid=.*"
    )
    kept = [flag for flag in flags if not _listed_architectures(flag) and not re.fullmatch(own, flag[0])]
    # The emulated card's ROCm is in a new folder each time, and links to what stays.
    return [re.sub(r"/.*/irguard-rocm-.*", lambda path: str(Path(path[0]).resolve()), word) for word in words_of(kept)]


def _unwrapped(flags: Iterable[Flag], wrapper: str, wanted: str) -> list[Flag]:
    """Each word is wrapped by itself, so a flag and its value are put together again."""
    found: list[Flag] = []
    for flag in flags:
        if flag[0] == wrapper and found and len(found[-1]) == 1 and _TAKES_A_VALUE.fullmatch(found[-1][0]):
            found[-1] += flag[1:]
        else:
            found.append(flag[1:] if flag[0] == wrapper and re.fullmatch(wanted, flag[1]) else flag)
    return found


def _listed_architectures(flag: Flag) -> list[str]:
    match = re.fullmatch(r"--?(?:offload-arch|amdgpu-target|cuda-gpu-arch|gpu-architecture)=(.+)", flag[0])
    return re.split("[,;]", match[1]) if match else []


def _expanded(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        is_file = word.startswith("@") and Path(word[1:]).is_file()
        yield from shlex.split(Path(word[1:]).read_text()) if is_file else [word]
