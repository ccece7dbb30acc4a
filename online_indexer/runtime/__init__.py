"""What every layer needs: errors, the clock, settings, extras, bundled files and ONNX sessions."""
