# ATTBHFA-Net as published: a ResNet-12 from scratch, 80,000 episodes, no tuning. Wants a GPU.
encoder: {name: resnet12}
method: {attbhfa: {hidden: 0}}
tune: {trials: 0}
train: {epochs: 80, episodes: 1000, queries: 10, learning_rate: 0.001}
