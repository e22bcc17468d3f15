"""LLVM IR decoded to a graph of named operations, which the emulator runs and the analyses read."""
