# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  bytes/gfx1201:
    device_ir: c7c90b4dea08238cb7c365709f9138ffb9f1f3aecec878bf57e5f22b6cd437bf
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: b4bce7185c4e1412e2868f61b2d766fd9f9f9b14e2a197bc4ac87f2f1b72aeee
    launches: {kernels: 9f420dd0dc615819, scalars: db63eeaf908f4c42, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 69, agprs: 0, sgprs: 46, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 638}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b8: [225db474cf4f7831]
    evidence: [emulator, cuda]
  bytes/gfx942:
    device_ir: ca775691bffe43ebc76166ec39737cd24509c458d36ba95fdb303ef54e2bb8db
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 9f420dd0dc615819, scalars: 3ae94cefbe2ca96f, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 66, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 547}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b8: [41f683b799762aa9]
    evidence: [emulator, cuda]
  bytes/gfx950:
    device_ir: 296eda90b5284be70bd79713fce4faedd9b29cff0b1e7764d0d460145a8f9c9c
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 9f420dd0dc615819, scalars: 3ae94cefbe2ca96f, tensors: ca5f9e0c63514e89, operations: a683096011db3975}
    kernels:
      scale_swizzle_b8: {vgprs: 66, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 606}
    reach: {out: no limit, row_counts: 8 GiB, scales: 4 GiB per slice}
    names:
      scale_swizzle_b8: [068c318794ebb7ee]
    evidence: [emulator, cuda]
  dwords/gfx1201:
    device_ir: 07d42fe70fc2f45a5d89524f6d0d13d75bf5f9e90bd49652ffbde56b4b881a42
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: b4bce7185c4e1412e2868f61b2d766fd9f9f9b14e2a197bc4ac87f2f1b72aeee
    launches: {kernels: 9f420dd0dc615819, scalars: ed394abdc5044e28, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 43, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 479}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b32: [148cafdc0af26f3d]
    evidence: [emulator, cuda]
  dwords/gfx942:
    device_ir: d5e7377bd69be59cb61a08ca1a946e850b5ac95ed537b0c515657ae472fa8f16
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 9f420dd0dc615819, scalars: 5923847341a10be0, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 45, agprs: 0, sgprs: 58, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 417}
    reach: {out: no limit, row_counts: 8 GiB, scales: no limit}
    names:
      scale_swizzle_b32: [d83dcd3f5eb0f380]
    evidence: [emulator, cuda]
  dwords/gfx950:
    device_ir: 580944da0a58a8925b72439e80ed606fc838626d9efd2d34ffe9e766b2b9fa59
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 9f420dd0dc615819, scalars: 5923847341a10be0, tensors: 41e344e6331cdd88, operations: a683096011db3975}
    kernels:
      scale_swizzle_b32: {vgprs: 46, agprs: 0, sgprs: 58, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 476}
    reach: {out: no limit, row_counts: 8 GiB, scales: 4 GiB per slice}
    names:
      scale_swizzle_b32: [e22fa696ec30f150]
    evidence: [emulator, cuda]
end: true
