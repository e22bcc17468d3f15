# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.4.2, llvm: 24.0git}
entries:
  default/gfx942:
    device_ir: f013e0df376ecc9f3f9d4243d92bcc689f8b05d9d3180e8ffd8ce55e463844ea
    launcher: e9111ab17a058488e032a180dc849776979bd94b8252c3ce5ff401cad05dc9d6
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: {vgprs: 58, agprs: 0, sgprs: 50, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 523}
    names:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: [b73fe10c07c1f4f1]
    evidence:
      cases: eff0c96784f3cd3e9cd532cfdbb4645f78b4a1a578274cd315ffcaeacbe43273
      passed: [emulator, cuda]
  default/gfx950:
    device_ir: f013e0df376ecc9f3f9d4243d92bcc689f8b05d9d3180e8ffd8ce55e463844ea
    launcher: e9111ab17a058488e032a180dc849776979bd94b8252c3ce5ff401cad05dc9d6
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: {vgprs: 58, agprs: 0, sgprs: 50, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 523}
    names:
      gdn_decode_f16_state_f32_d64x96_w2_k8_v2_raw: [39ff64428478cf5e]
    evidence:
      cases: dd37f3b3d93f4a31f9d3ddb0214bb84f500233bdc1d1722e44c95ba835e898d7
      passed: [emulator, cuda]
end: true
