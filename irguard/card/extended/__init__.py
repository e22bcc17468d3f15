"""What tests and scripts ask of a card and of ROCm, beyond what a wrapper does. Suites get none of it unasked."""
