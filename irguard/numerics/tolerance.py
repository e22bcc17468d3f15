"""How far a result may be from the reference."""

from dataclasses import dataclass

import torch

from irguard.authoring.case import WrittenSpec

# A 16-bit result may be rounded twice and an 8-bit one once. Wider ones carry the error of long sums instead.
_RELATIVE = {torch.float64: 2.0**-40, torch.float32: 2.0**-14, torch.float16: 2.0**-9, torch.bfloat16: 2.0**-6}


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float

    @classmethod
    def of(cls, spec: WrittenSpec, dtype: torch.dtype, scale: float) -> "Tolerance":
        """`scale` is the root mean square of what the reference wrote: near zero, error is relative to that."""
        rtol = atol = 0.0
        if dtype.is_floating_point:
            info = torch.finfo(dtype)
            rtol = _RELATIVE.get(dtype, info.eps)
            atol = _RELATIVE.get(dtype, 0.0) * scale + info.smallest_normal * info.eps
        return cls(rtol if spec.rtol is None else spec.rtol, atol if spec.atol is None else spec.atol)

    def __str__(self) -> str:
        return f"rtol {self.rtol:.3g}, atol {self.atol:.3g}"

    def accepts(self, got: torch.Tensor, want: torch.Tensor) -> torch.Tensor:
        """Elementwise. A NaN or an infinity is right only where the reference has the same."""
        if not (self.rtol or self.atol or want.dtype.is_floating_point):
            return got == want
        return torch.isclose(got.double(), want.double(), rtol=self.rtol, atol=self.atol, equal_nan=True)
