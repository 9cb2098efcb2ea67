# FC100: its standard novel classes, with the paper's loss weights for benchmarks.
data: {name: fc100}
split: {by: class}
method: {attbhfa: {similarity_weight: 0.7, cce_weight: 0.3}}
encoder: {size: 154, scratch_size: 32}
