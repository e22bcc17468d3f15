"""What a kernel author writes: suites, cases, tensors, tables and budgets."""
