# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.5.0, llvm: 24.0git}
entries:
  bytes/gfx1201:
    device_ir: 2df78c28f5201b1c4f92551c42df80579aa5a08b6cf3b08e0a67d8bff825d4f0
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: 9c5d4792d96bd436c38af12e7d0ad54b108aa85cb68b46bbd3caface7664cebf
    kernels:
      scale_swizzle_b8: {vgprs: 57, agprs: 0, sgprs: 47, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 572}
    names:
      scale_swizzle_b8: [1660c969e30be652]
    evidence:
      cases: 8ac82777466293caa0eb3e897a69c936f1f9b910e19ca57cc12810a422f8ec96
      passed: [emulator, cuda]
  bytes/gfx942:
    device_ir: 29103ddda6d9de08d0f4a50d58db1faeadcdc67444a4ac31c2da5f326bafe4ef
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      scale_swizzle_b8: {vgprs: 58, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 530}
    names:
      scale_swizzle_b8: [1ec059217f21cea3]
    evidence:
      cases: de633ef9c0c716bac693d5f94a6bba09462096107cd7acaebdfa090bd25c5c06
      passed: [emulator, cuda]
  bytes/gfx950:
    device_ir: 41d879ee9c6a5bf53dd91ed36c5ffd2a24c8a87840a13401a26a4d60bff701e5
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      scale_swizzle_b8: {vgprs: 57, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 589}
    names:
      scale_swizzle_b8: [6ad7014f5112657b]
    evidence:
      cases: 02ba1989db9019b6a5e3e99f79aae1d4b81923edc397b3dba789a135e0315308
      passed: [emulator, cuda]
  dwords/gfx1201:
    device_ir: cbf2b3079d27f0a40c244c1b2c063b7de8d3278e92620049ba30dd7c10810b79
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: 9c5d4792d96bd436c38af12e7d0ad54b108aa85cb68b46bbd3caface7664cebf
    kernels:
      scale_swizzle_b32: {vgprs: 29, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 414}
    names:
      scale_swizzle_b32: [4f08111ae0d1cc6b]
    evidence:
      cases: c3460fd1d4078fbc07831f9df0083596c8a1fd277238f29806fdfc0197d15945
      passed: [emulator, cuda]
  dwords/gfx942:
    device_ir: f3c70daa68311e3506db233caff7fac563689c66d4a194fb1287cb1734d87bcb
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      scale_swizzle_b32: {vgprs: 34, agprs: 0, sgprs: 56, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 404}
    names:
      scale_swizzle_b32: [1c424318ef9d9455]
    evidence:
      cases: 0f8e025c44409394819d3653d5b6b15c893fa71a4dcba3aaa7062e168d1bd92d
      passed: [emulator, cuda]
  dwords/gfx950:
    device_ir: 0cd29807c015e474af5b6c169a70f22014e6128051159a9c003160a3bfbaa0a3
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      scale_swizzle_b32: {vgprs: 33, agprs: 0, sgprs: 56, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 463}
    names:
      scale_swizzle_b32: [5ae75619e9869cc5]
    evidence:
      cases: e28ba60825d18d0e3ac4d14a8360c62b0565d6422b7b5c444e39a35240b9372d
      passed: [emulator, cuda]
end: true
