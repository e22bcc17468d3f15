# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.4.2, llvm: 24.0git}
entries:
  bytes/gfx1201:
    device_ir: 2df78c28f5201b1c4f92551c42df80579aa5a08b6cf3b08e0a67d8bff825d4f0
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: 9c5d4792d96bd436c38af12e7d0ad54b108aa85cb68b46bbd3caface7664cebf
    launches: {kernels: 9f420dd0dc615819, scalars: db63eeaf908f4c42, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 57, agprs: 0, sgprs: 47, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 572}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b8: [1660c969e30be652]
    evidence: [emulator, cuda]
  bytes/gfx942:
    device_ir: 29103ddda6d9de08d0f4a50d58db1faeadcdc67444a4ac31c2da5f326bafe4ef
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 9f420dd0dc615819, scalars: 3ae94cefbe2ca96f, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 58, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 530}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b8: [1ec059217f21cea3]
    evidence: [emulator, cuda]
  bytes/gfx950:
    device_ir: 41d879ee9c6a5bf53dd91ed36c5ffd2a24c8a87840a13401a26a4d60bff701e5
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 9f420dd0dc615819, scalars: 3ae94cefbe2ca96f, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 57, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 589}
    reach: {out: no limit, row_counts: 8 GiB, scales: 4 GiB per slice}
    names:
      scale_swizzle_b8: [6ad7014f5112657b]
    evidence: [emulator, cuda]
  dwords/gfx1201:
    device_ir: cbf2b3079d27f0a40c244c1b2c063b7de8d3278e92620049ba30dd7c10810b79
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: 9c5d4792d96bd436c38af12e7d0ad54b108aa85cb68b46bbd3caface7664cebf
    launches: {kernels: 9f420dd0dc615819, scalars: ed394abdc5044e28, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 29, agprs: 0, sgprs: 33, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 414}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b32: [4f08111ae0d1cc6b]
    evidence: [emulator, cuda]
  dwords/gfx942:
    device_ir: f3c70daa68311e3506db233caff7fac563689c66d4a194fb1287cb1734d87bcb
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 9f420dd0dc615819, scalars: 5923847341a10be0, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 34, agprs: 0, sgprs: 56, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 404}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b32: [1c424318ef9d9455]
    evidence: [emulator, cuda]
  dwords/gfx950:
    device_ir: 0cd29807c015e474af5b6c169a70f22014e6128051159a9c003160a3bfbaa0a3
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 9f420dd0dc615819, scalars: 5923847341a10be0, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 33, agprs: 0, sgprs: 56, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 463}
    reach: {out: no limit, row_counts: 8 GiB, scales: 4 GiB per slice}
    names:
      scale_swizzle_b32: [5ae75619e9869cc5]
    evidence: [emulator, cuda]
end: true
