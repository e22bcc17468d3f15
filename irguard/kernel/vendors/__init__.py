"""What differs between the makers of GPUs. The emulator and the sanitizers ask a `Vendor`, and never which it is."""

from irguard.kernel.vendors.amd import AMD
from irguard.kernel.vendors.nvidia import NVIDIA
from irguard.kernel.vendors.protocol import Vendor
from irguard.model import Target


def vendor_of(target: Target) -> Vendor:
    return NVIDIA if target.is_nvidia else AMD
