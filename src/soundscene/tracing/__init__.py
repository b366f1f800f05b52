"""Running plain NumPy code on a stand-in array, which records each step as an ONNX node."""
