"""What cannot be decoded one instruction at a time. `Kernel` runs each pass once, over the whole graph."""
