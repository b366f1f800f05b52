"""Array operations that NumPy runs too slowly or that ONNX lacks. None of them knows about sound.

Each has a fast form for real arrays, and a portable form in plain NumPy that can be traced.
"""
