# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.3.0, llvm: 23.0git}
entries:
  bytes/gfx1201:
    device_ir: c7c90b4dea08238cb7c365709f9138ffb9f1f3aecec878bf57e5f22b6cd437bf
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: b4bce7185c4e1412e2868f61b2d766fd9f9f9b14e2a197bc4ac87f2f1b72aeee
    kernels:
      scale_swizzle_b8: {vgprs: 69, agprs: 0, sgprs: 46, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 638}
    names:
      scale_swizzle_b8: [225db474cf4f7831]
    evidence:
      cases: 85d756901813bd3b338c1bc6c280b3322bb4b84cefacd4d280003381e18582dd
      passed: [emulator, cuda]
  bytes/gfx942:
    device_ir: ca775691bffe43ebc76166ec39737cd24509c458d36ba95fdb303ef54e2bb8db
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      scale_swizzle_b8: {vgprs: 66, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 547}
    names:
      scale_swizzle_b8: [41f683b799762aa9]
    evidence:
      cases: 7170b4a6be83bfd2dc99335fb50455d1fc023982457fb6e2478553e94b6649d6
      passed: [emulator, cuda]
  bytes/gfx950:
    device_ir: 296eda90b5284be70bd79713fce4faedd9b29cff0b1e7764d0d460145a8f9c9c
    launcher: 18ab6071775045c197221d93d102ef4323d79d6d1818d51bce9ded431caeb1ff
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      scale_swizzle_b8: {vgprs: 66, agprs: 0, sgprs: 78, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 606}
    names:
      scale_swizzle_b8: [068c318794ebb7ee]
    evidence:
      cases: 7b515af79fbe5beaf7868dd3bf808550c5a4c6d2f9bfd0ee6bacccf09877c196
      passed: [emulator, cuda]
  dwords/gfx1201:
    device_ir: 07d42fe70fc2f45a5d89524f6d0d13d75bf5f9e90bd49652ffbde56b4b881a42
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: b4bce7185c4e1412e2868f61b2d766fd9f9f9b14e2a197bc4ac87f2f1b72aeee
    kernels:
      scale_swizzle_b32: {vgprs: 43, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 65536, occupancy: 4, instructions: 479}
    names:
      scale_swizzle_b32: [148cafdc0af26f3d]
    evidence:
      cases: 061abb8caaef02a8ce760b22f217418ce2f23470f69eca07cc4a3989fed245d1
      passed: [emulator, cuda]
  dwords/gfx942:
    device_ir: d5e7377bd69be59cb61a08ca1a946e850b5ac95ed537b0c515657ae472fa8f16
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      scale_swizzle_b32: {vgprs: 45, agprs: 0, sgprs: 58, spills: 0, scratch: 0, lds: 65536, occupancy: 1, instructions: 417}
    names:
      scale_swizzle_b32: [d83dcd3f5eb0f380]
    evidence:
      cases: f195a2a12d125b2e5fc774fed6d0b99a284e9ca9f9b08cf1411764bb6c29c722
      passed: [emulator, cuda]
  dwords/gfx950:
    device_ir: 580944da0a58a8925b72439e80ed606fc838626d9efd2d34ffe9e766b2b9fa59
    launcher: 5aba4fb37504aa8ae61a06a35c2267dbf900af89f2ab80adaac23b2221aa09a3
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      scale_swizzle_b32: {vgprs: 46, agprs: 0, sgprs: 58, spills: 0, scratch: 0, lds: 65536, occupancy: 2, instructions: 476}
    names:
      scale_swizzle_b32: [e22fa696ec30f150]
    evidence:
      cases: 6785add241d4dd2ed6736129545151713711fe478e6bd04df14d223b8eb3abd7
      passed: [emulator, cuda]
end: true
