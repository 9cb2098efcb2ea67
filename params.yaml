# Every setting of the pipeline. Change one here, or with `fsl run --set KEY=VALUE`;
# the next run repeats only the stages that it affects.

recipes: []                     # Set by `fsl run --recipe NAME`, which also writes its values below.

data:
  name: demo                    # demo (synthetic), own, or a data set: see `fsl run --help`.
  images: build/download        # `data` for your own photos; `build/download` for all others.
  source: null                  # A local folder or archive to use in place of the download.
  source_listing: null          # Set by `fsl run`: it changes when the source's files do.
  per_class: 0                  # Take only this many photos of each class. 0 takes all.
  unlabelled: []                # The survey to learn from too: see `fsl run --unlabelled`.
  unlabelled_listing: null      # Set by `fsl run`: it changes when the survey's files do.

split:
  by: photo                     # photo: the same classes in every part. class: novel test classes.
  ratio: [4, 1, 2]              # train : val : test
  seed: 0                       # Another seed deals every photo out afresh.

augment:                        # The chance of each change to a training photo.
  center_crop: 0.5
  random_crop: 0.0              # To between a third and all of the area. Not in the paper.
  shift: 0.0                    # By up to an eighth of the side. Not in the paper.
  horizontal_flip: 0.5
  vertical_flip: 0.5
  rotate: 0.5                   # By quarter turns.
  color_jitter: 0.5
  blur: 0.5
  grayscale: 0.5
  mixup: 0.25                   # A query gets MixUp or CutMix, never both.
  cutmix: 0.25
  views: 1                      # Frozen encoders: how many augmented views of a photo are cached.

encoder:
  name: vit_small_patch14_dinov2.lvd142m  # Or best, or any timm model; or resnet12, from scratch.
  size: 224                     # A frozen encoder sees photos squashed to a square this wide.
  scratch_size: 128             # The same for resnet12.
  grid: 4                       # The final feature map is averaged down to grid x grid cells.
  middle_layer: true            # A transformer's vectors also hold the texture of a middle layer.
  precision: int8               # Frozen encoders on a CPU: int8, or the slower float32.
  widths: [64, 160, 320, 640]   # resnet12 only.
  attention: true               # In each ResNet-12 block, or on a frozen map; and in the decoder.
  mirrored: false               # resnet12 only: also see each photo mirrored, at twice the work.

method:
  name: attbhfa                 # Or dbrn, linear, or another of docs/methods.md.
  attbhfa:
    similarity: eq14            # eq14, eq12, hellinger, kl or none.
    temperature: 0.01
    similarity_weight: 1.0      # The three weights of Eq. 15.
    cce_weight: 0.5
    reconstruction_weight: 1.0
    hidden: 256                 # A hidden layer in the mean head: good for seen classes. 0 for none.
    decoder_width: 64
  dbrn:
    neighbours: 3
    omega: 2.0                  # The power of the region weights. 0 weighs all regions alike.
    support_scales: [1.0, 1.095, 1.286]  # Prototype augmentation. [1.0] turns it off.

pretrain:                       # resnet12 only: train it as a plain classifier first.
  epochs: 0
  batch_size: 128
  learning_rate: 0.2
  weight_decay: 0.001
  label_smoothing: 0.1
  rotation_weight: 0.0          # Above 0, it also learns to tell how a photo was turned.
  similarity_weight: 0.0        # Above 0, it is also trained on method.attbhfa.similarity.
  reduced_share: 0.6            # This share of the epochs runs at three quarters of the size.
  compile: false                # torch.compile, which can pay on long runs.
  seed: 0

tune:
  trials: 6                     # 0 trains with the values as written. They are also the first trial.
  epochs: 3                     # For each trial, unless it is pruned.
  loss_weight: [0.1, 2.0]       # The ranges searched, all on a log scale.
  temperature: [0.01, 0.2]
  learning_rate: [0.0003, 0.003]

train:
  epochs: 12                    # Validation and a checkpoint follow each one.
  episodes: 100                 # In an epoch.
  ways: 5
  max_shots: 5                  # Each class of an episode gets from 1 to this many.
  queries: 8                    # For each class.
  learning_rate: 0.001
  encoder_rate: 1.0             # resnet12 only: its learning rate, as a share of the above.
  validation_episodes: 300
  seed: 0

select:                         # Which model is registered, where the classes are the same in every part.
  linear: true                  # Score the head of `fsl fit` beside the method, and take the better.
  cross_validate_below: 400     # An archive of fewer photos is cross-validated, and learned whole.

evaluate:
  ways: 5
  shots: [1, 5]
  queries: 15
  episodes: 1000
  seed: 0

fid:
  images: 200                   # How many test photos. 0 skips FID.
  weights: torchvision          # Or standard, those of published figures; needs the `fid` extra.

gate:
  recall_margin: 5.0            # Points of recall that a new champion may lose in any one class.

prune:
  keep_versions: 3              # The newest are kept, as are aliases and former champions.

schedules:                      # For `fsl ui`. Cron lines; null runs only when asked.
  retrain: 0 2 * * *
  inbox: '*/5 * * * *'
  timezone: UTC

inbox:
  folder: inbox
  results: sorted
  settle_seconds: 10.0          # A file changed more recently than this is still being copied.
  footprints: null              # For a champion that sorts buildings: their outlines,
  before: null                  # and any rasters from before the event.

compute:
  processes: 1                  # More than 1 trains under torchrun with DDP.
  ray_address: null             # A Ray cluster for encoding and for trials.
