# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.3.0, llvm: 23.0git}
entries:
  default/gfx1250:
    device_ir: 431bb00954d364bcffb209f606b782c1652f930871b99cf1a2ad16d52631a87c
    launcher: 5b207dca1af368e3fbe9ec79110362492799cd98121921c5e04966f186049940
    options: 3bd090c5af077f5df838bd0fb4e3c6030dcddbdc7267de12b00a8c71c36b4545
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 254}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 256}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 257}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 25, spills: 0, scratch: 0, lds: 0, occupancy: 16, instructions: 255}
    names:
      rank_step_bf16_rank0: [7d0a22fcd444ffce]
      rank_step_bf16_rank1: [1137f3ed722d32e0]
      rank_step_bf16_rank2: [901e646588ae3470]
      rank_step_bf16_rank3: [54262b99fea77d2a]
    evidence:
      cases: ce50e2c7f3a7991998bd866a04c7661b28846d2c669780c32a2e4c8f80635818
      passed: [emulator, cuda]
  default/gfx950:
    device_ir: 35ebd3584b92fd0df7fb618941eb1e4ce18c331671f0ea82a7c4f139c6e4a425
    launcher: 5b207dca1af368e3fbe9ec79110362492799cd98121921c5e04966f186049940
    options: e86d412e43a748f904ed86280f0047f9f4d993a4dc198d3362b033ebfe4c2ab3
    kernels:
      rank_step_bf16_rank0: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 229}
      rank_step_bf16_rank1: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 233}
      rank_step_bf16_rank2: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 233}
      rank_step_bf16_rank3: {vgprs: 32, agprs: 0, sgprs: 38, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 232}
    names:
      rank_step_bf16_rank0: [5de4c80512b2f0e4]
      rank_step_bf16_rank1: [2e0ed5204bb03bda]
      rank_step_bf16_rank2: [26b9fce07147d787]
      rank_step_bf16_rank3: [ec446326ceba12cb]
    evidence:
      cases: 529e765cb7758bea816f77aa63305f556f43d61026c5c1459ff34f71d44c738c
      passed: [emulator, cuda]
end: true
