import pytest
import torch
from swizzle import swizzle_scales


def reference(scales, row_counts):
    parts = []
    for expert in scales.split(row_counts):
        padded = torch.nn.functional.pad(expert, (0, 0, 0, -len(expert) % 128))
        tiles = padded.reshape(len(padded) // 128, 4, 32, scales.shape[1] // 4, 4)
        parts.append(tiles.permute(0, 3, 2, 1, 4).flatten())
    return torch.cat(parts)


@pytest.mark.parametrize(
    ("row_counts", "columns", "workgroups"),
    [
        pytest.param([130, 7, 256], 8, 0, id="ragged"),
        pytest.param([40, 0, 0, 129], 12, 4, id="empty-experts"),
        pytest.param([3] * 40, 4, 8, id="many-experts"),
        pytest.param([300], 520, 2, id="several-rounds"),
    ],
)
def test_swizzle(row_counts, columns, workgroups):
    torch.manual_seed(0)
    scales = torch.randint(1, 256, (sum(row_counts), columns), dtype=torch.uint8, device="cuda")
    out = swizzle_scales(scales, torch.tensor(row_counts, dtype=torch.int32, device="cuda"), workgroups)
    expected = reference(scales, row_counts)
    assert torch.equal(out[: len(expected)], expected) and not out[len(expected) :].any()
