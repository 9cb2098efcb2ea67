# The one graph: Prefect reads its tasks from here.
# Each stage depends on its data, on the library, and on the parts of pipelines/ that it runs.

vars:
  - code: .

stages:
  download:
    desc: Fetch or generate the named data set, as class folders.
    cmd: python -m pipelines.stages download
    params: [data.name, data.source, data.source_listing, data.per_class]
    outs: [build/download: {cache: false}]
    deps: ["${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/download.py"]

  split:
    desc: Deal photos into train, val and test, keeping look-alikes together.
    cmd: python -m pipelines.stages split
    params: [data.name, split]
    outs: [build/manifest.csv, build/spare.csv, .fsl/ledger.json: {persist: true},
           reports/split.json: {cache: false}]
    deps: ["${data.images}",
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/split.py"]

  augment:
    desc: Fix the augmentations that training uses, and draw a contact sheet of them.
    cmd: python -m pipelines.stages augment
    params: [augment]
    outs: [build/augment.json, reports/augmentations.jpg]
    deps: [build/manifest.csv,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/augment.py"]

  embed:
    desc: Turn photos into features, or into pixels for a network that is trained from scratch.
    cmd: python -m pipelines.stages embed
    params: [encoder, method.name, method.dbrn.support_scales]
    outs: [build/arrays: {cache: false}]
    deps: [build/manifest.csv, reports/split.json, build/augment.json,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/embed.py"]

  pretrain:
    desc: Train a ResNet-12 as a plain classifier, if pretrain.epochs asks for it.
    cmd: python -m pipelines.stages pretrain
    params: [encoder, pretrain, method.attbhfa.similarity, method.attbhfa.temperature,
             train.validation_episodes, train.ways]
    outs: [build/pretrained.safetensors]
    deps: [build/arrays, build/augment.json,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/experiments",
           "${code}/pipelines/stages/pretrain.py"]

  tune:
    desc: Search the loss weights, temperature and learning rate on validation episodes.
    cmd: python -m pipelines.stages tune
    params: [encoder, method, tune, train]
    outs: [build/best.yaml, reports/trials.json: {cache: false}]
    deps: [build/arrays, build/augment.json, build/pretrained.safetensors,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/experiments",
           "${code}/pipelines/registry", "${code}/pipelines/stages/tune.py"]

  train:
    desc: Train on episodes, score the method beside the linear head, and fit the better.
    cmd: python -m pipelines.stages train
    params: [encoder, method, train, select, data.unlabelled, data.unlabelled_listing]
    outs: [build/model, build/trained, reports/training.json: {cache: false},
           reports/selection.json: {cache: false}]
    deps: [build/manifest.csv, build/arrays, build/augment.json, build/pretrained.safetensors,
           build/best.yaml, build/spare.csv,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/experiments",
           "${code}/pipelines/stages/train.py"]

  evaluate:
    desc: Score the method on fixed test episodes, and the model on photos that it did not learn.
    cmd: python -m pipelines.stages evaluate
    params: [evaluate]
    metrics: [reports/metrics.json: {cache: false}]
    outs: [reports/confusion.json: {cache: false}, reports/classes.json: {cache: false}]
    deps: [build/manifest.csv, build/arrays, build/model, build/trained,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/evaluate.py"]

  fid:
    desc: Compare test photos with the decoder's reconstructions.
    cmd: python -m pipelines.stages fid
    params: [fid]
    metrics: [reports/fid.json: {cache: false}]
    outs: [reports/reconstructions.jpg]
    deps: [build/arrays, build/trained,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/fid.py"]

  explain:
    desc: Draw Grad-CAM for a photo of each class.
    cmd: python -m pipelines.stages explain
    outs: [reports/gradcam.jpg]
    deps: [build/manifest.csv, build/model,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/stages/explain.py"]

  register:
    desc: Make the model a version in the MLflow registry, unless it is one already.
    cmd: python -m pipelines.stages register
    params: [data.name, split.by]
    outs: [build/registration.json: {cache: false}]
    deps: [build/model, build/manifest.csv, build/best.yaml, reports/training.json,
           reports/metrics.json, reports/fid.json, build/trained, reports/selection.json,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/registry",
           "${code}/pipelines/stages/register.py"]

  report:
    desc: Put all of it on one page.
    cmd: python -m pipelines.stages report
    params: [data.name, encoder, method.name, split.by]
    outs: [reports/index.html: {cache: false}]
    deps: [build/registration.json, build/best.yaml, reports/split.json, reports/augmentations.jpg,
           reports/trials.json, reports/training.json, reports/metrics.json, reports/confusion.json,
           reports/fid.json, reports/reconstructions.jpg, reports/gradcam.jpg,
           reports/selection.json,
           "${code}/fsl", "${code}/pipelines/project", "${code}/pipelines/experiments",
           "${code}/pipelines/stages/report.py"]

plots:
  - Validation accuracy: {x: epoch, y: {reports/training.json: validation}}
  - Recall by class: {template: bar_horizontal, x: recall, y: {reports/classes.json: class}}
  - Confusion: {template: confusion, x: predicted, y: {reports/confusion.json: actual}}
