# After `paper`: a size that shows it learning within minutes on a CPU.
encoder: {widths: [16, 32, 64, 128], scratch_size: 32}
train: {epochs: 8, episodes: 100, queries: 5}
