# The strongest way that we found to train from scratch: pre-training, then gentle episodes.
encoder: {name: resnet12}
augment: {center_crop: 0.0, shift: 1.0, vertical_flip: 0.0, rotate: 0.0, color_jitter: 0.3,
          blur: 0.0, grayscale: 0.05, mixup: 0.0, cutmix: 0.0}
method: {attbhfa: {temperature: 0.02, hidden: 0}}
pretrain: {epochs: 100}
tune: {trials: 0}
train: {epochs: 4, episodes: 100, learning_rate: 0.0002, encoder_rate: 0.25}
