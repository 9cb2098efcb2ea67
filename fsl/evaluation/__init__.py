"""Accuracy, confusion, calibration, FID and Grad-CAM."""
