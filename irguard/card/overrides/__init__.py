"""Python kernels that a project registers with `torch.library` in place of torch's own for the GPU.

The card's tensors are the CPU's, so torch's dispatcher never chooses one. `registry` notes them, `kernels` finds the
one that a call would meet on a card, and `hooks` changes the parts of torch that register kernels or get round them.
"""
