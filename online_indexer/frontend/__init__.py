"""From samples to frames: conditioning, features and the frame buffer."""
