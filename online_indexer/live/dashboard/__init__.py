"""The live screen. Each pane is a function from the state and a size to lines of styled text."""
