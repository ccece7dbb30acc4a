"""Training the speaker and activity networks. Only this package needs PyTorch."""
