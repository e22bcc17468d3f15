# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  FlyDSL: {release: 0.3.0, llvm: 23.0git}
entries:
  default/gfx1250:
    device_ir: 431bb00954d364bcffb209f606b782c1652f930871b99cf1a2ad16d52631a87c
    launcher: 5b207dca1af368e3fbe9ec79110362492799cd98121921c5e04966f186049940
    options: 3bd090c5af077f5df838bd0fb4e3c6030dcddbdc7267de12b00a8c71c36b4545
    launches: {kernels: 45cf7f1d4a39d513, scalars: c15f4a55ffed344e, tensors: 4a4b356a27c18c0b, operations: 02682d397c497c6b}
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 254}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 256}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 257}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 255}
    reach: {flags: 8 GiB, out: 4 GiB, partials: 8 GiB, stamps: no limit, timeouts: no limit, weights: no limit, x: 4 GiB}
    names:
      rank_step_bf16_rank0: [7d0a22fcd444ffce]
      rank_step_bf16_rank1: [1137f3ed722d32e0]
      rank_step_bf16_rank2: [901e646588ae3470]
      rank_step_bf16_rank3: [54262b99fea77d2a]
    evidence: [emulator, cuda]
  default/gfx950:
    device_ir: 35ebd3584b92fd0df7fb618941eb1e4ce18c331671f0ea82a7c4f139c6e4a425
    launcher: 5b207dca1af368e3fbe9ec79110362492799cd98121921c5e04966f186049940
    options: e86d412e43a748f904ed86280f0047f9f4d993a4dc198d3362b033ebfe4c2ab3
    launches: {kernels: e77c8224f6911192, scalars: c15f4a55ffed344e, tensors: 4b10bf81d7381380, operations: 02682d397c497c6b}
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 229}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 233}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 233}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 232}
    reach: {flags: 8 GiB, out: 4 GiB, partials: 8 GiB, stamps: no limit, timeouts: no limit, weights: no limit, x: 4 GiB}
    names:
      rank_step_bf16_rank0: [5de4c80512b2f0e4]
      rank_step_bf16_rank1: [2e0ed5204bb03bda]
      rank_step_bf16_rank2: [26b9fce07147d787]
      rank_step_bf16_rank3: [ec446326ceba12cb]
    evidence: [emulator, cuda]
end: true
