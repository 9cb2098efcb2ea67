"""The neural networks that methods are built from."""
