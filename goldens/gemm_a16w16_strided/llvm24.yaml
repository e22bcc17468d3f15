# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.5.0, llvm: 24.0git}
entries:
  bf16-bf16-n1536k1280-m16/gfx942:
    device_ir: fdd0f7bfeb62a2b5d277881e2a718c4a4b79744e17e0ec4e69514aa061f02945
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 66, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 20484, occupancy: 2, instructions: 539}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [9b07c9f647cf0967]
    evidence:
      cases: 1e15437d52aded4eafef02b13c2702ed3371f8438bf2c793d4ac74e55e1bfb87
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m16/gfx950:
    device_ir: 9af159fd73424087fa0bd82beeac2af106adb6b24326030044bead8c5dda4ce6
    launcher: f90bcbd5020fbdeb6af5c98f49bb3bb53dbde65003a72795ecabd332517eec9b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: {vgprs: 74, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 20484, occupancy: 4, instructions: 426}
    names:
      gemm_bf16_bf16_t16x64x64_w1x2_s4_strided: [c263f989a1afc2f0]
    evidence:
      cases: d4209cad34a56ba09a1249d5ffd3cc87c3d78a6a9ac56645291f7f001f7c1416
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx942:
    device_ir: 9df45dc1d94175c2aeeaf58ccd42d7d9988bfae09935b483eb999572ad00054e
    launcher: 76b67ba15b6f6c2d3af0671e8ec5d12b1b3020a6fed63870d9f214344185a9fc
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: {vgprs: 136, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 883}
    names:
      gemm_bf16_bf16_t128x128x32_w2x2_s1_strided: [50b25ff5176cf590]
    evidence:
      cases: 0f88bb7f1ff8498243cdc004616954da15c3a6654b97d5ac419c16a844e90c8b
      passed: [emulator, cuda]
  bf16-bf16-n1536k1280-m4096/gfx950:
    device_ir: 3cfd09b44c8d68329f74eca7af1b92d65c14d67b8499a7b6bcc80898b20a0630
    launcher: e1c05f67ecdd0fd7d883f8fca37c2f5dc5fb96dc9a14da9bb05df7c43a53f4b5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: {vgprs: 182, agprs: 0, sgprs: 32, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 559}
    names:
      gemm_bf16_bf16_t128x128x64_w2x2_s1_strided: [3a514aa065dc7e0e]
    evidence:
      cases: 02abde8a19f0e909d618b029b21cc1831382bdac726d962d6e0c0e8b2149a141
      passed: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx942:
    device_ir: 3839f30ab841b702e3c23f1f4e302f6c9c1e7e489e2079be00ac35ea7937a229
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 82, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 1, instructions: 494}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [eb4ee04757052935]
    evidence:
      cases: f4b04eb273caf87d89a58bf4889147056d92410d481274d9841fd82bb8a7ba9c
      passed: [emulator, cuda]
  bf16-f32-bias-n256k7168-m16/gfx950:
    device_ir: 0a11d72c13724bda801bf94da1a54b5bf3d86f31dc284b13707d64af8a81b4ad
    launcher: 6ca57ab8009678333957f497e66e56869c52f05de86c7aa9883e020f538ee94f
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: {vgprs: 94, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 3, instructions: 474}
    names:
      gemm_bf16_f32_t16x32x128_w1x2_s8_bias_strided: [950bb18e85e32204]
    evidence:
      cases: 020dea7eb65dab6aa92e9fa0761861c3d8b30313f0fd44b3b65833ab1283dda8
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx942:
    device_ir: 934b8e968d53c66b6f07f5eb06e26e7145f8c8aa75ddd327f1ce1a4001f00f9b
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 52, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 2, instructions: 443}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [af93c871e151baf0]
    evidence:
      cases: 878bd0a1cad174f01a2cfa7a72b125dfa0cecca2aab1da6991674edb0211cee4
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m32/gfx950:
    device_ir: 1c64c82a4fac05a98daab21b28f9d75d0e206d3bf3a1fcb8a22d98ce49cacba1
    launcher: a156f5d866d30694e38babd061f6f0f93e45c7911e41141cc8ee0c36116db391
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: {vgprs: 62, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 24580, occupancy: 6, instructions: 409}
    names:
      gemm_f16_f16_t32x64x64_w2x2_s2_bias_strided: [01a741282ed5d90c]
    evidence:
      cases: 7c8e8d01c191b1dec03976dad1b32d774581a6e763edf7315d310d5e84ec96fc
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx942:
    device_ir: f784a5ab29af2437c2882e4f72f3ab4b9076141bebefd951d0ad504d8175ca4b
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 90, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 2, instructions: 469}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [75da57f1d53b4a48]
    evidence:
      cases: 46feedba904e69576a0713d109701b65e3aeb3e03c831b5ae50a62d9a71e39f4
      passed: [emulator, cuda]
  f16-f16-bias-n1024k4096-m512/gfx950:
    device_ir: 2096259abd5dd40a113e2e18b2a7a35e8a3f491c1cf27a6b39a837d30a4a47cd
    launcher: 286e24794c70938292add614d410579f2e51c88815c4f461cae57314c60e9fb5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: {vgprs: 70, agprs: 0, sgprs: 35, spills: 0, scratch: 0, lds: 32768, occupancy: 4, instructions: 424}
    names:
      gemm_f16_f16_t64x64x64_w2x2_s1_bias_strided: [feb118c420e80e37]
    evidence:
      cases: 711a89e3aee4797ac53a812402750c7b3e880f1c7471010ed6ca4bd175e526c0
      passed: [emulator, cuda]
end: true
