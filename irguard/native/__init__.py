"""The emulator's first tier. It lowers a kernel for the C in `irguard/vm/`, which can only prove a launch clean."""
