# After `scratch`: a network and a length that suit two CPU cores.
encoder: {widths: [32, 64, 128, 256]}
pretrain: {epochs: 16}
