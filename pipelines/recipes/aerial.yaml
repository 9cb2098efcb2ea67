# After `scratch`: for a few thousand drone photos of seen classes, such as AIDER, on two CPU cores.
encoder: {widths: [16, 32, 64, 128], scratch_size: 64}
augment: {random_crop: 1.0, shift: 0.0, grayscale: 0.0, mixup: 0.25, cutmix: 0.25}
method: {attbhfa: {hidden: 256}}
pretrain: {epochs: 300, batch_size: 64, learning_rate: 0.1}
train: {epochs: 6, learning_rate: 0.001, encoder_rate: 0.1}
