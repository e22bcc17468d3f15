# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  w1k8v1-bf16/gfx942:
    device_ir: 6a0e46bd9f9c9cef2f8ee5bec211822387b8e6453c7801f1786e35932fcf39bf
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 128, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1330}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [b0779555b37641d7]
    evidence: [emulator, cuda]
  w1k8v1-bf16/gfx950:
    device_ir: 6a0e46bd9f9c9cef2f8ee5bec211822387b8e6453c7801f1786e35932fcf39bf
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 128, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 967}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [63578cf13c9e8458]
    evidence: [emulator, cuda]
  w1k8v1-f16/gfx942:
    device_ir: 97deb3ba5438d0aee8dda26f400a2380b4c6a0b3317bdf79a9a498a5e8c082f6
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 128, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1045}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [f7375815789e7430]
    evidence: [emulator, cuda]
  w1k8v1-f16/gfx950:
    device_ir: 97deb3ba5438d0aee8dda26f400a2380b4c6a0b3317bdf79a9a498a5e8c082f6
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 128, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 957}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [e9a41d8660e1c741]
    evidence: [emulator, cuda]
  w1k8v1-f32state/gfx942:
    device_ir: d505981bbd5b0b4b9e7a4aceba9e03308f356275d386fea27083225691812e3f
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 92, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 694}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [692c9c8485f195d3]
    evidence: [emulator, cuda]
  w1k8v1-f32state/gfx950:
    device_ir: d505981bbd5b0b4b9e7a4aceba9e03308f356275d386fea27083225691812e3f
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 92, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 684}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [d50f33c3bda9d64a]
    evidence: [emulator, cuda]
  w2k8v2-bf16/gfx942:
    device_ir: 485dfb6695848b88888e88694d2999bf6ae41e89a7b51a64fee1b45b4061cc97
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 122, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1337}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [507d717a0e37dbf2]
    evidence: [emulator, cuda]
  w2k8v2-bf16/gfx950:
    device_ir: 485dfb6695848b88888e88694d2999bf6ae41e89a7b51a64fee1b45b4061cc97
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 5b21e8723f5ce9e5, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 122, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 955}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [b8d9ecf6a2ada5dd]
    evidence: [emulator, cuda]
  w2k8v2-f16/gfx942:
    device_ir: 117dacf79b4a72e01fece924f2e571668143a297f1a0335cab749073b24b8949
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 122, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1020}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [a8bd6b2d3547e2ff]
    evidence: [emulator, cuda]
  w2k8v2-f16/gfx950:
    device_ir: 117dacf79b4a72e01fece924f2e571668143a297f1a0335cab749073b24b8949
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 122, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 945}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [ce4b88dbd65dd552]
    evidence: [emulator, cuda]
  w2k8v2-f32state/gfx942:
    device_ir: 54e9ff7c117d2b9c0ec8516726ffe793a934bfb69b6fa12f71a3125f901d8fcc
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 92, agprs: 0, sgprs: 44, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 683}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [a2ac07d90d800d7b]
    evidence: [emulator, cuda]
  w2k8v2-f32state/gfx950:
    device_ir: 54e9ff7c117d2b9c0ec8516726ffe793a934bfb69b6fa12f71a3125f901d8fcc
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 92, agprs: 0, sgprs: 44, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 672}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [5f1719d42dc27fec]
    evidence: [emulator, cuda]
  w4k16v8-bf16/gfx942:
    device_ir: 1a85d82d68d0edc61aa30ba5c8cb9bd424efb080537f74016b3bfd9d2e47490c
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 837cb0e7a6a5ce72, scalars: ada13672286e690b, tensors: d649512d1d0c4cb9, operations: 453a39b98df63598}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 48, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 526}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [4fb0b0491e6ac55b]
    evidence: [emulator, cuda]
  w4k16v8-bf16/gfx950:
    device_ir: 1a85d82d68d0edc61aa30ba5c8cb9bd424efb080537f74016b3bfd9d2e47490c
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 837cb0e7a6a5ce72, scalars: ada13672286e690b, tensors: d649512d1d0c4cb9, operations: 453a39b98df63598}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 48, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 478}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [ffcb6d9fb5d51277]
    evidence: [emulator, cuda]
  w4k16v8-f16/gfx942:
    device_ir: 8a53f52dd3dcfe6d4b69767e5965c8c383a496485c7ab66c82b1fc22a125ace4
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 47, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 478}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [664c5ef295686f58]
    evidence: [emulator, cuda]
  w4k16v8-f16/gfx950:
    device_ir: 8a53f52dd3dcfe6d4b69767e5965c8c383a496485c7ab66c82b1fc22a125ace4
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: bf6a4b6bd9bb721d, operations: a683096011db3975}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 47, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 470}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [fc5fd24a4770c409]
    evidence: [emulator, cuda]
  w4k16v8-f32state/gfx942:
    device_ir: 907b0c349186094b55ef69f2443cac418834ad4b112f9de753213b9bf440063c
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 53, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 466}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [0d5febf59edbff85]
    evidence: [emulator, cuda]
  w4k16v8-f32state/gfx950:
    device_ir: 907b0c349186094b55ef69f2443cac418834ad4b112f9de753213b9bf440063c
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 01c86762f7e0e49c, scalars: 4aee20a8eb6ec4cd, tensors: 1f4cefdaf359d9f7, operations: a683096011db3975}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 53, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 460}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [907bd733e5426e44]
    evidence: [emulator, cuda]
  w8k16v1-bf16/gfx942:
    device_ir: bed32da97528c1eefb3f66776745599fc14077d27af0d2cf40ba97243fcdfb91
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: bb0a46a252f9d458, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 58, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 938}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [a03271d979d5ed28]
    evidence: [emulator, cuda]
  w8k16v1-bf16/gfx950:
    device_ir: bed32da97528c1eefb3f66776745599fc14077d27af0d2cf40ba97243fcdfb91
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: bb0a46a252f9d458, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 60, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 748}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [aab340a8540825c8]
    evidence: [emulator, cuda]
  w8k16v1-f16/gfx942:
    device_ir: 26bf156d31b83bce1930c2fb17a7dedfd56fddc4dd5409f42b8224e436238097
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: 9b63711571b93898, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 60, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 773}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [dc4b5d8cb053fea2]
    evidence: [emulator, cuda]
  w8k16v1-f16/gfx950:
    device_ir: 26bf156d31b83bce1930c2fb17a7dedfd56fddc4dd5409f42b8224e436238097
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: 9b63711571b93898, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 60, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 740}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [ad05e4c99ea0a85a]
    evidence: [emulator, cuda]
  w8k16v1-f32state/gfx942:
    device_ir: 82db0b1d0b9648fcbaae0707a57d877c91c11baecf7808f621d3e3bedafea484
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: c65253e8184bf198, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 72, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 7, instructions: 732}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [82a445f11649fc5c]
    evidence: [emulator, cuda]
  w8k16v1-f32state/gfx950:
    device_ir: 82db0b1d0b9648fcbaae0707a57d877c91c11baecf7808f621d3e3bedafea484
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: b31cbfbe36f3390e, scalars: b43b1a742b205be1, tensors: c65253e8184bf198, operations: f865256c77f3fc9f}
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 72, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 7, instructions: 711}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [304e0456e4f8d05a]
    evidence: [emulator, cuda]
end: true
