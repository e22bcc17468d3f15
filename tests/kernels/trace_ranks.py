"""Prints the hashes of the four ranks' lowered IR: one line traced serially, then two traced in threads.

irguard is not imported and nothing in FlyDSL is replaced: the IR is read from FlyDSL's own dumps.
"""

import contextlib
import hashlib
import io
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DUMPS = Path(sys.argv[1])
os.environ.update(
    ARCH="gfx950",
    FLYDSL_GPU_ARCH="gfx950",
    COMPILE_ONLY="1",
    FLYDSL_RUNTIME_ENABLE_CACHE="0",
    FLYDSL_DUMP_IR="1",
    FLYDSL_DUMP_DIR=str(DUMPS),
)

import flydsl.expr as fx  # noqa: E402
import torch  # noqa: E402

from kernels.common.host import pointer  # noqa: E402
from kernels.rank_step import Spec, build  # noqa: E402


def lower(rank):
    dtypes = [torch.bfloat16] * 3 + [torch.float32] + [torch.int32] * 3
    tensors = [torch.zeros(1, dtype=dtype) for dtype in dtypes]
    # Without ROCm the last pass fails for want of a linker. Any earlier failure leaves `hashes` no dump to read.
    with contextlib.suppress(Exception):
        build(Spec("gfx950", rank))(*map(pointer, tensors), 0, 0, 0, fx.Stream(None))


def hashes(threads):
    build.cache_clear()
    with contextlib.redirect_stdout(io.StringIO()), ThreadPoolExecutor(threads) as pool:
        list(pool.map(lower, range(4)))
    lowered = [next(folder.glob("*_reconcile_unrealized_casts.mlir")) for folder in sorted(DUMPS.iterdir())]
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in lowered]
    shutil.rmtree(DUMPS)
    return digests


sys.setswitchinterval(1e-6)
for threads in (1, 4, 4):
    print(*hashes(threads))
