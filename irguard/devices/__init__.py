"""The emulator, rocm and cuda behind one protocol."""
