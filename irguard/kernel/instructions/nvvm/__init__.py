"""NVIDIA's instructions, after the PTX ISA. Each is written once, as a PTX statement, which an intrinsic may stand for.

tests/nvidia/ holds them to the results of a real card.
"""
