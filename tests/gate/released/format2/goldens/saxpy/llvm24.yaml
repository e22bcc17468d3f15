# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 2
toolchain:
  FlyDSL: {release: 0.5.0, llvm: 24.0git}
entries:
  b256/gfx942:
    device_ir: 03ead49459a264a024720d6c71c884a31613b49c7e4ce566f26957ba785b4172
    launcher: decd20ec543bcac76518157e65996c4fa3b38701f45315ab60e492e65018f796
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: f7786bcd16c04d9e, tensors: 6f257e37686a2e53, operations: cf1cbb66a638b486}
    kernels:
      saxpy_kernel_0: {vgprs: 5, agprs: 0, sgprs: 14, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 23}
    reach: {out: 8 GiB, x: 8 GiB, y: 8 GiB}
    evidence: [emulator]
  b256/gfx950:
    device_ir: 03ead49459a264a024720d6c71c884a31613b49c7e4ce566f26957ba785b4172
    launcher: decd20ec543bcac76518157e65996c4fa3b38701f45315ab60e492e65018f796
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: f7786bcd16c04d9e, tensors: 6f257e37686a2e53, operations: cf1cbb66a638b486}
    kernels:
      saxpy_kernel_0: {vgprs: 5, agprs: 0, sgprs: 14, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 23}
    reach: {out: 8 GiB, x: 8 GiB, y: 8 GiB}
    evidence: [emulator]
  b64/gfx942:
    device_ir: 7a561aaee98e1b97f84c4000de24b62c4829e5380dbcd463b9573abc00ba8a94
    launcher: e5e486d6345e8200275470b5d71dd4b3da7739beef6edc59e65f957eb6abedd0
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    launches: {kernels: 043f347c2cdc0d8c, scalars: f7786bcd16c04d9e, tensors: 6f257e37686a2e53, operations: cf1cbb66a638b486}
    kernels:
      saxpy_kernel_0: {vgprs: 5, agprs: 0, sgprs: 14, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 23}
    reach: {out: 8 GiB, x: 8 GiB, y: 8 GiB}
    evidence: [emulator]
  b64/gfx950:
    device_ir: 7a561aaee98e1b97f84c4000de24b62c4829e5380dbcd463b9573abc00ba8a94
    launcher: e5e486d6345e8200275470b5d71dd4b3da7739beef6edc59e65f957eb6abedd0
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    launches: {kernels: 043f347c2cdc0d8c, scalars: f7786bcd16c04d9e, tensors: 6f257e37686a2e53, operations: cf1cbb66a638b486}
    kernels:
      saxpy_kernel_0: {vgprs: 5, agprs: 0, sgprs: 14, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 23}
    reach: {out: 8 GiB, x: 8 GiB, y: 8 GiB}
    evidence: [emulator]
end: true
