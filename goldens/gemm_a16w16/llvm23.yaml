# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: 7e806746ad50a78bcf7fb47c9b4011fbb418e8e1989674fb233bb4ddc6d9756c
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 70f73f76eaceb605, tensors: ba1642f92f2bbd77, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 60, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 465}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [1be94648a6e766c4]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: d3137a2077b909968ded44e598251b8a4bb5aafec519e7baefc0cde43faa008d
    launcher: 4d3a6a626a394d44621625e19d5709cd199bd5a5d870bf9211afd4edbbeeeabf
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 70f73f76eaceb605, tensors: ba1642f92f2bbd77, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: {vgprs: 60, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 361}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4: [aa83a197a0b05dfd]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: bab1f3e2accdf4d4df8548cfb284a1245312ec2ab7c45085f9c166fb6de72ea7
    launcher: 8eba04ddb197002fef2b1c3c15abb9f9dcbd3ef19ae46f6a85e8c5a27f98874b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: c75b54a153891eca, scalars: 36894bd6f63b6652, tensors: 2fe0f49ce9d73177, operations: 453a39b98df63598}
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 884}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1: [2942034db76e684b]
    evidence: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: 1bc9977fb399e67701fb710a49b2e87a3dd48cf4a688d8f3d5f3028017659e64
    launcher: 46511264bffd18a6ec360a2b54b3a9c17792308b826b64637850db45f5b7f191
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: c75b54a153891eca, scalars: 37f2b5276a6a4369, tensors: 856ed575386b1fa5, operations: 453a39b98df63598}
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: {vgprs: 182, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 608}
    reach: {a: 4 GiB, b: 4 GiB, out: no limit}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1: [8d3e59dfaf3aba1f]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: 2fca4bba9cacd6efd7c7738f013521ed775e0bb0ee470b96a6f9375d31efcaf9
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: b57cb5cfebdaa187, tensors: ba9124d8cd0b979c, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 72, agprs: 0, sgprs: 40, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 412}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [3652959c404ef607]
    evidence: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 51e4b79e1e337aa74ed5c1161adcdc8b7311e78559b107566485897dea364477
    launcher: 2ceb504d02eb7f2d213392b3fd4b418a6db5371604001ffbd04f4c0249136e1a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: b57cb5cfebdaa187, tensors: ba9124d8cd0b979c, operations: f865256c77f3fc9f}
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: {vgprs: 80, agprs: 0, sgprs: 40, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 401}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias: [e1cd582e676f7cec]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 1c8e1a76d9786ed247a8a38803c4f71b9713a314d3c2b493a6b46433e508875a
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 4e2e5fa49a75d845, tensors: f774cf95f92783bd, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 48, agprs: 0, sgprs: 40, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 366}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [ecc9076ce63837f0]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: e4df55da502dd591dfff3a0ad75bcbd5c2ef61cc1b38dd113090240249dc0151
    launcher: 5e26e3e61642adafc07ef0e7ca0e362e7a9c7dfab38a57fb3eba98ee2cc6b044
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 4e2e5fa49a75d845, tensors: f774cf95f92783bd, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: {vgprs: 54, agprs: 0, sgprs: 40, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 344}
    reach: {a: 4 GiB, a temporary: 16 GiB, b: 4 GiB, bias: 4 GiB, out: no limit, semaphores: 16 GiB}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias: [eb34635fa936a7f8]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: d8937bbe751774a36b67d053143bb586e92ea63aef897533e5c7a4269998e344
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: f084a3c322b4702d, scalars: 08c89467c124d183, tensors: a7d2eec9bc6157dc, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 62, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 342}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [0eb24d555c26fcda]
    evidence: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: a50150c8738a96d66175a6450d2b378825855dee3293794da828b961110ce158
    launcher: 3b1d639be1956f5c428bfc574b2f80152583cbd871c4387573c4173fb909e8b1
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: f084a3c322b4702d, scalars: 08c89467c124d183, tensors: a7d2eec9bc6157dc, operations: f865256c77f3fc9f}
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: {vgprs: 66, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 32768, occupancy: 5, instructions: 313}
    reach: {a: 4 GiB, b: 4 GiB, bias: 4 GiB, out: no limit}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias: [22e2e38fc3db7e60]
    evidence: [emulator, cuda]
end: true
