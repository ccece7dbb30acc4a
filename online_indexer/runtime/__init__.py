"""What every layer needs: errors, the clock, settings, files, extras and ONNX sessions."""
