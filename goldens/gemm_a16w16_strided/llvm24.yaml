# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: fdd0f7bfeb62a2b5d277881e2a718c4a4b79744e17e0ec4e69514aa061f02945
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7defe91253723481, tensors: 5d94c87a6b12e695, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 66, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 539}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [9b07c9f647cf0967]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: 9af159fd73424087fa0bd82beeac2af106adb6b24326030044bead8c5dda4ce6
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7defe91253723481, tensors: 5d94c87a6b12e695, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 74, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 426}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [c263f989a1afc2f0]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: 9df45dc1d94175c2aeeaf58ccd42d7d9988bfae09935b483eb999572ad00054e
    launcher: 76b67ba15b6f6c2d3af0671e8ec5d12b1b3020a6fed63870d9f214344185a9fc
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 63057bdaa112cc68, tensors: fac7dcf0357906cf, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 883}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: [50b25ff5176cf590]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: 3cfd09b44c8d68329f74eca7af1b92d65c14d67b8499a7b6bcc80898b20a0630
    launcher: e1c05f67ecdd0fd7d883f8fca37c2f5dc5fb96dc9a14da9bb05df7c43a53f4b5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: aa3d893cdcf6dbad, tensors: 03177a03b400f5d5, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: {vgprs: 182, agprs: 0, sgprs: 32, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 559}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: [3a514aa065dc7e0e]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: 3839f30ab841b702e3c23f1f4e302f6c9c1e7e489e2079be00ac35ea7937a229
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: a69c210cdea3092f, tensors: 8c73a9ecaf758e3a, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 82, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 494}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [eb4ee04757052935]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 0a11d72c13724bda801bf94da1a54b5bf3d86f31dc284b13707d64af8a81b4ad
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: a69c210cdea3092f, tensors: 8c73a9ecaf758e3a, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 94, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 474}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [950bb18e85e32204]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 934b8e968d53c66b6f07f5eb06e26e7145f8c8aa75ddd327f1ce1a4001f00f9b
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: b81c449cf252d1f9, tensors: 11370e4ec041a39f, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 52, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 443}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [af93c871e151baf0]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: 1c64c82a4fac05a98daab21b28f9d75d0e206d3bf3a1fcb8a22d98ce49cacba1
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: b81c449cf252d1f9, tensors: 11370e4ec041a39f, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 62, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 409}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [01a741282ed5d90c]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: f784a5ab29af2437c2882e4f72f3ab4b9076141bebefd951d0ad504d8175ca4b
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7ba1df9131395167, tensors: c9186b7d0f918ca0, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 90, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 469}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [75da57f1d53b4a48]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: 2096259abd5dd40a113e2e18b2a7a35e8a3f491c1cf27a6b39a837d30a4a47cd
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7ba1df9131395167, tensors: c9186b7d0f918ca0, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 70, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 4, instructions: 424}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [feb118c420e80e37]
    evidence: [emulator, cuda]
end: true
