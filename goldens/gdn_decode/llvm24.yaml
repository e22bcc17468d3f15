# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
entries:
  w1k8v1-bf16/gfx942:
    device_ir: 5c9bfaf230e81ce581d0039adec91873ca571ebc75a5674429305d6bc487f57a
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 1329}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [16d6fd378f289583]
    evidence: [emulator, cuda]
  w1k8v1-bf16/gfx950:
    device_ir: 5c9bfaf230e81ce581d0039adec91873ca571ebc75a5674429305d6bc487f57a
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 954}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [3414525973f404b5]
    evidence: [emulator, cuda]
  w1k8v1-f16/gfx942:
    device_ir: fdf4634a54d1d2b5fb404e8de04f58e16d68f3b813af408dc9bde55e98271a81
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 159, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 1035}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [19298c730035284f]
    evidence: [emulator, cuda]
  w1k8v1-f16/gfx950:
    device_ir: fdf4634a54d1d2b5fb404e8de04f58e16d68f3b813af408dc9bde55e98271a81
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 949}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [6af96bb225efc8c1]
    evidence: [emulator, cuda]
  w1k8v1-f32state/gfx942:
    device_ir: b0864c4b3d967e115b36393194bce4d7278444317b03cc74df178a7c78c5d563
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 126, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 680}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [d276d45a3a6926aa]
    evidence: [emulator, cuda]
  w1k8v1-f32state/gfx950:
    device_ir: b0864c4b3d967e115b36393194bce4d7278444317b03cc74df178a7c78c5d563
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 126, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 668}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [72c17262a8decc6d]
    evidence: [emulator, cuda]
  w2k8v2-bf16/gfx942:
    device_ir: 50e1be00b033ba5f627a126ea35651acc98df6533e6e631fc366ca25f8131838
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 124, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1289}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [1220458bceb2ddf3]
    evidence: [emulator, cuda]
  w2k8v2-bf16/gfx950:
    device_ir: 50e1be00b033ba5f627a126ea35651acc98df6533e6e631fc366ca25f8131838
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 923}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [a14750d5b75cc179]
    evidence: [emulator, cuda]
  w2k8v2-f16/gfx942:
    device_ir: fee0da7df2552bdfdbc2498c07efd8746962353b3ee4a954b46b4a5738fd23b1
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 996}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [54ba1c64a21d3b59]
    evidence: [emulator, cuda]
  w2k8v2-f16/gfx950:
    device_ir: fee0da7df2552bdfdbc2498c07efd8746962353b3ee4a954b46b4a5738fd23b1
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 922}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [6eedbb35a73bcbe8]
    evidence: [emulator, cuda]
  w2k8v2-f32state/gfx942:
    device_ir: 60a90a32645f160f53c33cc88ca6b80b2e7878218e8741d2f19161456cd9ecce
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 94, agprs: 0, sgprs: 44, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 666}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [ded217abc06301af]
    evidence: [emulator, cuda]
  w2k8v2-f32state/gfx950:
    device_ir: 60a90a32645f160f53c33cc88ca6b80b2e7878218e8741d2f19161456cd9ecce
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 94, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 654}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [3a097be72e6f6338]
    evidence: [emulator, cuda]
  w4k16v8-bf16/gfx942:
    device_ir: 8fd71e9671d3a86afaec1e08cfba87d85995303ab800b48919b79a95aa6881db
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 837cb0e7a6a5ce72, scalars: ada13672286e690b, tensors: d649512d1d0c4cb9, operations: 453a39b98df63598}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 51, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 516}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [f49713c957749a11]
    evidence: [emulator, cuda]
  w4k16v8-bf16/gfx950:
    device_ir: 8fd71e9671d3a86afaec1e08cfba87d85995303ab800b48919b79a95aa6881db
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 837cb0e7a6a5ce72, scalars: ada13672286e690b, tensors: d649512d1d0c4cb9, operations: 453a39b98df63598}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 51, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 468}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [f29701a540a51903]
    evidence: [emulator, cuda]
  w4k16v8-f16/gfx942:
    device_ir: 07596e4eaeccbf5e7ad3f2eeac03045d5d63d3b7a9b208e24b7e42ecf03eb28c
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 50, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 475}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [963ef03b33c4d3cd]
    evidence: [emulator, cuda]
  w4k16v8-f16/gfx950:
    device_ir: 07596e4eaeccbf5e7ad3f2eeac03045d5d63d3b7a9b208e24b7e42ecf03eb28c
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 50, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 467}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [e614a6f26be3a332]
    evidence: [emulator, cuda]
  w4k16v8-f32state/gfx942:
    device_ir: ab2b107e43739a9548c0edde221ae77a64344edae00c5e337abd4e43df810011
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 56, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 464}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [e787f4e3e1568756]
    evidence: [emulator, cuda]
  w4k16v8-f32state/gfx950:
    device_ir: ab2b107e43739a9548c0edde221ae77a64344edae00c5e337abd4e43df810011
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 56, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 458}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [82dd154a03f7d1f8]
    evidence: [emulator, cuda]
  w8k16v1-bf16/gfx942:
    device_ir: 3acb6b13e12a53340085c3cabd25eb6b7411d0600053ab21fe772d305001a13a
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: bb0a46a252f9d458, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 61, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 905}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [454abc9d48fc8337]
    evidence: [emulator, cuda]
  w8k16v1-bf16/gfx950:
    device_ir: 3acb6b13e12a53340085c3cabd25eb6b7411d0600053ab21fe772d305001a13a
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: bb0a46a252f9d458, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 61, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 707}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [5db33abf77b47efb]
    evidence: [emulator, cuda]
  w8k16v1-f16/gfx942:
    device_ir: 7c3424831bdbd9302c8a7a36b60b21378d9cd2612239960697024bd6c6b0b511
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: 9b63711571b93898, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 72, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 7, instructions: 740}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [c1c610c21ef67042]
    evidence: [emulator, cuda]
  w8k16v1-f16/gfx950:
    device_ir: 7c3424831bdbd9302c8a7a36b60b21378d9cd2612239960697024bd6c6b0b511
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: 9b63711571b93898, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 74, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 718}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [79945a31f3b5fda2]
    evidence: [emulator, cuda]
  w8k16v1-f32state/gfx942:
    device_ir: 29ac56840e7ff3b3b3f83f001618abf6413203c15e170111540e705a8a809087
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: c65253e8184bf198, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 78, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 684}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [93e245856ec67048]
    evidence: [emulator, cuda]
  w8k16v1-f32state/gfx950:
    device_ir: 29ac56840e7ff3b3b3f83f001618abf6413203c15e170111540e705a8a809087
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: c65253e8184bf198, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 78, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 662}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [2f6b1239c54631c8]
    evidence: [emulator, cuda]
end: true
