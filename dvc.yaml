# The one graph: Prefect reads its tasks from here.
# The first line of each `deps` is data. The rest is the code that the stage imports, which
# `python -m pipelines.dependencies` keeps exact.

vars:
  - code: .

stages:
  download:
    desc: Fetch or generate the named data set, as class folders.
    cmd: python -m pipelines.stages download
    params: [data.name, data.source, data.per_class]
    outs: [build/download: {cache: false}]
    deps: [
      "${code}/fsl/__init__.py", "${code}/fsl/data/datasets.py", "${code}/fsl/data/demo.py",
      "${code}/fsl/data/download.py", "${code}/fsl/data/label_file.py",
      "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py", "${code}/fsl/data/photo.py",
      "${code}/fsl/data/pickles.py", "${code}/fsl/data/splits", "${code}/fsl/data/spreadsheet.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/errors.py", "${code}/fsl/files.py",
      "${code}/fsl/methods/__init__.py", "${code}/fsl/progress.py", "${code}/fsl/settings.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/download.py"
    ]

  split:
    desc: Deal photos into train, val and test, keeping look-alikes together.
    cmd: python -m pipelines.stages split
    params: [data.name, split]
    outs: [build/manifest.csv, .fsl/ledger.json: {persist: true}, reports/split.json: {cache: false}]
    deps: ["${data.images}",
      "${code}/fsl/__init__.py", "${code}/fsl/data/datasets.py", "${code}/fsl/data/demo.py",
      "${code}/fsl/data/download.py", "${code}/fsl/data/duplicates.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/manifest.py", "${code}/fsl/data/photo.py", "${code}/fsl/data/pickles.py",
      "${code}/fsl/data/split.py", "${code}/fsl/data/splits", "${code}/fsl/data/spreadsheet.py",
      "${code}/fsl/data/video.py", "${code}/fsl/encoding/cache.py",
      "${code}/fsl/encoding/cluster.py", "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/files.py", "${code}/fsl/methods/__init__.py", "${code}/fsl/neighbours.py",
      "${code}/fsl/progress.py", "${code}/fsl/settings.py", "${code}/pipelines/__init__.py",
      "${code}/pipelines/console.py", "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/split.py"
    ]

  augment:
    desc: Fix the augmentations that training uses, and draw a contact sheet of them.
    cmd: python -m pipelines.stages augment
    params: [augment]
    outs: [build/augment.json, reports/augmentations.jpg]
    deps: [build/manifest.csv,
      "${code}/fsl/__init__.py", "${code}/fsl/data/augment.py", "${code}/fsl/data/duplicates.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/manifest.py", "${code}/fsl/data/photo.py", "${code}/fsl/data/split.py",
      "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py", "${code}/fsl/files.py",
      "${code}/fsl/methods/__init__.py", "${code}/fsl/neighbours.py", "${code}/fsl/progress.py",
      "${code}/fsl/reports/sheets.py", "${code}/fsl/settings.py", "${code}/fsl/training/mixing.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/augment.py"
    ]

  embed:
    desc: Turn photos into features, or into pixels for a network that is trained from scratch.
    cmd: python -m pipelines.stages embed
    params: [encoder, method.name, method.dbrn.support_scales]
    outs: [build/arrays: {cache: false}]
    deps: [build/manifest.csv, build/augment.json,
      "${code}/fsl/__init__.py", "${code}/fsl/data/augment.py", "${code}/fsl/data/duplicates.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/manifest.py", "${code}/fsl/data/photo.py", "${code}/fsl/data/split.py",
      "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/encoder.py", "${code}/fsl/encoding/features.py",
      "${code}/fsl/encoding/parts.py", "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/files.py", "${code}/fsl/methods/__init__.py", "${code}/fsl/models/attention.py",
      "${code}/fsl/models/backbone.py", "${code}/fsl/models/devices.py",
      "${code}/fsl/models/graphs.py", "${code}/fsl/models/hub.py", "${code}/fsl/models/resnet12.py",
      "${code}/fsl/neighbours.py", "${code}/fsl/progress.py", "${code}/fsl/settings.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/embed.py"
    ]

  pretrain:
    desc: Train a ResNet-12 as a plain classifier, if pretrain.epochs asks for it.
    cmd: python -m pipelines.stages pretrain
    params: [encoder, pretrain, train.validation_episodes, train.ways]
    outs: [build/pretrained.safetensors]
    deps: [build/arrays, build/augment.json,
      "${code}/fsl/__init__.py", "${code}/fsl/data/augment.py", "${code}/fsl/data/episodes.py",
      "${code}/fsl/data/part.py", "${code}/fsl/errors.py", "${code}/fsl/evaluation/accuracy.py",
      "${code}/fsl/files.py", "${code}/fsl/methods", "${code}/fsl/models/attention.py",
      "${code}/fsl/models/backbone.py", "${code}/fsl/models/decoder.py",
      "${code}/fsl/models/devices.py", "${code}/fsl/models/gaussians.py",
      "${code}/fsl/models/hub.py", "${code}/fsl/models/network.py",
      "${code}/fsl/models/resnet12.py", "${code}/fsl/progress.py", "${code}/fsl/settings.py",
      "${code}/fsl/training/episodic.py", "${code}/fsl/training/loop.py",
      "${code}/fsl/training/mixing.py", "${code}/fsl/training/pretrain.py",
      "${code}/fsl/training/ranks.py", "${code}/pipelines/__init__.py",
      "${code}/pipelines/console.py", "${code}/pipelines/dependencies.py",
      "${code}/pipelines/experiment.py", "${code}/pipelines/params.py",
      "${code}/pipelines/paths.py", "${code}/pipelines/stages/__main__.py",
      "${code}/pipelines/stages/pretrain.py"
    ]

  tune:
    desc: Search the loss weights, temperature and learning rate on validation episodes.
    cmd: python -m pipelines.stages tune
    params: [encoder, method, tune, train]
    outs: [build/best.yaml, reports/trials.json: {cache: false}]
    deps: [build/arrays, build/augment.json, build/pretrained.safetensors,
      "${code}/fsl/__init__.py", "${code}/fsl/data/augment.py", "${code}/fsl/data/episodes.py",
      "${code}/fsl/data/listing.py", "${code}/fsl/data/part.py", "${code}/fsl/data/photo.py",
      "${code}/fsl/data/video.py", "${code}/fsl/encoding/cache.py",
      "${code}/fsl/encoding/cluster.py", "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/accuracy.py", "${code}/fsl/files.py", "${code}/fsl/methods",
      "${code}/fsl/models/attention.py", "${code}/fsl/models/backbone.py",
      "${code}/fsl/models/decoder.py", "${code}/fsl/models/devices.py",
      "${code}/fsl/models/gaussians.py", "${code}/fsl/models/hub.py",
      "${code}/fsl/models/network.py", "${code}/fsl/models/resnet12.py", "${code}/fsl/progress.py",
      "${code}/fsl/settings.py", "${code}/fsl/training/episodic.py", "${code}/fsl/training/loop.py",
      "${code}/fsl/training/mixing.py", "${code}/fsl/training/pretrain.py",
      "${code}/fsl/training/ranks.py", "${code}/pipelines/__init__.py",
      "${code}/pipelines/console.py", "${code}/pipelines/dependencies.py",
      "${code}/pipelines/experiment.py", "${code}/pipelines/params.py",
      "${code}/pipelines/paths.py", "${code}/pipelines/stages/__main__.py",
      "${code}/pipelines/stages/tune.py", "${code}/pipelines/tracking.py",
      "${code}/pipelines/tuning.py"
    ]

  train:
    desc: Train on episodes, keep the best epoch on validation, and fit the model.
    cmd: python -m pipelines.stages train
    params: [encoder, method, train]
    outs: [build/model, reports/training.json: {cache: false}]
    deps: [build/manifest.csv, build/arrays, build/augment.json, build/pretrained.safetensors, build/best.yaml,
      "${code}/fsl/__init__.py", "${code}/fsl/classifier.py", "${code}/fsl/data/augment.py",
      "${code}/fsl/data/duplicates.py", "${code}/fsl/data/episodes.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/manifest.py", "${code}/fsl/data/part.py", "${code}/fsl/data/photo.py",
      "${code}/fsl/data/split.py", "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/encoder.py", "${code}/fsl/encoding/features.py",
      "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/accuracy.py", "${code}/fsl/evaluation/calibration.py",
      "${code}/fsl/examples.py", "${code}/fsl/files.py", "${code}/fsl/heads/linear.py",
      "${code}/fsl/heads/logistic.py", "${code}/fsl/heads/novelty.py", "${code}/fsl/heads/space.py",
      "${code}/fsl/heads/trained.py", "${code}/fsl/methods", "${code}/fsl/model_folder.py",
      "${code}/fsl/models/attention.py", "${code}/fsl/models/backbone.py",
      "${code}/fsl/models/decoder.py", "${code}/fsl/models/devices.py",
      "${code}/fsl/models/gaussians.py", "${code}/fsl/models/graphs.py",
      "${code}/fsl/models/hub.py", "${code}/fsl/models/network.py",
      "${code}/fsl/models/resnet12.py", "${code}/fsl/neighbours.py", "${code}/fsl/prediction.py",
      "${code}/fsl/progress.py", "${code}/fsl/settings.py", "${code}/fsl/training/episodic.py",
      "${code}/fsl/training/fitting.py", "${code}/fsl/training/loop.py",
      "${code}/fsl/training/mixing.py", "${code}/fsl/training/pretrain.py",
      "${code}/fsl/training/ranks.py", "${code}/pipelines/__init__.py",
      "${code}/pipelines/console.py", "${code}/pipelines/dependencies.py",
      "${code}/pipelines/experiment.py", "${code}/pipelines/params.py",
      "${code}/pipelines/paths.py", "${code}/pipelines/stages/__main__.py",
      "${code}/pipelines/stages/train.py"
    ]

  evaluate:
    desc: Score fixed test episodes, and the whole test part.
    cmd: python -m pipelines.stages evaluate
    params: [evaluate]
    metrics: [reports/metrics.json: {cache: false}]
    outs: [reports/confusion.json: {cache: false}, reports/classes.json: {cache: false}]
    deps: [build/arrays, build/model,
      "${code}/fsl/__init__.py", "${code}/fsl/classifier.py", "${code}/fsl/data/episodes.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/part.py", "${code}/fsl/data/photo.py", "${code}/fsl/data/spreadsheet.py",
      "${code}/fsl/data/video.py", "${code}/fsl/encoding/cache.py",
      "${code}/fsl/encoding/cluster.py", "${code}/fsl/encoding/encoder.py",
      "${code}/fsl/encoding/features.py", "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/accuracy.py", "${code}/fsl/evaluation/calibration.py",
      "${code}/fsl/evaluation/confusion.py", "${code}/fsl/examples.py", "${code}/fsl/files.py",
      "${code}/fsl/heads/linear.py", "${code}/fsl/heads/logistic.py",
      "${code}/fsl/heads/novelty.py", "${code}/fsl/heads/space.py", "${code}/fsl/heads/trained.py",
      "${code}/fsl/methods", "${code}/fsl/model_folder.py", "${code}/fsl/models/attention.py",
      "${code}/fsl/models/backbone.py", "${code}/fsl/models/decoder.py",
      "${code}/fsl/models/devices.py", "${code}/fsl/models/gaussians.py",
      "${code}/fsl/models/graphs.py", "${code}/fsl/models/hub.py", "${code}/fsl/models/network.py",
      "${code}/fsl/models/resnet12.py", "${code}/fsl/neighbours.py", "${code}/fsl/prediction.py",
      "${code}/fsl/progress.py", "${code}/fsl/settings.py", "${code}/fsl/training/fitting.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/evaluate.py"
    ]

  fid:
    desc: Compare test photos with the decoder's reconstructions.
    cmd: python -m pipelines.stages fid
    params: [fid]
    metrics: [reports/fid.json: {cache: false}]
    outs: [reports/reconstructions.jpg]
    deps: [build/arrays, build/model,
      "${code}/fsl/__init__.py", "${code}/fsl/classifier.py", "${code}/fsl/data/label_file.py",
      "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py", "${code}/fsl/data/part.py",
      "${code}/fsl/data/photo.py", "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/encoder.py", "${code}/fsl/encoding/features.py",
      "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/calibration.py", "${code}/fsl/evaluation/fid.py",
      "${code}/fsl/examples.py", "${code}/fsl/files.py", "${code}/fsl/heads/linear.py",
      "${code}/fsl/heads/logistic.py", "${code}/fsl/heads/novelty.py", "${code}/fsl/heads/space.py",
      "${code}/fsl/heads/trained.py", "${code}/fsl/methods", "${code}/fsl/model_folder.py",
      "${code}/fsl/models/attention.py", "${code}/fsl/models/backbone.py",
      "${code}/fsl/models/decoder.py", "${code}/fsl/models/devices.py",
      "${code}/fsl/models/gaussians.py", "${code}/fsl/models/graphs.py",
      "${code}/fsl/models/hub.py", "${code}/fsl/models/network.py",
      "${code}/fsl/models/resnet12.py", "${code}/fsl/neighbours.py", "${code}/fsl/prediction.py",
      "${code}/fsl/progress.py", "${code}/fsl/reports/sheets.py", "${code}/fsl/settings.py",
      "${code}/fsl/training/fitting.py", "${code}/pipelines/__init__.py",
      "${code}/pipelines/console.py", "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/fid.py"
    ]

  explain:
    desc: Draw Grad-CAM for a photo of each class.
    cmd: python -m pipelines.stages explain
    outs: [reports/gradcam.jpg]
    deps: [build/manifest.csv, build/model,
      "${code}/fsl/__init__.py", "${code}/fsl/classifier.py", "${code}/fsl/data/duplicates.py",
      "${code}/fsl/data/label_file.py", "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py",
      "${code}/fsl/data/manifest.py", "${code}/fsl/data/photo.py", "${code}/fsl/data/split.py",
      "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/encoder.py", "${code}/fsl/encoding/features.py",
      "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/calibration.py", "${code}/fsl/evaluation/gradcam.py",
      "${code}/fsl/examples.py", "${code}/fsl/files.py", "${code}/fsl/heads/linear.py",
      "${code}/fsl/heads/logistic.py", "${code}/fsl/heads/modules.py",
      "${code}/fsl/heads/novelty.py", "${code}/fsl/heads/space.py", "${code}/fsl/heads/trained.py",
      "${code}/fsl/methods", "${code}/fsl/model_folder.py", "${code}/fsl/models/attention.py",
      "${code}/fsl/models/backbone.py", "${code}/fsl/models/decoder.py",
      "${code}/fsl/models/devices.py", "${code}/fsl/models/gaussians.py",
      "${code}/fsl/models/graphs.py", "${code}/fsl/models/hub.py", "${code}/fsl/models/resnet12.py",
      "${code}/fsl/neighbours.py", "${code}/fsl/prediction.py", "${code}/fsl/progress.py",
      "${code}/fsl/reports/heatmaps.py", "${code}/fsl/reports/sheets.py", "${code}/fsl/settings.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/explain.py"
    ]

  register:
    desc: Make the model a version in the MLflow registry, unless it is one already.
    cmd: python -m pipelines.stages register
    params: [data.name, split.by]
    outs: [build/registration.json: {cache: false}]
    deps: [build/model, build/manifest.csv, build/best.yaml, reports/training.json, reports/metrics.json, reports/fid.json,
      "${code}/fsl/__init__.py", "${code}/fsl/classifier.py", "${code}/fsl/data/label_file.py",
      "${code}/fsl/data/labels.py", "${code}/fsl/data/listing.py", "${code}/fsl/data/photo.py",
      "${code}/fsl/data/spreadsheet.py", "${code}/fsl/data/video.py",
      "${code}/fsl/encoding/cache.py", "${code}/fsl/encoding/cluster.py",
      "${code}/fsl/encoding/encoder.py", "${code}/fsl/encoding/features.py",
      "${code}/fsl/encoding/stream.py", "${code}/fsl/errors.py",
      "${code}/fsl/evaluation/calibration.py", "${code}/fsl/examples.py", "${code}/fsl/files.py",
      "${code}/fsl/heads/linear.py", "${code}/fsl/heads/logistic.py",
      "${code}/fsl/heads/novelty.py", "${code}/fsl/heads/space.py", "${code}/fsl/heads/trained.py",
      "${code}/fsl/methods", "${code}/fsl/model_folder.py", "${code}/fsl/models/attention.py",
      "${code}/fsl/models/backbone.py", "${code}/fsl/models/decoder.py",
      "${code}/fsl/models/devices.py", "${code}/fsl/models/gaussians.py",
      "${code}/fsl/models/graphs.py", "${code}/fsl/models/hub.py", "${code}/fsl/models/resnet12.py",
      "${code}/fsl/neighbours.py", "${code}/fsl/prediction.py", "${code}/fsl/progress.py",
      "${code}/fsl/settings.py", "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py",
      "${code}/pipelines/publishing.py", "${code}/pipelines/registry.py",
      "${code}/pipelines/serving.py", "${code}/pipelines/stages/__main__.py",
      "${code}/pipelines/stages/register.py", "${code}/pipelines/tracking.py"
    ]

  report:
    desc: Put all of it on one page.
    cmd: python -m pipelines.stages report
    params: [data.name, encoder, method.name, split.by]
    outs: [reports/index.html: {cache: false}]
    deps: [build/registration.json, build/best.yaml, reports/split.json, reports/augmentations.jpg, reports/trials.json, reports/training.json, reports/metrics.json, reports/confusion.json, reports/fid.json, reports/reconstructions.jpg, reports/gradcam.jpg,
      "${code}/fsl/__init__.py", "${code}/fsl/errors.py", "${code}/fsl/evaluation/confusion.py",
      "${code}/fsl/files.py", "${code}/fsl/methods/__init__.py", "${code}/fsl/progress.py",
      "${code}/fsl/reports/pages.py", "${code}/fsl/reports/results.py",
      "${code}/fsl/reports/run_page.py", "${code}/fsl/reports/templates/base.css",
      "${code}/fsl/reports/templates/run.html", "${code}/fsl/settings.py",
      "${code}/pipelines/__init__.py", "${code}/pipelines/console.py",
      "${code}/pipelines/params.py", "${code}/pipelines/paths.py", "${code}/pipelines/results.py",
      "${code}/pipelines/stages/__main__.py", "${code}/pipelines/stages/report.py"
    ]

plots:
  - Validation accuracy: {x: epoch, y: {reports/training.json: validation}}
  - Recall by class: {template: bar_horizontal, x: recall, y: {reports/classes.json: class}}
  - Confusion: {template: confusion, x: predicted, y: {reports/confusion.json: actual}}
