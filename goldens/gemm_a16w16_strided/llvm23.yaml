# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: 2be8c15c476aeda10bb65cd55424c8e725e564d3f4d6a3aa4e6fb7b76b6c6837
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7defe91253723481, tensors: 5d94c87a6b12e695, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 60, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 466}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [ebb69ea5893a41c7]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: a8b08bc8c38a5236415f1f20b7a602c163c45e51edb308b9fe7de4966d5012e5
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7defe91253723481, tensors: 5d94c87a6b12e695, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 60, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 361}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [750c8b58ba12eb51]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: c5ddcbc5a75d7b2444509d5627d1f9c4ec49b13c820ef256ad2bd1c2c3747839
    launcher: 76b67ba15b6f6c2d3af0671e8ec5d12b1b3020a6fed63870d9f214344185a9fc
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 63057bdaa112cc68, tensors: fac7dcf0357906cf, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 884}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: [83f3b9b4c5cde6bf]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: de9f1e9747ad3d6d326a5dd059e70eba78b16ce9fade8c3c1ddaea52842b006d
    launcher: e1c05f67ecdd0fd7d883f8fca37c2f5dc5fb96dc9a14da9bb05df7c43a53f4b5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: aa3d893cdcf6dbad, tensors: 03177a03b400f5d5, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: {vgprs: 182, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 608}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: [8b617bad05d3ff42]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: d94c69e5ebeffd22e53fab529d9c87d2fcba9b3cb75cb7e2fa3d25a7721b499f
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: a69c210cdea3092f, tensors: 8c73a9ecaf758e3a, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 72, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 413}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [f351d32e26ea31db]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 5a2c70d7be3858263220675c1740a731f9ce08430f8bc0553ecb2f27ce7e99b9
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: a69c210cdea3092f, tensors: 8c73a9ecaf758e3a, operations: cf1cbb66a638b486}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 80, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 402}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [ffa9e4296a68f7d3]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 096523bd864c6b57bc9ef2cfccab144801f416379fb1de35c85636be7506e0aa
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: b81c449cf252d1f9, tensors: 11370e4ec041a39f, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 48, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 367}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [a0e19f00b33b253b]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: 390ed3f778f7f52a80cfa1e3e88fa2c980530168675c55f6ddaa3e6b073c07a7
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: b81c449cf252d1f9, tensors: 11370e4ec041a39f, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 54, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 345}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [580b729d3dc84e9f]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: e45b2850233f1e530cc5fb2779e176e677816fc5024e84999d303413c411d787
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7ba1df9131395167, tensors: c9186b7d0f918ca0, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 62, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 342}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [171044a1c97db92e]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: d312b1f165751f812c42ec2f2da559a5ddf8b4ca55c4ab826ecdbbf71e47455d
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: 7ba1df9131395167, tensors: c9186b7d0f918ca0, operations: cf1cbb66a638b486}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 66, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 32768, occupancy: 5, instructions: 313}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [d894c87ff0f44925]
    evidence: [emulator, cuda]
end: true
