# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.4.2, llvm: 24.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: ae4e1d4446bbf8ee5cc6ede829a6676f78a9176680f9348261ffe961a29f1050
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 70f73f76eaceb605, tensors: ba1642f92f2bbd77, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 66, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 538}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [22765c036452fc1b]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: 7a2decaad9e48b1afb7a6ddf99e7eb9fdd4cd29a1fe9c53925de941cfb0cbd34
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 70f73f76eaceb605, tensors: ba1642f92f2bbd77, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 74, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 425}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [ea008642c3ad0fb2]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: 38b5832b99f6f92b4acb10221e198e5fbfe5408c9fb4c66288a652f8a470a76f
    launcher: 8eba04ddb197002fef2b1c3c15abb9f9dcbd3ef19ae46f6a85e8c5a27f98874b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: c75b54a153891eca, scalars: 36894bd6f63b6652, tensors: 2fe0f49ce9d73177, operations: 453a39b98df63598}
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 883}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: [52e89022092fd7dc]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: b2755e411af70fae639ec6abc630d1bbaff4652b681ebd996d8d1f3de68c4a02
    launcher: 46511264bffd18a6ec360a2b54b3a9c17792308b826b64637850db45f5b7f191
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: c75b54a153891eca, scalars: 37f2b5276a6a4369, tensors: 856ed575386b1fa5, operations: 453a39b98df63598}
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: {vgprs: 182, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 559}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: [9dfa252776cc9fe7]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: 4993880850af3c2ef18c4ff96f8c79feecd0199a87863ec0edc8e3d63907b81e
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: b57cb5cfebdaa187, tensors: ba9124d8cd0b979c, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 82, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 493}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [f14f68ec9cc96dca]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 33da4c79dabed58ff53f556dc25cd47d5343eabfc44c87271a8c0a26b8453abb
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: b57cb5cfebdaa187, tensors: ba9124d8cd0b979c, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 94, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 473}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [700e39291f4667e8]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 9be808d317cb92c79434f66646569c8a934a86c886d0ec23e562ccec9c1678ee
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 4e2e5fa49a75d845, tensors: f774cf95f92783bd, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 52, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 443}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [658079d6128a5737]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: c657e022ea461078a599832acdfced653db0f6404340a0e7f3ed828e54da7661
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 4e2e5fa49a75d845, tensors: f774cf95f92783bd, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 62, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 409}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [c3c48854bf9bc600]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: 08d76fe09f7d052ec9c59d46e2fcfece851787fb6c698f13e8cd9914c8ecb407
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 08c89467c124d183, tensors: a7d2eec9bc6157dc, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 90, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 469}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [547468b48dddada1]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: 1e7a43925571423fe25bc15d4182429ea8da4f574abe647d9fc818d39213de17
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 08c89467c124d183, tensors: a7d2eec9bc6157dc, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 70, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 4, instructions: 424}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [9a28a988f09c4d39]
    evidence: [emulator, cuda]
end: true
