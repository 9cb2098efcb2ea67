# CUB-200-2011: its standard novel classes, with the paper's loss weights for benchmarks.
data: {name: cub}
split: {by: class}
method: {attbhfa: {similarity_weight: 0.7, cce_weight: 0.3}}
encoder: {scratch_size: 84, grid: 5}
