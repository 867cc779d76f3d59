"""The model file: one zip of JSON, arrays and ONNX graphs."""
