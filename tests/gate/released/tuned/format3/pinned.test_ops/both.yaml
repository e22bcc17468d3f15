# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
  Triton: {release: 3.6.0, llvm: 22.0.0git}
entries:
  test_both/gfx950:
    device_ir: 90fc9ed6772bf7faa5f9c7ebe86419747e876705b85315568f5330f1644d42b5
    launcher: 5f52b90fc113974e5e8fcdff77dd7b3ec39f734259fc2b0a83a15ea4b467b191
    options: 30c379bf7f95efa7738bbb10a7bd704af42c190d6aac42d72f122d647af59a9a
    launches: {kernels: 68549b8959eaecf2, scalars: 530cbdac7aa8697f, tensors: df205274889e0880, operations: cf1cbb66a638b486}
    tape: af08a32228b9ec68
    config_lists: fbe85c9f5e5b0fd2
    other_configs: d12001b4c59976d0
    large_tensors: da98c10d7594d316
    machine_code: 8dd5dec3cf2a8d65
    kernels:
      add_kernel: {vgprs: 5, agprs: 0, sgprs: 22, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 31}
      add_kernel#2: {vgprs: 5, agprs: 0, sgprs: 22, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 31}
      double_kernel_0: {vgprs: 4, agprs: 0, sgprs: 12, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 18}
      double_kernel_0#2: {vgprs: 4, agprs: 0, sgprs: 12, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 18}
    specializations:
      add_kernel: 'x, y, out: *fp32, aligned to 16, in storage under 2 GiB; n: i32; block=64, num_warps=4, num_stages=3'
      add_kernel#2: 'x, y, out: *fp32, aligned to 16, in storage under 2 GiB; n: i32; block=128, num_warps=4, num_stages=3'
    reach: {add_kernel argument 0: 8 GiB, add_kernel argument 1: 8 GiB, add_kernel argument 2: 8 GiB, double_kernel_0 argument 0: 8 GiB, double_kernel_0 argument 2: 8 GiB}
    evidence: [own-assertions]
end: true
