"""The `classic` engine: the system of Fu and Zhang (Journal of Software 18(3), 2007), as docs/classic.md describes it.

The paper's method is in `segmenter` (its section 2.1) and `loop` (2.2), and its parameters are in `model`. `stream`
gives it the speech in a stream's audio, and `tracker` makes events of its decisions.
"""
