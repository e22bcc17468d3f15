# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  Triton: {release: 3.9.0, llvm: 24.0.0git}
entries:
  bf16-n1024/gfx942:
    device_ir: c09b9a46087eb81fcc7cdd6b500e6d3b407b9c1fdb7904836d938fc743a4f9a4
    launcher: 5acfdfb6105f57ff0aca1906985bbc62240565dd48cc0d29e2f75f54b14663d8
    options: 76331adc8e74c5bb39b9924d82b22af075085a6e9db4f6ee3788cbede792abaf
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 23858a121b914cb4, operations: 217dfe378d888901}
    machine_code: a2bbe02f75af5477
    kernels:
      add_rmsnorm_bf16_n1024_r4_w4: {vgprs: 34, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 522}
      add_rmsnorm_bf16_n1024_r4_w4_ragged: {vgprs: 46, agprs: 0, sgprs: 66, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 927}
    specializations:
      add_rmsnorm_bf16_n1024_r4_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n1024_r4_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n1024/gfx950:
    device_ir: e0efce1d8e3ac0c1c4a91bca94f897b483a78b28d8d4fd399c8c1b11d466f527
    launcher: 5acfdfb6105f57ff0aca1906985bbc62240565dd48cc0d29e2f75f54b14663d8
    options: b7e50e436cde3c097d25f0d57d0b8bdb2b113e604aca9c3d39e5ea48fd3bcfad
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 23858a121b914cb4, operations: 217dfe378d888901}
    machine_code: f4983f9be55c6258
    kernels:
      add_rmsnorm_bf16_n1024_r4_w4: {vgprs: 34, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 351}
      add_rmsnorm_bf16_n1024_r4_w4_ragged: {vgprs: 45, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 709}
    specializations:
      add_rmsnorm_bf16_n1024_r4_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n1024_r4_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n1024/sm_90:
    device_ir: 4c656e756c8d4638be2cf6faeec4309c6bd1382df7d9e4d29be4887061388a18
    launcher: 3fd80f692ffca8f572b77f3c0b71718bb6b028c565f60d4a78c3d3d032ac5437
    options: 9b2f448c4df7275c3338611294b5d9364d325740ef3ec52db8dcfef2fe174669
    launches: {kernels: 5d6b6cde96faac64, scalars: a6699088471871b2, tensors: e283d1c01b18659a, operations: 217dfe378d888901}
    machine_code: 395eca7e6f48f6d4
    kernels:
      add_rmsnorm_bf16_n1024_r1_w4: {vgprs: 30, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 16, occupancy: 16, instructions: 168}
      add_rmsnorm_bf16_n1024_r1_w4_ragged: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 16, occupancy: 16, instructions: 264}
    specializations:
      add_rmsnorm_bf16_n1024_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=1024, vector=8, num_warps=4, num_stages=3'
      add_rmsnorm_bf16_n1024_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=1024, vector=1, num_warps=4, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n16384/gfx942:
    device_ir: 6fb158dd9fd3c8f607db66b1944ee84c7ef62b501c3970402042208cffd9eb52
    launcher: e0f64d7507fb61b017d6debacd17adcdf2c0d23157125653ccd888e405fb0873
    options: b75f72491f5e3ac76a95a32c7073a782e9e4af32236750fe5b639bf52249d293
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: ca6fdbbdc758234b
    kernels:
      add_rmsnorm_bf16_n16384_r1_w16: {vgprs: 36, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 465}
      add_rmsnorm_bf16_n16384_r1_w16_ragged: {vgprs: 82, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 844}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_bf16_n16384_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n16384/gfx950:
    device_ir: 85974b4b5fc09b935763eab6632c4f3e9e008203d8df0abb860b0236e6b08448
    launcher: e0f64d7507fb61b017d6debacd17adcdf2c0d23157125653ccd888e405fb0873
    options: 21e7e970aef34417b9c8ef068226588ebcf883646bc0bea15c2eaeded8b0963c
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: beaab0ccd10baaa0
    kernels:
      add_rmsnorm_bf16_n16384_r1_w16: {vgprs: 36, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 284}
      add_rmsnorm_bf16_n16384_r1_w16_ragged: {vgprs: 84, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 651}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_bf16_n16384_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n16384/sm_90:
    device_ir: e902d74b08af3b38e45e12e34c2f2e529fd806dec1ee3b5350c969c810b94e86
    launcher: 196ff9985d6b49dbb9b286fa91744a1b1326fb3c57ebb643bc9b3a88b7006932
    options: b2fcc08d4ca7f7680e465516bf44f908b8d9c620654b94fe4c33cf6dcdd78e9e
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: 57487ad0ee8f90b8
    kernels:
      add_rmsnorm_bf16_n16384_r1_w32: {vgprs: 34, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 12, instructions: 256}
      add_rmsnorm_bf16_n16384_r1_w32_ragged: {vgprs: 60, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 8, instructions: 504}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w32: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_bf16_n16384_r1_w32_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n4096/gfx942:
    device_ir: c7a9e3aaf2e40443e7ff681f92dc423af0313ab0a3954684e6082ef2c583bc33
    launcher: c2618d4c010600cd20ac117edebe900f050ab29c57e3999c82b0f4605fdab6dc
    options: 76331adc8e74c5bb39b9924d82b22af075085a6e9db4f6ee3788cbede792abaf
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: 09fbe50ed00f9048
    kernels:
      add_rmsnorm_bf16_n4096_r1_w4: {vgprs: 36, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 458}
      add_rmsnorm_bf16_n4096_r1_w4_ragged: {vgprs: 70, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 7, instructions: 823}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n4096_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n4096/gfx950:
    device_ir: 9c368f65bb1999d484ac280d13c95987aabc2954443abeb9c319e2ede17159de
    launcher: c2618d4c010600cd20ac117edebe900f050ab29c57e3999c82b0f4605fdab6dc
    options: b7e50e436cde3c097d25f0d57d0b8bdb2b113e604aca9c3d39e5ea48fd3bcfad
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: 257edc5d6fdca989
    kernels:
      add_rmsnorm_bf16_n4096_r1_w4: {vgprs: 36, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 277}
      add_rmsnorm_bf16_n4096_r1_w4_ragged: {vgprs: 72, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 7, instructions: 629}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n4096_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n4096/sm_90:
    device_ir: f94ada23d51eba3fe32066b77335b045ea33e2584fda1ebc8eadcb62797a114c
    launcher: 3ab39d6b36ada6753c7832093e0d1a4cc7b7bddc3a9e9c37f1c9ae9c69aa2dba
    options: e1a5c9f16fcc298e16d926fffd5375754e22c186bc795a42e9d5615103a160db
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: 11d8c10d1f3bc6df
    kernels:
      add_rmsnorm_bf16_n4096_r1_w8: {vgprs: 34, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 12, instructions: 248}
      add_rmsnorm_bf16_n4096_r1_w8_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 504}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=8, num_stages=3'
      add_rmsnorm_bf16_n4096_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=8, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n8192/gfx942:
    device_ir: ee3bf7483e90025231d3144ea91c8af037aaa8db3662bbd3b157ea61628618a5
    launcher: 48bb1f2e7e7d2aa43cbe857727d391838ef874b2b663b96ee626f05fe6d96bb8
    options: a135fdd2ff0b7df1bc1e5befd0c1469e4c48aec5c06e887776b220c87c91df56
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: 711a52427a5ba7e4
    kernels:
      add_rmsnorm_bf16_n8192_r1_w8: {vgprs: 36, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 462}
      add_rmsnorm_bf16_n8192_r1_w8_ragged: {vgprs: 78, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 6, instructions: 837}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_bf16_n8192_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n8192/gfx950:
    device_ir: 5f5715173810ae047d7a809f8dc98aa7bea9aa99bdd45944309305c7105cc089
    launcher: 48bb1f2e7e7d2aa43cbe857727d391838ef874b2b663b96ee626f05fe6d96bb8
    options: 34488db1b69dd1d52bcbeae8a570658afbe2181ab1e5f8b6a56246e10cd2089f
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: 8176ec69f09ce656
    kernels:
      add_rmsnorm_bf16_n8192_r1_w8: {vgprs: 36, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 281}
      add_rmsnorm_bf16_n8192_r1_w8_ragged: {vgprs: 80, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 6, instructions: 643}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_bf16_n8192_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n8192/sm_90:
    device_ir: 642540550ab45d36bd91cb82e2d1fd9daab0cbd3d924b25a6c8b29e1cc87e1e4
    launcher: 6bec659cf23cb986850ee48c2e8958c3523c687aeaa4972cb61d10db3117bee2
    options: 1ecd2892a04ea034c0a0066d2f691efd4bf8c3d3e91b28d8dcacba871c96be90
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: 30c13fa14b2795d7
    kernels:
      add_rmsnorm_bf16_n8192_r1_w16: {vgprs: 34, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 64, occupancy: 12, instructions: 256}
      add_rmsnorm_bf16_n8192_r1_w16_ragged: {vgprs: 63, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 536}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=16, num_stages=3'
      add_rmsnorm_bf16_n8192_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=16, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n1024/gfx942:
    device_ir: 808541868a3fa29fd5544b28db2c1494aa064395860201cd3abb6cd64c95de96
    launcher: 5a126ae3e0e6233352b261c46917e7415403458c78c4b648e1d59ff9b6a6817b
    options: 76331adc8e74c5bb39b9924d82b22af075085a6e9db4f6ee3788cbede792abaf
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 9c796e6e8fbd61f1, operations: 217dfe378d888901}
    machine_code: d5361fd87c19bc40
    kernels:
      add_rmsnorm_f16_n1024_r4_w4: {vgprs: 34, agprs: 0, sgprs: 34, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 314}
      add_rmsnorm_f16_n1024_r4_w4_ragged: {vgprs: 49, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 793}
    specializations:
      add_rmsnorm_f16_n1024_r4_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n1024_r4_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n1024/gfx950:
    device_ir: b9c63c5f14eb8fac4787add50820d683a1e185ad10ad68b977ec54b5d468133e
    launcher: 5a126ae3e0e6233352b261c46917e7415403458c78c4b648e1d59ff9b6a6817b
    options: b7e50e436cde3c097d25f0d57d0b8bdb2b113e604aca9c3d39e5ea48fd3bcfad
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 9c796e6e8fbd61f1, operations: 217dfe378d888901}
    machine_code: d8b3eb90286c578f
    kernels:
      add_rmsnorm_f16_n1024_r4_w4: {vgprs: 34, agprs: 0, sgprs: 36, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 309}
      add_rmsnorm_f16_n1024_r4_w4_ragged: {vgprs: 45, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 686}
    specializations:
      add_rmsnorm_f16_n1024_r4_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n1024_r4_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n1024/sm_90:
    device_ir: c2ce91e49feb1dfa802457d655f930d96fcde35149e7b9d132a046522b0df267
    launcher: 830cbee1b252cb94581cac34171c0df6dd5a9c95c2edca9702c2be58a1814593
    options: 9b2f448c4df7275c3338611294b5d9364d325740ef3ec52db8dcfef2fe174669
    launches: {kernels: 5d6b6cde96faac64, scalars: 6a95479533701c80, tensors: c24c1df79b47d5f8, operations: 217dfe378d888901}
    machine_code: f0290034fdbcf7e7
    kernels:
      add_rmsnorm_f16_n1024_r2_w4: {vgprs: 34, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 12, instructions: 264}
      add_rmsnorm_f16_n1024_r2_w4_ragged: {vgprs: 56, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 9, instructions: 496}
    specializations:
      add_rmsnorm_f16_n1024_r2_w4: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=2, max_width=1024, vector=8, num_warps=4, num_stages=3'
      add_rmsnorm_f16_n1024_r2_w4_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=2, max_width=1024, vector=1, num_warps=4, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n16384/gfx942:
    device_ir: a6feb7c80ca2f1b8b2f7547fd0cab70e388c8cd6fe6f0e0dd855c33f14465463
    launcher: 5a34cd606e6a7ac2fa5ac21295b31d1912ed534f009296aa1871a5dcbb760715
    options: b75f72491f5e3ac76a95a32c7073a782e9e4af32236750fe5b639bf52249d293
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: ac87c3d5424ff835
    kernels:
      add_rmsnorm_f16_n16384_r1_w16: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 260}
      add_rmsnorm_f16_n16384_r1_w16_ragged: {vgprs: 87, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 714}
    specializations:
      add_rmsnorm_f16_n16384_r1_w16: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_f16_n16384_r1_w16_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n16384/gfx950:
    device_ir: 8d1b1dacfc0b70f4bc371ad43b796dca790525d54925b6e4f780793bcf672522
    launcher: 5a34cd606e6a7ac2fa5ac21295b31d1912ed534f009296aa1871a5dcbb760715
    options: 21e7e970aef34417b9c8ef068226588ebcf883646bc0bea15c2eaeded8b0963c
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: 7186faa759e578c9
    kernels:
      add_rmsnorm_f16_n16384_r1_w16: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 244}
      add_rmsnorm_f16_n16384_r1_w16_ragged: {vgprs: 81, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 627}
    specializations:
      add_rmsnorm_f16_n16384_r1_w16: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_f16_n16384_r1_w16_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n16384/sm_90:
    device_ir: b3dc7cac5b0f6d81ff041fb568fa14abcc30d0ab74d61bd2326378e7f6ebff43
    launcher: 12585b377b411d887b7bcce4414ca6cc6408be0118e2c5f09853ee38eba8b02c
    options: b2fcc08d4ca7f7680e465516bf44f908b8d9c620654b94fe4c33cf6dcdd78e9e
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: 4e30715fecdfe553
    kernels:
      add_rmsnorm_f16_n16384_r1_w32: {vgprs: 34, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 12, instructions: 240}
      add_rmsnorm_f16_n16384_r1_w32_ragged: {vgprs: 55, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 9, instructions: 504}
    specializations:
      add_rmsnorm_f16_n16384_r1_w32: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_f16_n16384_r1_w32_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n4096/gfx942:
    device_ir: 15d9f2a643ff479092442faa7232f11184c715974bf398afa0e3e77c62c98a41
    launcher: 70301605750003fc2a5ffe52d60f21d093d47bc948e4e2f4dbfb766690bc0763
    options: 76331adc8e74c5bb39b9924d82b22af075085a6e9db4f6ee3788cbede792abaf
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: 3860ba9094619ea0
    kernels:
      add_rmsnorm_f16_n4096_r1_w4: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 253}
      add_rmsnorm_f16_n4096_r1_w4_ragged: {vgprs: 73, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 16, occupancy: 6, instructions: 693}
    specializations:
      add_rmsnorm_f16_n4096_r1_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n4096_r1_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n4096/gfx950:
    device_ir: 6db415c1c8324b8a929ebf1fa31e1a6f2d9f470a5da90e597b4645f612c138a3
    launcher: 70301605750003fc2a5ffe52d60f21d093d47bc948e4e2f4dbfb766690bc0763
    options: b7e50e436cde3c097d25f0d57d0b8bdb2b113e604aca9c3d39e5ea48fd3bcfad
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: 869d2baf68603d43
    kernels:
      add_rmsnorm_f16_n4096_r1_w4: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 237}
      add_rmsnorm_f16_n4096_r1_w4_ragged: {vgprs: 69, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 7, instructions: 605}
    specializations:
      add_rmsnorm_f16_n4096_r1_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n4096_r1_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n4096/sm_90:
    device_ir: 29f526073eeb5299fa15dc34624d5843b6653859b57a169397f228c66693d373
    launcher: b04036c03c27f113ff0c589dfb1ce79aad40fbd9903f1a57fa2662e7df0929b4
    options: e1a5c9f16fcc298e16d926fffd5375754e22c186bc795a42e9d5615103a160db
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: ae311bad6746dbcf
    kernels:
      add_rmsnorm_f16_n4096_r1_w8: {vgprs: 33, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 12, instructions: 232}
      add_rmsnorm_f16_n4096_r1_w8_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 496}
    specializations:
      add_rmsnorm_f16_n4096_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=8, num_stages=3'
      add_rmsnorm_f16_n4096_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=8, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n8192/gfx942:
    device_ir: 0a15c03c8d351e17d0f0080e3d12ef4ce92b84614a5a0421b55756f02fe75db7
    launcher: b8d77f52f2a69919782a0982881238985d4bb0443dcc7ef274a712273c25afdc
    options: a135fdd2ff0b7df1bc1e5befd0c1469e4c48aec5c06e887776b220c87c91df56
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: df913dfdbce52f0a
    kernels:
      add_rmsnorm_f16_n8192_r1_w8: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 257}
      add_rmsnorm_f16_n8192_r1_w8_ragged: {vgprs: 82, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 32, occupancy: 5, instructions: 707}
    specializations:
      add_rmsnorm_f16_n8192_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_f16_n8192_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n8192/gfx950:
    device_ir: e26be6f45c0be48fcf7af10eb18b3975378e58678e24c5af900a73c66f9e0a0a
    launcher: b8d77f52f2a69919782a0982881238985d4bb0443dcc7ef274a712273c25afdc
    options: 34488db1b69dd1d52bcbeae8a570658afbe2181ab1e5f8b6a56246e10cd2089f
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: 374baadc2a21b4f3
    kernels:
      add_rmsnorm_f16_n8192_r1_w8: {vgprs: 34, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 241}
      add_rmsnorm_f16_n8192_r1_w8_ragged: {vgprs: 77, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 6, instructions: 619}
    specializations:
      add_rmsnorm_f16_n8192_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_f16_n8192_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n8192/sm_90:
    device_ir: dcb9ec4b4e5e0b18a32f022febcae2702414639e41a59cecdc450f48aaf597a9
    launcher: 4db71a2deda345df40c218de611619aefdf0ef002b440db60ef761642713aa26
    options: b2fcc08d4ca7f7680e465516bf44f908b8d9c620654b94fe4c33cf6dcdd78e9e
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: cc21b26af0ff065d
    kernels:
      add_rmsnorm_f16_n8192_r1_w32: {vgprs: 31, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 16, instructions: 160}
      add_rmsnorm_f16_n8192_r1_w32_ragged: {vgprs: 37, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 12, instructions: 264}
    specializations:
      add_rmsnorm_f16_n8192_r1_w32: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_f16_n8192_r1_w32_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
end: true
