"""AMD's IR on an NVIDIA GPU. It shows real concurrency, graphs and sizes, and nothing of AMD's code generator."""
