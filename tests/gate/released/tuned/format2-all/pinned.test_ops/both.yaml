# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 2
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
  Triton: {release: 3.6.0, llvm: 22.0.0git}
entries:
  test_both/gfx950:
    device_ir: 452d368d54c181264f063d3b4701f533d35e6c04109de533dbc19a53bdc6e9c5
    launcher: 1c8a461f93a8f7b4c96b94bfe581faa6b40ab35fd326ee12b0ce98b8d1b9c558
    options: 0f7daeb75c63742fc9e05b203d3d5e20ee7a3e39ce08a9f9109d6db78b67fb6d
    launches: {kernels: 4af353b635fac0c2, scalars: 31ea742ffb480001, tensors: 5accbfe3ebf37e09, operations: cf1cbb66a638b486}
    kernels:
      add_kernel: {vgprs: 5, agprs: 0, sgprs: 22, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 31}
      add_kernel#2: {vgprs: 5, agprs: 0, sgprs: 22, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 31}
      double_kernel_0: {vgprs: 4, agprs: 0, sgprs: 12, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 18}
    specializations:
      add_kernel: 'x, y, out: *fp32, aligned to 16, in storage under 2 GiB; n: i32; block=64, num_warps=4, num_stages=3'
      add_kernel#2: 'x, y, out: *fp32, aligned to 16, in storage under 2 GiB; n: i32; block=128, num_warps=4, num_stages=3'
    reach: {add_kernel argument 0: 8 GiB, add_kernel argument 1: 8 GiB, add_kernel argument 2: 8 GiB, double_kernel_0 argument 0: 8 GiB, double_kernel_0 argument 2: 8 GiB}
    evidence: [own-assertions]
end: true
