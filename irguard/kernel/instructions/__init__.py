"""One module per instruction family. The registry imports every module here."""
