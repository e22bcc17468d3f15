"""How far a result may be from the reference."""

import torch

from irguard.authoring.case import WrittenSpec
from irguard.cases.scale import Magnitudes

# A 16-bit result may be rounded twice and an 8-bit one once. Wider ones carry the error of long sums instead.
_RELATIVE = {torch.float64: 2.0**-40, torch.float32: 2.0**-14, torch.float16: 2.0**-9, torch.bfloat16: 2.0**-6}
# Even among tiny neighbours, a result such as `1 + tanh(x)` has the float32 rounding of the tensor's ordinary values.
_ARITHMETIC = 2.0**-20


class Tolerance:
    """For one block of a tensor. `values` is what the reference made of it, where `written`."""

    def __init__(self, spec: WrittenSpec, dtype: torch.dtype, values: torch.Tensor, written: torch.Tensor) -> None:
        self.rtol = self.atol = self._least = self._tightest = 0.0
        self._relative = _RELATIVE.get(dtype, 0.0)
        self._scale: Magnitudes | None = None
        if dtype.is_floating_point:
            info = torch.finfo(dtype)
            self.rtol = self._relative or info.eps
            self.atol = self._step = info.smallest_normal * info.eps
        if spec.rtol is not None:
            self.rtol = spec.rtol
        if spec.atol is not None:
            self.atol = spec.atol
        elif self._relative and values.numel():
            self._scale = scale = Magnitudes(values, written)
            self._least = min(self._relative, _ARITHMETIC) * max(scale.whole, min(scale.with_masks, 1.0))
            self.atol += max(self._relative * scale.whole, self._least)
        self._tightest = self.atol

    def __str__(self) -> str:
        local = f", or as low as {self._tightest:.3g} among small values" if self._tightest < self.atol else ""
        return f"rtol {self.rtol:.3g}, atol {self.atol:.3g}{local}"

    def accepts_anywhere(self, got: torch.Tensor, want: torch.Tensor) -> torch.Tensor:
        """Elementwise, at the largest `atol`. A NaN or an infinity is right only where the reference has the same."""
        if not (self.rtol or self.atol or want.dtype.is_floating_point):
            return got == want
        return torch.isclose(got.double(), want.double(), rtol=self.rtol, atol=self.atol, equal_nan=True)

    def accepts(self, got: torch.Tensor, want: torch.Tensor, start: int) -> torch.Tensor:
        """Each element at its own `atol`. The tensors are a flat piece of the block, from `start`."""
        accepted = self.accepts_anywhere(got, want)
        if self._scale is not None:
            excess = (got - want).abs() - self.rtol * want.abs() - self._step
            doubtful = (accepted & (excess > self._least)).nonzero().view(-1)
            if len(doubtful):
                allowed = self._relative * self._scale.around(doubtful + start)
                is_wrong = excess[doubtful] > allowed
                accepted[doubtful[is_wrong]] = False
                if is_wrong.any():
                    self._tightest = min(self._tightest, max(float(allowed[is_wrong].min()), self._least))
        return accepted
