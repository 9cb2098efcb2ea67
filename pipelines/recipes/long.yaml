# After `scratch`: for novel classes, such as CIFAR-FS's, in up to two hours on two CPU cores.
encoder: {widths: [32, 64, 128, 256]}
pretrain: {epochs: 120, rotation_weight: 1.0, weight_decay: 0.0005}
