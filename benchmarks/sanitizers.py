"""What the sanitizers cost in the interpreter, how that grows with the case, and what a sampled case takes.

python -m benchmarks.sanitizers
"""

import time

import torch

from benchmarks.measure import ARCH, on_one_core, peak_mib
from irguard.devices.emulator import Emulator
from irguard.devices.null_device import record
from irguard.devices.options import DeviceOptions
from irguard.model import target_for

USUAL_SIZES = {"gdn": 4, "tall_gemm": 1024, "update_in_place": 1_000_000}
PRODUCTION = (360_448, 6144, 1280)


def _sampled() -> tuple[float, float]:
    from kernels.gemm_a16w16.host import gemm_a16w16
    from kernels.gemm_a16w16.spec import Tile

    m, n, k = PRODUCTION
    tensors: list[torch.Tensor] = []

    def launch() -> None:
        tensors.extend(torch.empty(shape, dtype=torch.bfloat16, device="cuda") for shape in ((m, k), (n, k), (m, n)))
        a, b, out = tensors
        gemm_a16w16(a, b, out, tile=Tile(128, 128, 64, 2, 2))

    tape = record(ARCH, launch)
    start = time.process_time()
    device = Emulator(target_for(ARCH), DeviceOptions(sampled=True))
    device.replay(tape)
    if findings := device.log.findings:
        raise RuntimeError(f"the sampled case is not clean: {findings}")
    return time.process_time() - start, peak_mib()


def main() -> None:
    for workload, usual in USUAL_SIZES.items():
        for size in (usual, 10 * usual):
            plain, checked = (on_one_core(workload, size, sanitize=it, native=False) for it in (False, True))
            print(
                f"{workload} {size:,}: {plain.seconds:.2f} s plain, {checked.seconds:.2f} s with all sanitizers"
                f" ({checked.seconds / plain.seconds:.1f} times), which added {checked.added_mib:.0f} MiB"
            )
    seconds, peak = _sampled()
    print(f"sampled GEMM, {' x '.join(map(str, PRODUCTION))}: {seconds:.2f} s, {peak:.0f} MiB for the whole process")


if __name__ == "__main__":
    main()
