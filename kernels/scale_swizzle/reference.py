"""The grouped swizzle in plain torch."""

import torch


def scale_swizzle_reference(scales: torch.Tensor, row_counts: torch.Tensor, out: torch.Tensor) -> None:
    counts = row_counts.tolist()
    written = 0
    for expert in torch.split(scales[: sum(counts)], counts):
        rows, columns = expert.shape
        padded = torch.nn.functional.pad(expert, (0, -columns % 4, 0, -rows % 128))
        # (row block, quarter, line, column block, byte) becomes (row block, column block, line, quarter, byte).
        tiles = padded.reshape(padded.shape[0] // 128, 4, 32, padded.shape[1] // 4, 4).permute(0, 3, 2, 1, 4)
        out[written : written + tiles.numel()] = tiles.flatten()
        written += tiles.numel()
