# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
entries:
  default/gfx1250:
    device_ir: d5dc1bcbd0bec914d7d523649d0ff94a45725af7f42c2448367695365e08281c
    launcher: 8d7bf90071f1a882eca45ad483c6b1766294a1b4a91835b6bbcda50f3a28241f
    options: 2c4e8f8452051355c60a086553d498ad7dcd48056b9e24dc4c000906f9eb249e
    launches: {kernels: 7d59f313a763f9db, scalars: c15f4a55ffed344e, tensors: 7ecc7f8bc475c578, operations: 02682d397c497c6b}
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 68, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 246}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 68, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 248}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 68, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 249}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 68, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 247}
    reach: {flags: 8 GiB, out: 4 GiB, partials: 8 GiB, stamps: no limit, timeouts: no limit, weights: no limit, x: 4 GiB}
    names:
      rank_step_bf16_rank0: [4c95708ce90fc8d1]
      rank_step_bf16_rank1: [9523a02b7ea1e352]
      rank_step_bf16_rank2: [fa674dfc511eae7e]
      rank_step_bf16_rank3: [0949efa5922c8d85]
    evidence: [emulator, cuda]
  default/gfx950:
    device_ir: e4bf0559422a35dfcc522ebb5bf4660989a80ee2371438e2ec6134aa56b40688
    launcher: 8d7bf90071f1a882eca45ad483c6b1766294a1b4a91835b6bbcda50f3a28241f
    options: e86d412e43a748f904ed86280f0047f9f4d993a4dc198d3362b033ebfe4c2ab3
    launches: {kernels: 7ef235c5f6b266ec, scalars: c15f4a55ffed344e, tensors: 9e76d826ac4248b9, operations: 02682d397c497c6b}
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 233}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 237}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 237}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 236}
    reach: {flags: 8 GiB, out: 4 GiB, partials: 8 GiB, stamps: no limit, timeouts: no limit, weights: no limit, x: 4 GiB}
    names:
      rank_step_bf16_rank0: [5de4c80512b2f0e4]
      rank_step_bf16_rank1: [fc3a584bcd90f28e]
      rank_step_bf16_rank2: [72f8a34e82607c93]
      rank_step_bf16_rank3: [5d0c9a8a05f89e90]
    evidence: [emulator, cuda]
end: true
