# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 3
toolchain:
  Triton: {release: 3.6.0, llvm: 22.0.0git}
entries:
  bf16-n1024/gfx942:
    device_ir: f8607d127065ce2ec7c29f081896c49541bf6c793af82a8abc773a3521525cd6
    launcher: 5acfdfb6105f57ff0aca1906985bbc62240565dd48cc0d29e2f75f54b14663d8
    options: e663fd690096c11dd6620ebdcfe443c901ea98441fc13463c8973bb5c7c338d8
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 23858a121b914cb4, operations: 217dfe378d888901}
    machine_code: 9f62b4641b25d111
    kernels:
      add_rmsnorm_bf16_n1024_r4_w4: {vgprs: 42, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 539}
      add_rmsnorm_bf16_n1024_r4_w4_ragged: {vgprs: 56, agprs: 0, sgprs: 66, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 914}
    specializations:
      add_rmsnorm_bf16_n1024_r4_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n1024_r4_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n1024/gfx950:
    device_ir: 558f6d7030638b69e6c11bee00b5a7a67f5f9a809f6762d9d5e09ba784f5aa25
    launcher: 5acfdfb6105f57ff0aca1906985bbc62240565dd48cc0d29e2f75f54b14663d8
    options: 0a60b4027e1345fec079fa07223e5ffd1b353e215c7b971cdea33d00ca507ffe
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 23858a121b914cb4, operations: 217dfe378d888901}
    machine_code: 9e183161ea89ffcd
    kernels:
      add_rmsnorm_bf16_n1024_r4_w4: {vgprs: 42, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 365}
      add_rmsnorm_bf16_n1024_r4_w4_ragged: {vgprs: 58, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 731}
    specializations:
      add_rmsnorm_bf16_n1024_r4_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n1024_r4_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n1024/sm_90:
    device_ir: 75c55b0509a35c919e8f1911a4138f81c2e60404f053caa54e26e648a0e7893e
    launcher: 3fd80f692ffca8f572b77f3c0b71718bb6b028c565f60d4a78c3d3d032ac5437
    options: 1fc0163e83917a53200be6a348ae0550ade26d69cc8f76df9e1ab62c6eddbd06
    launches: {kernels: 5d6b6cde96faac64, scalars: a6699088471871b2, tensors: e283d1c01b18659a, operations: 217dfe378d888901}
    machine_code: 89ff1478737ba9a4
    kernels:
      add_rmsnorm_bf16_n1024_r1_w4: {vgprs: 29, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 16, occupancy: 16, instructions: 168}
      add_rmsnorm_bf16_n1024_r1_w4_ragged: {vgprs: 38, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 16, occupancy: 12, instructions: 272}
    specializations:
      add_rmsnorm_bf16_n1024_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=1024, vector=8, num_warps=4, num_stages=3'
      add_rmsnorm_bf16_n1024_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=1024, vector=1, num_warps=4, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n16384/gfx942:
    device_ir: 1c8b4d066bc149ea3d30df8c291111bc9d37fc8ee4b5a4ab7feca7465d0c91ad
    launcher: e0f64d7507fb61b017d6debacd17adcdf2c0d23157125653ccd888e405fb0873
    options: 044cea70a8ffefb3ba9bbe62cc10e67d0287d19fb09f58d7c98f637affc7e571
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: 2ca92bc2a60efea3
    kernels:
      add_rmsnorm_bf16_n16384_r1_w16: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 503}
      add_rmsnorm_bf16_n16384_r1_w16_ragged: {vgprs: 82, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 876}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_bf16_n16384_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n16384/gfx950:
    device_ir: 4f1f1f43ceefce8e00c3eb5955ff774e53ff2d85102c636a2f1d4ae10e945433
    launcher: e0f64d7507fb61b017d6debacd17adcdf2c0d23157125653ccd888e405fb0873
    options: e8604cffbe22bb664ec6f7ee68ed5dffe23239a2dc818678782ef9835cf73c3d
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: dd34a6b034692679
    kernels:
      add_rmsnorm_bf16_n16384_r1_w16: {vgprs: 38, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 326}
      add_rmsnorm_bf16_n16384_r1_w16_ragged: {vgprs: 82, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 678}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_bf16_n16384_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n16384/sm_90:
    device_ir: 9f917acd7d3818843d223961a4b6f19a523c098dd53d40e2c720b18097d3e0e4
    launcher: 196ff9985d6b49dbb9b286fa91744a1b1326fb3c57ebb643bc9b3a88b7006932
    options: 8cac2c1a2dd817620562288212da96d70b361514b62a8b2def52116d6357ac09
    launches: {kernels: 8d4658a36266cdf0, scalars: 784f5bb89ae451a9, tensors: 884d4382fee8a59f, operations: 4eceefa0f0e75652}
    machine_code: 1b825c7314eb7907
    kernels:
      add_rmsnorm_bf16_n16384_r1_w32: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 16, instructions: 256}
      add_rmsnorm_bf16_n16384_r1_w32_ragged: {vgprs: 55, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 9, instructions: 504}
    specializations:
      add_rmsnorm_bf16_n16384_r1_w32: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_bf16_n16384_r1_w32_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n4096/gfx942:
    device_ir: 195b6285a87151a072f12a045eec29a5f193e30c10add27efc1361a976c569b8
    launcher: c2618d4c010600cd20ac117edebe900f050ab29c57e3999c82b0f4605fdab6dc
    options: e663fd690096c11dd6620ebdcfe443c901ea98441fc13463c8973bb5c7c338d8
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: 45c25bcfd93f2793
    kernels:
      add_rmsnorm_bf16_n4096_r1_w4: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 491}
      add_rmsnorm_bf16_n4096_r1_w4_ragged: {vgprs: 74, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 6, instructions: 858}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n4096_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n4096/gfx950:
    device_ir: 11503972c3da556a923120a1534e3b667fc646b91c361fe35278807ec436d42f
    launcher: c2618d4c010600cd20ac117edebe900f050ab29c57e3999c82b0f4605fdab6dc
    options: 0a60b4027e1345fec079fa07223e5ffd1b353e215c7b971cdea33d00ca507ffe
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: a428735049645baf
    kernels:
      add_rmsnorm_bf16_n4096_r1_w4: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 316}
      add_rmsnorm_bf16_n4096_r1_w4_ragged: {vgprs: 74, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 6, instructions: 660}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w4: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_bf16_n4096_r1_w4_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n4096/sm_90:
    device_ir: 5412de9ee61bce0b156fd5a37ea6a55c42d966b3d82c3a8a585a7d3986ec153e
    launcher: 3ab39d6b36ada6753c7832093e0d1a4cc7b7bddc3a9e9c37f1c9ae9c69aa2dba
    options: dcdb51f285512e22dec599c60ef07c3a4cac605aa5057ecd080fea4605c918ed
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 67c4352828ccfd1b, operations: 217dfe378d888901}
    machine_code: 86021da7afea0006
    kernels:
      add_rmsnorm_bf16_n4096_r1_w8: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 16, instructions: 256}
      add_rmsnorm_bf16_n4096_r1_w8_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 488}
    specializations:
      add_rmsnorm_bf16_n4096_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=8, num_stages=3'
      add_rmsnorm_bf16_n4096_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=8, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  bf16-n8192/gfx942:
    device_ir: d951f2ae7735c30dda78a598015782c6e80b62191a7c2304ca303ba45e930cc0
    launcher: 48bb1f2e7e7d2aa43cbe857727d391838ef874b2b663b96ee626f05fe6d96bb8
    options: ad25fe87ca70a4e3c302d1d45cb7c8b17711d74183fb831f67af54cd8178862a
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: df4b767ea04e0ca7
    kernels:
      add_rmsnorm_bf16_n8192_r1_w8: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 497}
      add_rmsnorm_bf16_n8192_r1_w8_ragged: {vgprs: 81, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 5, instructions: 872}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_bf16_n8192_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n8192/gfx950:
    device_ir: 60da17ac5ae952f4058d5ea9a08c99e166c85ec43753518c7c17e9bbdd056a58
    launcher: 48bb1f2e7e7d2aa43cbe857727d391838ef874b2b663b96ee626f05fe6d96bb8
    options: 16f9938e39a62e1ecc7d6003eedde3ad9fe7378c647a060a57f4807646bfbf24
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: e37cb2ab4de91897
    kernels:
      add_rmsnorm_bf16_n8192_r1_w8: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 322}
      add_rmsnorm_bf16_n8192_r1_w8_ragged: {vgprs: 82, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 5, instructions: 671}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w8: 'x, residual, weight, out: *bf16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_bf16_n8192_r1_w8_ragged: 'x, residual, weight, out: *bf16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  bf16-n8192/sm_90:
    device_ir: 7a054d465ed386b07b53a3903e7bfc913310893241f9066df9c784548c0ef633
    launcher: 6bec659cf23cb986850ee48c2e8958c3523c687aeaa4972cb61d10db3117bee2
    options: 4b2487dfdf11b75168de7b3e4ccd0f73314b647ffdec112097af90dcabc337c4
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 2ba050f32a9c3655, operations: 217dfe378d888901}
    machine_code: 9954acea07228d0b
    kernels:
      add_rmsnorm_bf16_n8192_r1_w16: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 64, occupancy: 16, instructions: 256}
      add_rmsnorm_bf16_n8192_r1_w16_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 520}
    specializations:
      add_rmsnorm_bf16_n8192_r1_w16: 'x, residual, weight, out: *bf16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=16, num_stages=3'
      add_rmsnorm_bf16_n8192_r1_w16_ragged: 'x, residual, weight, out: *bf16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=16, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n1024/gfx942:
    device_ir: 238a2fbcf50e9517a56cff5b7e7e13ca5586918c72e489634d366b6e7463e0f2
    launcher: 5a126ae3e0e6233352b261c46917e7415403458c78c4b648e1d59ff9b6a6817b
    options: e663fd690096c11dd6620ebdcfe443c901ea98441fc13463c8973bb5c7c338d8
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 9c796e6e8fbd61f1, operations: 217dfe378d888901}
    machine_code: 74f1b0aedb996a9e
    kernels:
      add_rmsnorm_f16_n1024_r4_w4: {vgprs: 42, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 343}
      add_rmsnorm_f16_n1024_r4_w4_ragged: {vgprs: 57, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 794}
    specializations:
      add_rmsnorm_f16_n1024_r4_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n1024_r4_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n1024/gfx950:
    device_ir: d7f539efeb003b41cb044c7239651d9ea7295252447a9ab126b06dfbc69bcac4
    launcher: 5a126ae3e0e6233352b261c46917e7415403458c78c4b648e1d59ff9b6a6817b
    options: 0a60b4027e1345fec079fa07223e5ffd1b353e215c7b971cdea33d00ca507ffe
    launches: {kernels: 733348fbf163b33e, scalars: abee458945c08bf1, tensors: 9c796e6e8fbd61f1, operations: 217dfe378d888901}
    machine_code: 32a80662253b3056
    kernels:
      add_rmsnorm_f16_n1024_r4_w4: {vgprs: 42, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 4096, occupancy: 8, instructions: 325}
      add_rmsnorm_f16_n1024_r4_w4_ragged: {vgprs: 54, agprs: 0, sgprs: 64, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 730}
    specializations:
      add_rmsnorm_f16_n1024_r4_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n1024_r4_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=4, max_width=1024, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n1024/sm_90:
    device_ir: ff92d816fef8d966125f9319eae3010893f673599d2263e6987a6f73755ada3e
    launcher: 830cbee1b252cb94581cac34171c0df6dd5a9c95c2edca9702c2be58a1814593
    options: 1fc0163e83917a53200be6a348ae0550ade26d69cc8f76df9e1ab62c6eddbd06
    launches: {kernels: 5d6b6cde96faac64, scalars: 6a95479533701c80, tensors: c24c1df79b47d5f8, operations: 217dfe378d888901}
    machine_code: a7307a2203efef2a
    kernels:
      add_rmsnorm_f16_n1024_r2_w4: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 16, instructions: 272}
      add_rmsnorm_f16_n1024_r2_w4_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 528}
    specializations:
      add_rmsnorm_f16_n1024_r2_w4: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=2, max_width=1024, vector=8, num_warps=4, num_stages=3'
      add_rmsnorm_f16_n1024_r2_w4_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=2, max_width=1024, vector=1, num_warps=4, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n16384/gfx942:
    device_ir: 07eeadf1c459d978bbeaf6d9dae374e7c92821dcbc4ce3979a53e2b70fd74faf
    launcher: 5a34cd606e6a7ac2fa5ac21295b31d1912ed534f009296aa1871a5dcbb760715
    options: 044cea70a8ffefb3ba9bbe62cc10e67d0287d19fb09f58d7c98f637affc7e571
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: 09fc67be73575232
    kernels:
      add_rmsnorm_f16_n16384_r1_w16: {vgprs: 38, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 302}
      add_rmsnorm_f16_n16384_r1_w16_ragged: {vgprs: 83, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 64, occupancy: 5, instructions: 736}
    specializations:
      add_rmsnorm_f16_n16384_r1_w16: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_f16_n16384_r1_w16_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n16384/gfx950:
    device_ir: 0b4e0c980ca348830d168367cac5c542c96350973a7e29740bbdec988e4f3787
    launcher: 5a34cd606e6a7ac2fa5ac21295b31d1912ed534f009296aa1871a5dcbb760715
    options: e8604cffbe22bb664ec6f7ee68ed5dffe23239a2dc818678782ef9835cf73c3d
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: 806de82926005f0d
    kernels:
      add_rmsnorm_f16_n16384_r1_w16: {vgprs: 38, agprs: 0, sgprs: 30, spills: 0, scratch: 0, lds: 64, occupancy: 8, instructions: 286}
      add_rmsnorm_f16_n16384_r1_w16_ragged: {vgprs: 80, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 64, occupancy: 6, instructions: 678}
    specializations:
      add_rmsnorm_f16_n16384_r1_w16: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=16, num_stages=2'
      add_rmsnorm_f16_n16384_r1_w16_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=16, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n16384/sm_90:
    device_ir: 997cdaebf7895fe8b31eb8e02256dd20cc36709124eb7f79156657b38850e82d
    launcher: 12585b377b411d887b7bcce4414ca6cc6408be0118e2c5f09853ee38eba8b02c
    options: 8cac2c1a2dd817620562288212da96d70b361514b62a8b2def52116d6357ac09
    launches: {kernels: 5d6b6cde96faac64, scalars: 9e16357c588fcaa4, tensors: 2218c9b33bcf81d0, operations: 217dfe378d888901}
    machine_code: 8054aa9072d88128
    kernels:
      add_rmsnorm_f16_n16384_r1_w32: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 16, instructions: 232}
      add_rmsnorm_f16_n16384_r1_w32_ragged: {vgprs: 53, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 9, instructions: 504}
    specializations:
      add_rmsnorm_f16_n16384_r1_w32: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_f16_n16384_r1_w32_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=16384, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n4096/gfx942:
    device_ir: 83b9cc2aa853b9999ee3ae9e32943d739c1baf9b5bcd79575477889e645da576
    launcher: 70301605750003fc2a5ffe52d60f21d093d47bc948e4e2f4dbfb766690bc0763
    options: e663fd690096c11dd6620ebdcfe443c901ea98441fc13463c8973bb5c7c338d8
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: 7f7df283d6ec508e
    kernels:
      add_rmsnorm_f16_n4096_r1_w4: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 290}
      add_rmsnorm_f16_n4096_r1_w4_ragged: {vgprs: 74, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 16, occupancy: 6, instructions: 718}
    specializations:
      add_rmsnorm_f16_n4096_r1_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n4096_r1_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n4096/gfx950:
    device_ir: fbb5faa063a44266464406a976c4f189449774e7cbcef006a67053b4556c36cb
    launcher: 70301605750003fc2a5ffe52d60f21d093d47bc948e4e2f4dbfb766690bc0763
    options: 0a60b4027e1345fec079fa07223e5ffd1b353e215c7b971cdea33d00ca507ffe
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: 2edf6f400741d5d0
    kernels:
      add_rmsnorm_f16_n4096_r1_w4: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 16, occupancy: 8, instructions: 274}
      add_rmsnorm_f16_n4096_r1_w4_ragged: {vgprs: 72, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 16, occupancy: 7, instructions: 660}
    specializations:
      add_rmsnorm_f16_n4096_r1_w4: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=4, num_stages=2'
      add_rmsnorm_f16_n4096_r1_w4_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=4, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n4096/sm_90:
    device_ir: 8006e96f590d106c67a9388e7c00c8bf0d313efe39d67e64d6ae7845e64bf8a2
    launcher: b04036c03c27f113ff0c589dfb1ce79aad40fbd9903f1a57fa2662e7df0929b4
    options: dcdb51f285512e22dec599c60ef07c3a4cac605aa5057ecd080fea4605c918ed
    launches: {kernels: 6856eedd12e5ae6c, scalars: a9f3c84e5a241171, tensors: 3bfc133fb7a3bb2c, operations: 217dfe378d888901}
    machine_code: 729b660ee8f56ae3
    kernels:
      add_rmsnorm_f16_n4096_r1_w8: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 16, instructions: 232}
      add_rmsnorm_f16_n4096_r1_w8_ragged: {vgprs: 64, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 504}
    specializations:
      add_rmsnorm_f16_n4096_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=8, num_warps=8, num_stages=3'
      add_rmsnorm_f16_n4096_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=4096, vector=1, num_warps=8, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
  f16-n8192/gfx942:
    device_ir: f188e6c1431fc25408b16700a1ccbf23f6df752ab58e296f17f7b8c01366a143
    launcher: b8d77f52f2a69919782a0982881238985d4bb0443dcc7ef274a712273c25afdc
    options: ad25fe87ca70a4e3c302d1d45cb7c8b17711d74183fb831f67af54cd8178862a
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: 40c219ae7377aa09
    kernels:
      add_rmsnorm_f16_n8192_r1_w8: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 296}
      add_rmsnorm_f16_n8192_r1_w8_ragged: {vgprs: 83, agprs: 0, sgprs: 86, spills: 0, scratch: 0, lds: 32, occupancy: 5, instructions: 731}
    specializations:
      add_rmsnorm_f16_n8192_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_f16_n8192_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n8192/gfx950:
    device_ir: 31422cf04f4a268b521b6b0c534ceaa6b06fbc74bb3c3adf13f304cc4f6d0b6b
    launcher: b8d77f52f2a69919782a0982881238985d4bb0443dcc7ef274a712273c25afdc
    options: 16f9938e39a62e1ecc7d6003eedde3ad9fe7378c647a060a57f4807646bfbf24
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: 48e82ddd461e85e2
    kernels:
      add_rmsnorm_f16_n8192_r1_w8: {vgprs: 38, agprs: 0, sgprs: 31, spills: 0, scratch: 0, lds: 32, occupancy: 8, instructions: 280}
      add_rmsnorm_f16_n8192_r1_w8_ragged: {vgprs: 80, agprs: 0, sgprs: 88, spills: 0, scratch: 0, lds: 32, occupancy: 6, instructions: 671}
    specializations:
      add_rmsnorm_f16_n8192_r1_w8: 'x, residual, weight, out: *fp16, aligned to 16, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=8, num_stages=2'
      add_rmsnorm_f16_n8192_r1_w8_ragged: 'x, residual, weight, out: *fp16, unaligned, in any storage; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=8, num_stages=2'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator]
  f16-n8192/sm_90:
    device_ir: e8cb895b40cc0cfa853c24768fddcb7ee3aefdf69522ad594be003e79572e704
    launcher: 4db71a2deda345df40c218de611619aefdf0ef002b440db60ef761642713aa26
    options: 8cac2c1a2dd817620562288212da96d70b361514b62a8b2def52116d6357ac09
    launches: {kernels: 6856eedd12e5ae6c, scalars: d2a88cda39d303e8, tensors: 70423e4ef309ab9a, operations: 217dfe378d888901}
    machine_code: aa89a977963317b9
    kernels:
      add_rmsnorm_f16_n8192_r1_w32: {vgprs: 28, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 16, instructions: 160}
      add_rmsnorm_f16_n8192_r1_w32_ragged: {vgprs: 32, agprs: 0, sgprs: 0, spills: 0, scratch: 0, lds: 128, occupancy: 16, instructions: 264}
    specializations:
      add_rmsnorm_f16_n8192_r1_w32: 'x, residual, weight, out: *fp16, aligned to 16; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=8, num_warps=32, num_stages=3'
      add_rmsnorm_f16_n8192_r1_w32_ragged: 'x, residual, weight, out: *fp16, unaligned; rows, width, x_stride, residual_stride, out_stride: i32; eps: fp32; tile_rows=1, max_width=8192, vector=1, num_warps=32, num_stages=3'
    reach: {out: no limit, residual: no limit, weight: no limit, x: no limit}
    evidence: [emulator, cuda]
end: true
