"""AMD's intrinsics, device libraries and inline assembly."""
