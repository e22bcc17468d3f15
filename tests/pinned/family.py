"""Triton wrappers of many shapes, a test of them whose assertions are loose, and edits to both."""

OPS = """
import torch
import triton
import triton.language as tl

RAMP = torch.arange(100, device="cuda") * 0.5
OTHER_RAMP = torch.arange(100, device="cuda") * 0.25


@triton.autotune([triton.Config({"block": 64}), triton.Config({"block": 128})], key=["n"], restore_value=["out"])
@triton.jit
def subtract_kernel(a, b, out, n, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    row = tl.program_id(1) * n
    difference = tl.load(a + row + at, mask=at < n) - tl.load(b + at, mask=at < n)
    tl.store(out + at, difference, mask=at < n)


def subtract(a, b, out=None):
    out = torch.empty_like(a) if out is None else out
    subtract_kernel[lambda config: (triton.cdiv(a.numel(), config["block"]),)](a, b, out, a.numel())
    return out


def step(weights, gradient):
    for _ in range(1):
        subtract(weights, gradient * 1.5, weights)


def total(x):
    gains = torch.tensor([1.0] * 299 + [2.0], device="cuda")
    return (subtract(x, RAMP).repeat(3) * gains).sum().item() * 2.0


def halves(x, y):
    low, high = subtract(x, y).chunk(2)
    return low, high


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        return subtract(x, y).tanh()

    @staticmethod
    def backward(ctx, incoming):
        x, y = ctx.saved_tensors
        incoming = incoming.contiguous()
        dx, dy = subtract(incoming, y), subtract(incoming, x)
        return dx, dy


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (torch.nn.Parameter(torch.randn(100, device="cuda")) for _ in range(2))
        self.last = None

    def forward(self, x):
        out = subtract(x, self.first.detach())
        self.last = out
        return out
"""
TEST = """
import pytest
import torch

from {ops} import Layer, Product, halves, step, subtract, total


@pytest.fixture
def weights():
    return torch.zeros(100, device="cuda")


def reference(x, y):
    return x - y


def check_subtract(x, y):
    expected = reference(x, y)
    torch.testing.assert_close(subtract(x, y), expected)


def test_all(weights):
    x = torch.randn(100, device="cuda")
    y = torch.randn(100, device="cuda")
    check_subtract(y, y.clone())
    assert not weights.any()
    step(weights, x)
    assert weights.isfinite().all()
    assert total(torch.ones(100, device="cuda")) != 0
    assert halves(x, y)[0].isfinite().all()
    Layer()(x)
    Product.apply(x.requires_grad_(), y.requires_grad_()).sum().backward()
"""
COMPUTING = {
    "a launch twice": ("range(1)", "range(2)"),
    "a constant before a launch": ("* 1.5", "* 7.0"),
    "swapped operands": ("](a, b, out,", "](b, a, out,"),
    "swapped parameters": ("def halves(x, y)", "def halves(y, x)"),
    "another operation after a launch": (".tanh()", ".sigmoid()"),
    "no longer in place": ("gradient * 1.5, weights)", "gradient * 1.5)"),
    "the last of many uploaded numbers": ("+ [2.0]", "+ [3.0]"),
    "a table that is made on import": ("* 0.5", "* 0.75"),
    "another table": ("(x, RAMP)", "(x, OTHER_RAMP)"),
    "another reduction": (".sum().item()", ".max().item()"),
    "arithmetic in Python": ("item() * 2.0", "item() * 3.0"),
    "swapped views": ("return low, high", "return high, low"),
    "swapped gradients": ("return dx, dy", "return dy, dx"),
    "swapped saved tensors": ("x, y = ctx", "y, x = ctx"),
    "another parameter of a module": ("self.first.detach()", "self.second.detach()"),
    "other state in a module": ("self.last = out", "self.last = x"),
    "the kernel": ("mask=at < n) - tl", "mask=at < n) + tl"),
}
"""Each changes what some wrapper computes."""
SHIPPING = {
    "the second config": ('"block": 128', '"block": 256'),
    "what the autotuner restores": (', restore_value=["out"]', ""),
    "the code for large tensors": ("program_id(1) *", "program_id(1).to(tl.int64) *"),
}
"""Each changes what ships, and not what this test computes."""
COSMETIC = {
    "lines move": ("import triton\n", "import triton\n\n# A comment.\n\n"),
    "a kernel's layout": (
        "    tl.store(out + at, difference,",
        "\n    # Store.\n    tl.store(out + at,\n   difference,",
    ),
    "a kernel's local": ("difference", "gap"),
    "a kernel's parameter": ("block", "tile"),
    "a wrapper's parameter": ("gradient", "slope"),
    "a validation": ("def halves(x, y):\n", "def halves(x, y):\n    assert (x.abs() < 1e9).all() and y.is_cuda\n"),
    "a validation that raises": (
        "def total(x):\n",
        "def total(x):\n    if x.isnan().any():\n        raise ValueError\n",
    ),
    "a helper": ("    low, high = subtract(x, y).chunk(2)", "    low, high = (lambda z: z.chunk(2))(subtract(x, y))"),
    "a decorator": ("def step(", "@(lambda f: lambda *args: f(*args))\ndef step("),
    "how the output is allocated": ("torch.empty_like(a)", "torch.empty(a.shape, dtype=a.dtype, device=a.device)"),
    "the order of tables": ("\nRAMP = ", '\nUNUSED = torch.ones(100, device="cuda")\nRAMP = '),
}
COSMETIC_IN_THE_TEST = {
    "an assertion": ("weights.isfinite().all()", "(weights.abs().max() < 100).item()"),
    "a helper's assertion": (
        "torch.testing.assert_close(subtract(x, y), expected)",
        "assert (subtract(x, y) == 0).all()",
    ),
    "the reference": ("return x - y", "return (x.double() + -y.double()).float()"),
    "the data": ('x = torch.randn(100, device="cuda")', "x = (torch.rand(100) * 3).cuda()"),
    "the order of the set-up": ("    x = torch", '    unused = torch.ones(7, device="cuda")\n    x = torch'),
    "a fixture": ('torch.zeros(100, device="cuda")', 'torch.ones(100, device="cuda") - 1'),
}


def edited(text, edits):
    """An edit whose text an earlier one has changed is left out."""
    for old, new in edits:
        text = text.replace(old, new)
    return text
