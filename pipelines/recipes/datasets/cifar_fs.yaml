# CIFAR-FS: its standard novel classes, with the paper's loss weights for benchmarks.
data: {name: cifar_fs}
split: {by: class}
method: {attbhfa: {similarity_weight: 0.7, cce_weight: 0.3}}
encoder: {size: 154, scratch_size: 32}
