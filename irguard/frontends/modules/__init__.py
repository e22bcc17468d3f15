"""Plain LLVM IR and HIP C++. Each becomes a module of IR text, and each kernel of that a program of its own."""
