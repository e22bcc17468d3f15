# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  default/gfx942:
    device_ir: f013e0df376ecc9f3f9d4243d92bcc689f8b05d9d3180e8ffd8ce55e463844ea
    launcher: e9111ab17a058488e032a180dc849776979bd94b8252c3ce5ff401cad05dc9d6
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: 6af7f73579d54cb5, tensors: 64cce147b6299b75, operations: cf1cbb66a638b486}
    kernels:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: {vgprs: 60, agprs: 0, sgprs: 50, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 531}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: [b73fe10c07c1f4f1]
    evidence: [emulator, cuda]
  default/gfx950:
    device_ir: f013e0df376ecc9f3f9d4243d92bcc689f8b05d9d3180e8ffd8ce55e463844ea
    launcher: e9111ab17a058488e032a180dc849776979bd94b8252c3ce5ff401cad05dc9d6
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: 6af7f73579d54cb5, tensors: 64cce147b6299b75, operations: cf1cbb66a638b486}
    kernels:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: {vgprs: 60, agprs: 0, sgprs: 50, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 531}
    reach: {a: no limit, a_log: no limit, b: no limit, dt_bias: no limit, k: no limit, out: no limit, q: no limit, read_indices: no limit, state: no limit, v: no limit, write_indices: no limit}
    names:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: [39ff64428478cf5e]
    evidence: [emulator, cuda]
end: true
