"""Runs a few lines of IR in every thread of one workgroup."""

import numpy as np

from irguard.model import target_for
from tests.emulator.harness import run

rng = np.random.default_rng(0)
THREADS = 128
LANE = np.arange(THREADS) % 64


def words(count=1):
    return rng.integers(0, 2**32, (THREADS, count), dtype=np.uint32).squeeze()


def wave_size(arch):
    return target_for(arch).wave_size


def kernel(body, result, operands, prologue=""):
    """Operands are `%a`, `%b` and so on, and the body defines `%r`. Only threads whose `%on` is set run it."""
    names = "abcdefgh"[: len(operands)]
    loads = "\n".join(
        f"%{name}.at = getelementptr [{array[0].nbytes} x i8], ptr addrspace(1) %{name}.all, i32 %thread\n"
        f"%{name} = load {type}, ptr addrspace(1) %{name}.at, align 1"
        for name, (type, array) in zip(names, operands, strict=True)
    )
    parameters = "".join(f", ptr addrspace(1) %{name}.all" for name in names)
    stripped = filter(None, map(str.strip, f"{loads}\n{body}".splitlines()))
    lines = "\n".join(line if line.endswith(":") else f"  {line}" for line in stripped)
    return f"""{prologue}
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %size, ptr addrspace(1) %mask{parameters}) {{
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %mask.at = getelementptr i8, ptr addrspace(1) %mask, i32 %thread
  %mask.byte = load i8, ptr addrspace(1) %mask.at, align 1
  %on = icmp ne i8 %mask.byte, 0
  br i1 %on, label %body, label %end
body:
{lines}
  %place = mul i32 %thread, %size
  %out.at = getelementptr i8, ptr addrspace(1) %out, i32 %place
  store {result} %r, ptr addrspace(1) %out.at, align 1
  br label %end
end:
  ret void
}}
"""


def execute(body, result, *operands, dtype=np.uint32, count=1, arch="gfx950", active=None, prologue="", sanitize=True):
    """Each thread's `%r`, and the sanitizers' findings. An operand is an LLVM type and an array with a row a thread."""
    out = np.zeros((THREADS, count), dtype)
    mask = np.ones(THREADS, np.uint8) if active is None else active.astype(np.uint8)
    arrays = [np.ascontiguousarray(array).reshape(THREADS, -1).view(np.uint8).copy() for _, array in operands]
    text = kernel(body, result, [(type, array) for (type, _), array in zip(operands, arrays, strict=True)], prologue)
    raw = out.view(np.uint8)
    findings = run(text, raw, raw.shape[1], mask, *arrays, arch=arch, block=THREADS, sanitize=sanitize)
    return out.squeeze(), [finding.kind.value for finding in findings]


def evaluate(*args, **options):
    out, findings = execute(*args, **options)
    assert findings == []
    return out


def call(name, result, *operands, **options):
    """One intrinsic. An operand that is a string, such as `i32 3`, is written as it is."""
    loaded = [operand for operand in operands if not isinstance(operand, str)]
    names = iter("abcdefgh")
    arguments = ", ".join(o if isinstance(o, str) else f"{o[0]} %{next(names)}" for o in operands)
    callee = name if name.startswith("__") else f"llvm.amdgcn.{name}"
    return evaluate(f"%r = call {result} @{callee}({arguments})", result, *loaded, **options)


def from_lanes(x, source, size=64):
    """`x` as each lane finds it in the lane of its own wave that `source` names."""
    return x[np.arange(THREADS) // size * size + np.resize(source, THREADS)]


def lds(size):
    return f"@lds = addrspace(3) global [{size} x i8] undef, align 16"


def unwritten(name, type):
    """IR that loads `%name` from LDS that nothing wrote; the kernel needs `lds()` as its prologue."""
    return f"%{name} = load {type}, ptr addrspace(3) @lds, align 4"
