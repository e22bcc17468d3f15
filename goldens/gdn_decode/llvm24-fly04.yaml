# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.
format: 1
toolchain: {flydsl: 0.4.2, llvm: 24.0git}
entries:
  w1k8v1-bf16/gfx942:
    device_ir: 5c9bfaf230e81ce581d0039adec91873ca571ebc75a5674429305d6bc487f57a
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 1329}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [16d6fd378f289583]
    evidence:
      cases: d0f4ee274e7b90352b1c6e0efc6d8e8c31cfb138c39d93d656fcee7a9d3f725d
      passed: [emulator, cuda]
  w1k8v1-bf16/gfx950:
    device_ir: 5c9bfaf230e81ce581d0039adec91873ca571ebc75a5674429305d6bc487f57a
    launcher: aa6ae9c3b9b2a8d27207946275fba010af9b86290749274f2fdf811bb5479e5b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 954}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w1_k8_v1: [3414525973f404b5]
    evidence:
      cases: a99bbae5272c5ebc6d7077e25093c168aa028d6917dd7055535b1f669eec69e3
      passed: [emulator, cuda]
  w1k8v1-f16/gfx942:
    device_ir: fdf4634a54d1d2b5fb404e8de04f58e16d68f3b813af408dc9bde55e98271a81
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 159, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 1035}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [19298c730035284f]
    evidence:
      cases: 3591b85ea8a446cafb68a844b938ca6abc23fe2893cb760c2fcd963f7f937bf4
      passed: [emulator, cuda]
  w1k8v1-f16/gfx950:
    device_ir: fdf4634a54d1d2b5fb404e8de04f58e16d68f3b813af408dc9bde55e98271a81
    launcher: f1dff9e299038a201c1196a993442536f278c901574ec1a3d14891ddd72a36ee
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: {vgprs: 158, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 3, instructions: 949}
    names:
      gdn_decode_f16_state_f16_d128x128_w1_k8_v1: [6af96bb225efc8c1]
    evidence:
      cases: fc8cc13640832ba3df0d48bfc5b86a96928ba83e581e25694571f52423a478df
      passed: [emulator, cuda]
  w1k8v1-f32state/gfx942:
    device_ir: b0864c4b3d967e115b36393194bce4d7278444317b03cc74df178a7c78c5d563
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 126, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 680}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [d276d45a3a6926aa]
    evidence:
      cases: a5563b259d0e10acbc07e2f1461f6bf4708cebfce646514655a65781be57c7ad
      passed: [emulator, cuda]
  w1k8v1-f32state/gfx950:
    device_ir: b0864c4b3d967e115b36393194bce4d7278444317b03cc74df178a7c78c5d563
    launcher: cf5071e1fdff9520376e73d8d6c9e1e6adedcbf5dc7e155e4094d8431e14215b
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: {vgprs: 126, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 668}
    names:
      gdn_decode_bf16_state_f32_d128x128_w1_k8_v1: [72c17262a8decc6d]
    evidence:
      cases: 7de863619ba390998e1d00f5026b48a0ea0314599ea2a418b1bc4f38fea5cc43
      passed: [emulator, cuda]
  w2k8v2-bf16/gfx942:
    device_ir: 50e1be00b033ba5f627a126ea35651acc98df6533e6e631fc366ca25f8131838
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 124, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 1289}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [1220458bceb2ddf3]
    evidence:
      cases: aae34dc3dd781dcd4407f007c2b32fb23ad45e67f3112e7f62ad78b66aed2724
      passed: [emulator, cuda]
  w2k8v2-bf16/gfx950:
    device_ir: 50e1be00b033ba5f627a126ea35651acc98df6533e6e631fc366ca25f8131838
    launcher: 3580f3d8142f055706ea3c9a4f21a6ec95c2b5bf3b1f6b9c46a0941e972206be
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 923}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w2_k8_v2: [a14750d5b75cc179]
    evidence:
      cases: ddeaf0abb82943f26f45665d2257f9e10ba05d52fccbd7f0957559c2d7fe569e
      passed: [emulator, cuda]
  w2k8v2-f16/gfx942:
    device_ir: fee0da7df2552bdfdbc2498c07efd8746962353b3ee4a954b46b4a5738fd23b1
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 996}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [54ba1c64a21d3b59]
    evidence:
      cases: 2dca1137699a0d1ad41280b3cbe1fe5d274cbd6d1190bfbb8d94ede9a514ee9e
      passed: [emulator, cuda]
  w2k8v2-f16/gfx950:
    device_ir: fee0da7df2552bdfdbc2498c07efd8746962353b3ee4a954b46b4a5738fd23b1
    launcher: ebad682c60b27812d31b192f7f83187ee38a85c9811d835f2b94d02798925a1d
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: {vgprs: 127, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 4, instructions: 922}
    names:
      gdn_decode_f16_state_f16_d128x128_w2_k8_v2: [6eedbb35a73bcbe8]
    evidence:
      cases: b2d6a9753b789ff6da0e1b943e84e653737005d5d8b8e40ed93a8f3e9290954e
      passed: [emulator, cuda]
  w2k8v2-f32state/gfx942:
    device_ir: 60a90a32645f160f53c33cc88ca6b80b2e7878218e8741d2f19161456cd9ecce
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 94, agprs: 0, sgprs: 44, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 666}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [ded217abc06301af]
    evidence:
      cases: a4f1d62a5d32f494bd8d383b6140e5aaa9972a0813f0aa78a818d5b3e2677977
      passed: [emulator, cuda]
  w2k8v2-f32state/gfx950:
    device_ir: 60a90a32645f160f53c33cc88ca6b80b2e7878218e8741d2f19161456cd9ecce
    launcher: 00c2df2d9580650a18b27e5148df356dfcf7d6e4ea5e42f6a3428842a2cc26e5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: {vgprs: 94, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 5, instructions: 654}
    names:
      gdn_decode_bf16_state_f32_d128x128_w2_k8_v2: [3a097be72e6f6338]
    evidence:
      cases: 128e8129dc6eccac08fc77f87d6f55647455ab35d607408e155f78a6d289fe8a
      passed: [emulator, cuda]
  w4k16v8-bf16/gfx942:
    device_ir: 8fd71e9671d3a86afaec1e08cfba87d85995303ab800b48919b79a95aa6881db
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 51, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 516}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [f49713c957749a11]
    evidence:
      cases: 22662d338ca7caff2ce7c6ecb862bea6fe211943d9cca203dbe84e5e405440ae
      passed: [emulator, cuda]
  w4k16v8-bf16/gfx950:
    device_ir: 8fd71e9671d3a86afaec1e08cfba87d85995303ab800b48919b79a95aa6881db
    launcher: 5985e2b17bf1178040c9f7add73514571acdc0b50e6c6a37ba325724b296dae0
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: {vgprs: 51, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 468}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w4_k16_v8: [f29701a540a51903]
    evidence:
      cases: 85906665a7a78a62dd324ef9708b32ceeaea9b17d234a5070deeb0b024b88d6c
      passed: [emulator, cuda]
  w4k16v8-f16/gfx942:
    device_ir: 07596e4eaeccbf5e7ad3f2eeac03045d5d63d3b7a9b208e24b7e42ecf03eb28c
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 50, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 475}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [963ef03b33c4d3cd]
    evidence:
      cases: 586f13a9552dfdda8758cad2118d0f6a2766a34b19e1a9e0cf95ae4ac6340b67
      passed: [emulator, cuda]
  w4k16v8-f16/gfx950:
    device_ir: 07596e4eaeccbf5e7ad3f2eeac03045d5d63d3b7a9b208e24b7e42ecf03eb28c
    launcher: d437641974c255b1f06903ebbf2df0f786ed4427796556e4a7c9d3bfeff52e03
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: {vgprs: 50, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 467}
    names:
      gdn_decode_f16_state_f16_d128x128_w4_k16_v8: [e614a6f26be3a332]
    evidence:
      cases: bfb8f34e42cec0f54e20a2d398126219d1a975b2cda669ea13d559acd60c090c
      passed: [emulator, cuda]
  w4k16v8-f32state/gfx942:
    device_ir: ab2b107e43739a9548c0edde221ae77a64344edae00c5e337abd4e43df810011
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 56, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 464}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [e787f4e3e1568756]
    evidence:
      cases: 13e270e6dc45760cab439141cc5a817cb35221c26f887a513443eb657fc75293
      passed: [emulator, cuda]
  w4k16v8-f32state/gfx950:
    device_ir: ab2b107e43739a9548c0edde221ae77a64344edae00c5e337abd4e43df810011
    launcher: fb29d4aafe337320d5c75729403449006c42ae80af3f890c05b90e6d75799de7
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: {vgprs: 56, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 458}
    names:
      gdn_decode_bf16_state_f32_d128x128_w4_k16_v8: [82dd154a03f7d1f8]
    evidence:
      cases: e4a73663eae1dd53461d858af7f7da457164ee7fbdb8882b9e6bc5c7da7b1b36
      passed: [emulator, cuda]
  w8k16v1-bf16/gfx942:
    device_ir: 3acb6b13e12a53340085c3cabd25eb6b7411d0600053ab21fe772d305001a13a
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 61, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 905}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [454abc9d48fc8337]
    evidence:
      cases: 3b6831d04d48113604064a13d834db8aa322121e97d08eb409d805464ed9d043
      passed: [emulator, cuda]
  w8k16v1-bf16/gfx950:
    device_ir: 3acb6b13e12a53340085c3cabd25eb6b7411d0600053ab21fe772d305001a13a
    launcher: e60f66c8540f2195a3b6e0fa7acf32d9b11ef304922c4b759ed4f43b9131b692
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: {vgprs: 61, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 8, instructions: 707}
    names:
      gdn_decode_bf16_state_bf16_d128x128_w8_k16_v1: [5db33abf77b47efb]
    evidence:
      cases: bb27a1c2167880941a0403532f5ff8945ce81d68f45c380345f61d7456b1c743
      passed: [emulator, cuda]
  w8k16v1-f16/gfx942:
    device_ir: 7c3424831bdbd9302c8a7a36b60b21378d9cd2612239960697024bd6c6b0b511
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 72, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 7, instructions: 740}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [c1c610c21ef67042]
    evidence:
      cases: 87c0261d76281172ef1ee68512904d9a486519a72d1fb94df3f560697b3e011b
      passed: [emulator, cuda]
  w8k16v1-f16/gfx950:
    device_ir: 7c3424831bdbd9302c8a7a36b60b21378d9cd2612239960697024bd6c6b0b511
    launcher: bd254b22298d38f28d833050079d65fba4a7b22f220d0f79afb7cb5322589f9a
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: {vgprs: 74, agprs: 0, sgprs: 43, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 718}
    names:
      gdn_decode_f16_state_f16_d128x128_w8_k16_v1: [79945a31f3b5fda2]
    evidence:
      cases: 5fd33fd020d6cd2f7641d06ca1390bd8cb6b5756a0a07be12f14f57f3a320de4
      passed: [emulator, cuda]
  w8k16v1-f32state/gfx942:
    device_ir: 29ac56840e7ff3b3b3f83f001618abf6413203c15e170111540e705a8a809087
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: aaabd70d3fce89f9d8eabfe48729deb81f2621f6f572796167cf111005eff8ac
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 78, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 684}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [93e245856ec67048]
    evidence:
      cases: bfa3dd07fdd63f3fc4af384c74adc64a113ff72f8ba393bd11fc168371790145
      passed: [emulator, cuda]
  w8k16v1-f32state/gfx950:
    device_ir: 29ac56840e7ff3b3b3f83f001618abf6413203c15e170111540e705a8a809087
    launcher: 2173d0d56045797a33e8134ac7538948fb3238a2e5b97b97a9a4fa9053a2fed5
    options: f67b470582bcab72c07389943c51645dfb110ef6cdf4f5d5fd2fb997b8ea15a8
    kernels:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: {vgprs: 78, agprs: 0, sgprs: 42, spills: 0, scratch: 0, lds: 0, occupancy: 6, instructions: 662}
    names:
      gdn_decode_bf16_state_f32_d128x128_w8_k16_v1: [2f6b1239c54631c8]
    evidence:
      cases: 0256c2f6c0416dcd908b207697d1ad8040175d25db405f8917be846e71a7cd33
      passed: [emulator, cuda]
end: true
