# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.4.2, llvm: 24.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: ae4e1d4446bbf8ee5cc6ede829a6676f78a9176680f9348261ffe961a29f1050
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 66, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 538}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [22765c036452fc1b]
    evidence:
      cases: 1382f8e1c7723e732ad7562c8388b4d591163faa47351a80a2d2f0dcae04a4ad
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: 7a2decaad9e48b1afb7a6ddf99e7eb9fdd4cd29a1fe9c53925de941cfb0cbd34
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 74, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 425}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [ea008642c3ad0fb2]
    evidence:
      cases: ade3e4cc55c803e53c1e6a2b60bd6aecc57a5f6205baab2faefbb13c7466625f
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: 38b5832b99f6f92b4acb10221e198e5fbfe5408c9fb4c66288a652f8a470a76f
    launcher: 8eba04ddb197002fef2b1c3c15abb9f9dcbd3ef19ae46f6a85e8c5a27f98874b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 883}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: [52e89022092fd7dc]
    evidence:
      cases: c2573a19fdc3b015655df47c25c31c79940e13759c6b00153ca49c53f398fa63
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: b2755e411af70fae639ec6abc630d1bbaff4652b681ebd996d8d1f3de68c4a02
    launcher: 46511264bffd18a6ec360a2b54b3a9c17792308b826b64637850db45f5b7f191
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: {vgprs: 182, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 559}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: [9dfa252776cc9fe7]
    evidence:
      cases: 4b2e39c206e39705ce564921f02dd3be807aa51578d27be8b7ecc2565eac580c
      passed: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: 4993880850af3c2ef18c4ff96f8c79feecd0199a87863ec0edc8e3d63907b81e
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 82, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 493}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [f14f68ec9cc96dca]
    evidence:
      cases: 907dbe356066faabb076582247a7945ec00d23f744d58a9aed2e1f8158725158
      passed: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 33da4c79dabed58ff53f556dc25cd47d5343eabfc44c87271a8c0a26b8453abb
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 94, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 473}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [700e39291f4667e8]
    evidence:
      cases: 4455274d2f198896e3a2f921ecb0509c259f8f23e9dca1a292c48168e63cd7c1
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 9be808d317cb92c79434f66646569c8a934a86c886d0ec23e562ccec9c1678ee
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 52, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 443}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [658079d6128a5737]
    evidence:
      cases: e5322c2a730e54e597348468e781f6af1f9385fac9e70e04410c803fa9cff80f
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: c657e022ea461078a599832acdfced653db0f6404340a0e7f3ed828e54da7661
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 62, agprs: 0, sgprs: 37, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 409}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [c3c48854bf9bc600]
    evidence:
      cases: 73ef2f275d1673752ae6cb444fb607c7fb5752f061efba8b3f38aab746ac5e73
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: 08d76fe09f7d052ec9c59d46e2fcfece851787fb6c698f13e8cd9914c8ecb407
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 90, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 469}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [547468b48dddada1]
    evidence:
      cases: 3088a6d97a58705d6e1f52b156d4c9ecfff1b3591654b6c7661ecafc32e1d8e0
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: 1e7a43925571423fe25bc15d4182429ea8da4f574abe647d9fc818d39213de17
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 70, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 4, instructions: 424}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [9a28a988f09c4d39]
    evidence:
      cases: b6685c1bd16932445576648f4fd179fcace11632e0f6578ca1f52ea71f85838d
      passed: [emulator, cuda]
end: true
