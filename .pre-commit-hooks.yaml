# Suites import the project's own torch and dependencies, so the hook runs the irguard of the active environment.
- id: irguard-check
  name: irguard check
  description: Fail if a kernel's IR, launcher or compile options differ from the goldens.
  entry: irguard check
  language: system
  pass_filenames: false
  # Any file can feed a kernel, and deleting one can too. The result cache makes an unrelated commit cheap.
  always_run: true
