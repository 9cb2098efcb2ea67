# Every stage in a few steps, with no weights to download. For tests; it learns little.
data: {per_class: 14}
augment: {grayscale: 0.0, color_jitter: 0.0}
encoder: {name: resnet12, widths: [8, 8, 16, 32], scratch_size: 32, grid: 2}
method: {attbhfa: {decoder_width: 16}}
tune: {trials: 2, epochs: 1}
train: {epochs: 3, episodes: 40, queries: 3, validation_episodes: 30, learning_rate: 0.003}
evaluate: {episodes: 50}
fid: {images: 0}
