"""One module per instruction family. The decoder imports every module here, which registers its handlers."""
