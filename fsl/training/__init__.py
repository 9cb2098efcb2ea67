"""Classifier pre-training, episodic training and the loop that they share."""
