# The tile for each band of batch sizes; the last band has no upper end.
# A row with no `card` is a published figure of AMD's rocKE, and was not measured with this kernel.
- {max_batch: 4, warps: 4, warp_threads_k: 16, blocks_per_v_dim: 8}
- {max_batch: 32, warps: 2, warp_threads_k: 8, blocks_per_v_dim: 2}
- {max_batch: 128, warps: 1, warp_threads_k: 8, blocks_per_v_dim: 1}
- {max_batch: null, warps: 8, warp_threads_k: 16, blocks_per_v_dim: 1}
