"""What the kernel families share: host-side checks and launching, and a few device operations."""
