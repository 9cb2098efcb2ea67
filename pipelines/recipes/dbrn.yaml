# DBRN, whole: weights to the power 2, and prototype augmentation.
method: {name: dbrn}
