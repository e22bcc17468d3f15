"""The instructions and intrinsics that every LLVM target has."""
