"""Photos, labels, data sets, splits, augmentation and episodes."""
