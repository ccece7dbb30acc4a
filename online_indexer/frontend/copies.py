"""Channels that carry one waveform, as most stereo files of speech do. They need no costly comparison."""

import numpy as np

COPIED = 0.99  # the share of a channel's power that another must explain; the noise of MP3 leaves about 0.996


def channel_products(hop: np.ndarray) -> np.ndarray:
    """The sums of the products of (samples, channels), each less its mean; (channels, channels)."""
    channels = np.ascontiguousarray(hop.T)
    centred = channels - channels.mean(axis=1, keepdims=True)
    return centred @ centred.T


def are_copies(products: np.ndarray) -> bool:
    """Whether all channels are the first at some gain, from their `channel_products`."""
    powers = products.diagonal().astype(float)
    return bool((np.square(products[0], dtype=float) > COPIED * powers[0] * powers).all())
