"""Matrix instructions, each run as one batched matmul over all waves."""
