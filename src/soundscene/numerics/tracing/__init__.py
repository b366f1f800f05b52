"""Running plain NumPy code on a placeholder array, which records each step as an ONNX node."""
