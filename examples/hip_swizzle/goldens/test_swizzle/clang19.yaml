# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  HIP: {release: 7.1.25424, llvm: 19.1.7}
entries:
  test_swizzle[empty-experts]/gfx942:
    device_ir: 1f40ee8b67ee73b1f8e940005427f91ed7efefed0e5e3ce7730584d7b990c60c
    launcher: 00360b9927fd72723732b0b5a83fe64e63487234b956b09a80f49907d3d6818d
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 78eac141fb67b653, tensors: a6864b47f90c9296, operations: cf1cbb66a638b486}
    tape: 4f35f719b4a8a681
    kernels:
      swizzle: {vgprs: 44, agprs: 0, sgprs: 106, spills: 38, scratch: 0, lds: 65536, occupancy: 1, instructions: 2346}
    reach: {'swizzle argument 0, byte 0': 8 GiB, 'swizzle argument 0, byte 16': no limit, 'swizzle argument 0, byte 8': no limit}
    evidence: [own-assertions]
  test_swizzle[many-experts]/gfx942:
    device_ir: 1f40ee8b67ee73b1f8e940005427f91ed7efefed0e5e3ce7730584d7b990c60c
    launcher: 00360b9927fd72723732b0b5a83fe64e63487234b956b09a80f49907d3d6818d
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 897096da00c8a79d, tensors: a726f1cb38433376, operations: cf1cbb66a638b486}
    tape: dd22e7f42216e8c8
    kernels:
      swizzle: {vgprs: 44, agprs: 0, sgprs: 106, spills: 38, scratch: 0, lds: 65536, occupancy: 1, instructions: 2346}
    reach: {'swizzle argument 0, byte 0': 8 GiB, 'swizzle argument 0, byte 16': no limit, 'swizzle argument 0, byte 8': no limit}
    evidence: [own-assertions]
  test_swizzle[ragged]/gfx942:
    device_ir: 1f40ee8b67ee73b1f8e940005427f91ed7efefed0e5e3ce7730584d7b990c60c
    launcher: 00360b9927fd72723732b0b5a83fe64e63487234b956b09a80f49907d3d6818d
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 53c7ec963f55f605, tensors: da5ccf53f8a3373a, operations: cf1cbb66a638b486}
    tape: 288c7c2b6840f41a
    kernels:
      swizzle: {vgprs: 44, agprs: 0, sgprs: 106, spills: 38, scratch: 0, lds: 65536, occupancy: 1, instructions: 2346}
    reach: {'swizzle argument 0, byte 0': 8 GiB, 'swizzle argument 0, byte 16': no limit, 'swizzle argument 0, byte 8': no limit}
    evidence: [own-assertions]
  test_swizzle[several-rounds]/gfx942:
    device_ir: 1f40ee8b67ee73b1f8e940005427f91ed7efefed0e5e3ce7730584d7b990c60c
    launcher: 00360b9927fd72723732b0b5a83fe64e63487234b956b09a80f49907d3d6818d
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 8de5a0fe1a6037cd, tensors: b19216a9a7d9f54d, operations: cf1cbb66a638b486}
    tape: 7c6a4a9551e05565
    kernels:
      swizzle: {vgprs: 44, agprs: 0, sgprs: 106, spills: 38, scratch: 0, lds: 65536, occupancy: 1, instructions: 2346}
    reach: {'swizzle argument 0, byte 0': 8 GiB per slice, 'swizzle argument 0, byte 16': no limit, 'swizzle argument 0, byte 8': no limit}
    evidence: [own-assertions]
end: true
