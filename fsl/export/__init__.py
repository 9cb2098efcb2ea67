"""Models as single ONNX files."""
