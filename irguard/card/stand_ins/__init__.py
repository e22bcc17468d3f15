"""hipcc, comgr, hiprtc and the HIP runtime, for code that drives them itself. Each hands its work to irguard."""
