"""Several devices, or a microphone and the computer's own sound, as the channels of one live source."""
