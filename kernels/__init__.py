"""FlyDSL and Triton kernels, each family with the suite that pins it."""
