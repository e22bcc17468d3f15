# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  IR: {release: text, llvm: 24.0git}
entries:
  test_decay_step[1-64]/gfx942:
    device_ir: 4a1b5bbf773fceda4f376e0d923683566be2d410143d703823ccb175f4fd01c0
    launcher: f0af2c159e565b92a860fcbedee37f2e71f10c697235a9e36ca0f18a7980a47c
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: ccb462c13299334c, tensors: 8e4a090704e7b1e7, operations: cf1cbb66a638b486}
    tape: b3c648edf2843ca8
    kernels:
      decay_step: {vgprs: 8, agprs: 0, sgprs: 17, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 52}
    reach: {decay_step argument 0: no limit, decay_step argument 1: no limit, decay_step argument 2: no limit}
    evidence: [own-assertions]
  test_decay_step[1-64]/gfx950:
    device_ir: 4a1b5bbf773fceda4f376e0d923683566be2d410143d703823ccb175f4fd01c0
    launcher: f0af2c159e565b92a860fcbedee37f2e71f10c697235a9e36ca0f18a7980a47c
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: ccb462c13299334c, tensors: 8e4a090704e7b1e7, operations: cf1cbb66a638b486}
    tape: b3c648edf2843ca8
    kernels:
      decay_step: {vgprs: 8, agprs: 0, sgprs: 17, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 52}
    reach: {decay_step argument 0: no limit, decay_step argument 1: no limit, decay_step argument 2: no limit}
    evidence: [own-assertions]
  test_decay_step[5-192]/gfx942:
    device_ir: 897be1a96fca2395e5d460b11e8e1198afc05bbff19e54f8ff8608239a244a82
    launcher: f0af2c159e565b92a860fcbedee37f2e71f10c697235a9e36ca0f18a7980a47c
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 29a2a888d8383d32, tensors: 13831fbcf6a73920, operations: cf1cbb66a638b486}
    tape: c4c85af33d756b08
    kernels:
      decay_step: {vgprs: 13, agprs: 0, sgprs: 16, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 66}
    reach: {decay_step argument 0: no limit, decay_step argument 1: no limit, decay_step argument 2: no limit}
    evidence: [own-assertions]
  test_decay_step[5-192]/gfx950:
    device_ir: 897be1a96fca2395e5d460b11e8e1198afc05bbff19e54f8ff8608239a244a82
    launcher: f0af2c159e565b92a860fcbedee37f2e71f10c697235a9e36ca0f18a7980a47c
    options: 022b7361d89c8c41ba4f9b47e248b490d8df5f03a707527e557531d7a1c5d62b
    launches: {kernels: 043f347c2cdc0d8c, scalars: 29a2a888d8383d32, tensors: 13831fbcf6a73920, operations: cf1cbb66a638b486}
    tape: c4c85af33d756b08
    kernels:
      decay_step: {vgprs: 13, agprs: 0, sgprs: 16, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 66}
    reach: {decay_step argument 0: no limit, decay_step argument 1: no limit, decay_step argument 2: no limit}
    evidence: [own-assertions]
end: true
