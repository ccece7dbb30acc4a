"""Which channels of a file to hear: all of every audio stream, but for dubs, copies and the effects of surround sound.

Channels are counted from 1 across all of a file's streams, and so are the streams in what is said to the user.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import accumulate, islice, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from online_indexer.audio.blocks import in_blocks
from online_indexer.audio.source import Block

BAND_EDGES_HZ = (300, 420, 580, 800, 1080, 1440, 1920, 2560, 3400)  # within what every codec keeps
FRAMES_PER_SECOND, WINDOWS_PER_FRAME = 4, 5
FIRST_SECONDS = 15  # of audio that is judged first; each further judgement has twice as much
SILENT_POWER = 1e-10  # 100 dB below full scale
RANGE = 1e-5  # 50 dB: of a stream's highest power, below which nothing is compared
SOUND_RANGE = 1e-3  # 30 dB: likewise, below which a sound is only background
# A stream is no copy once it differs by this ratio of power, in so many bands, in so many frames.
DIFFERENT_RATIO, DIFFERENT_BANDS, DIFFERENT_FRAMES = 4.0, 2, 2
# Of a stream that is labelled as surround sound:
LFE_RATIO = 1e-3  # of the highest power in the band of speech, which a true low-frequency channel stays under
NEAR_RATIO = 0.25  # of the loudest channel's power, from which the centre takes part in a sound
CENTRE_SHARE, DOUBTFUL_CENTRE_SHARE = 0.25, 0.6  # of the sounds in which a centre with the dialogue takes part


class Surround(NamedTuple):
    """The columns of two channels of surround sound."""

    centre: int
    lfe: int | None  # low-frequency effects
    doubtful: bool  # lossless formats give this layout to any six channels, such as six microphones


class Stream(NamedTuple):
    """What a file says about one of its audio streams."""

    channels: int  # 0 if it cannot be decoded
    language: str | None = None
    default: bool = False  # whether a player would choose it
    surround: Surround | None = None


class Decoder(Protocol):
    sample_rate: int

    def chunks(self) -> Iterator[Block]: ...

    def twins(self) -> dict[int, int]:
        """The file's streams that have the same bytes as an earlier one, each with that one's index."""


class Choice(NamedTuple):
    heard: tuple[int, ...]
    left_out: list[str]  # what was, and why


def channel_numbers(streams: Sequence[Stream]) -> list[range]:
    """The channels of each stream."""
    return [range(*pair) for pair in pairwise(accumulate((stream.channels for stream in streams), initial=1))]


def choose_channels(
    streams: Sequence[Stream], decoder_of: Callable[[int], AbstractContextManager[Decoder]], centre_only: bool = True
) -> Choice:
    """`decoder_of` opens the stream of an index. It is not called for a file with one ordinary stream."""
    if not centre_only:
        streams = [stream._replace(surround=None) for stream in streams]
    reasons = {index: "it cannot be decoded" for index, stream in enumerate(streams) if not stream.channels}
    reasons |= _dubs(streams)

    def kept() -> list[int]:
        return [index for index in range(len(streams)) if index not in reasons]

    if len(kept()) > 1:  # screen recorders write several such streams, and this finds them without decoding
        with decoder_of(kept()[0]) as decoder:
            twins = {index: first for index, first in decoder.twins().items() if {index, first} <= {*kept()}}
        reasons |= {index: f"it is a copy of stream {first + 1}" for index, first in twins.items()}
    centred: dict[int, Surround] = {}
    if len(kept()) > 1 or streams[kept()[0]].surround:
        with ExitStack() as stack:
            decoders = {index: stack.enter_context(decoder_of(index)) for index in kept()}
            copies, centred = _judged_by_sound(streams, decoders)
        reasons |= copies
    heard: list[int] = []
    left_out = []
    for index, numbers in enumerate(channel_numbers(streams)):
        if index in reasons:
            left_out.append(f"audio stream {index + 1}{_listed(numbers)} is left out, as {reasons[index]}")
        elif index in centred:
            heard.append(numbers[centred[index].centre])
            left_out.append(
                f"of the surround sound{_listed(numbers)}, only the dialogue in the centre is heard, "
                f"which is channel {heard[-1]}"
            )
        else:
            heard += numbers
    return Choice(tuple(heard), left_out)


def _listed(numbers: range) -> str:
    if len(numbers) < 2:
        return f" (channel {numbers[0]})" if numbers else ""
    return f" (channels {numbers[0]} {'and' if len(numbers) == 2 else 'to'} {numbers[-1]})"


def _dubs(streams: Sequence[Stream]) -> dict[int, str]:
    """The streams that state another language than the default one does, or else the first that states any."""
    stating = {index: stream for index, stream in enumerate(streams) if stream.language and stream.channels}
    main = max(stating.values(), key=lambda stream: stream.default, default=None)
    return {
        index: f"it is in another language ({stream.language}, not {main.language})"
        for index, stream in stating.items()
        if main and stream.language != main.language
    }


def _judged_by_sound(
    streams: Sequence[Stream], decoders: dict[int, Decoder]
) -> tuple[dict[int, str], dict[int, Surround]]:
    """Why some streams are not needed, and those that have their dialogue in the centre.

    A stream may be silent, or like another, until someone joins a call. So the file is read for as long as anything
    would be left out that its rest could prove to be needed.
    """
    for powers in _growing_powers(streams, decoders):
        copies = _copies(streams, {index: each.sum(axis=1) for index, each in powers.items()})
        layouts = {index: layout for index in powers if index not in copies and (layout := streams[index].surround)}
        possible = {index: layout for index, layout in layouts.items() if _has_lfe(powers[index], layout)}
        centred = {index: layout for index, layout in possible.items() if _has_dialogue(powers[index], layout)}
        if not copies and all(index in centred and not layout.doubtful for index, layout in possible.items()):
            break
    return copies, centred


def _growing_powers(streams: Sequence[Stream], decoders: dict[int, Decoder]) -> Iterator[dict[int, np.ndarray]]:
    """Each stream's (frames, channels, bands), of ever more of the file. All have the longest one's frames."""
    seconds = {index: _band_powers(decoder) for index, decoder in decoders.items()}
    read: dict[int, list[np.ndarray]] = {index: [] for index in decoders}
    wanted = FIRST_SECONDS
    while True:
        for index, own in read.items():
            own += islice(seconds[index], wanted - len(own))
        longest = max(1, *map(len, read.values()))
        powers = {}
        for index, own in read.items():
            silence = np.zeros((FRAMES_PER_SECOND, streams[index].channels, len(BAND_EDGES_HZ) - 1), np.float32)
            powers[index] = np.concatenate(own + [silence] * (longest - len(own)))
        yield powers
        if longest < wanted:
            return
        wanted *= 2


def _band_powers(decoder: Decoder) -> Iterator[np.ndarray]:
    """For each second, (frames, channels, bands)."""
    windows = FRAMES_PER_SECOND * WINDOWS_PER_FRAME
    size = decoder.sample_rate // windows
    taper, edges = (np.hanning(size) / size).astype(np.float32), np.array(BAND_EDGES_HZ) // windows
    for second in in_blocks(decoder.chunks(), decoder.sample_rate):
        samples = np.zeros((second.shape[1], windows * size), np.float32)
        samples[:, : len(second)] = np.nan_to_num(second[: windows * size].T).clip(-(2**31), 2**31)
        spectra = np.fft.rfft(samples.reshape(-1, FRAMES_PER_SECOND, WINDOWS_PER_FRAME, size) * taper)
        bands = np.add.reduceat(np.abs(spectra[..., : edges[-1]]) ** 2, edges[:-1], axis=3)
        yield bands.mean(axis=2).swapaxes(0, 1)


def _copies(streams: Sequence[Stream], powers: dict[int, np.ndarray]) -> dict[int, str]:
    """Why each stream that adds nothing does not; `powers` are (frames, bands). Of two alike, the richer one stays."""
    kept, reasons = dict(powers), {}
    for index in sorted(
        powers, key=lambda index: (powers[index].max() > SILENT_POWER, streams[index].channels, -index)
    ):
        if not (others := {other: each for other, each in kept.items() if other != index}):
            break
        if powers[index].max() <= SILENT_POWER:
            reasons[index] = "it is silent"
        elif originals := _originals(powers[index], others):
            *first, last = (str(original + 1) for original in originals)
            reasons[index] = (
                f"it is a mix of streams {', '.join(first)} and {last}" if first else f"it is a copy of stream {last}"
            )
        if index in reasons:
            del kept[index]
    return reasons


def _originals(power: np.ndarray, others: dict[int, np.ndarray]) -> list[int]:
    """The streams of which this one is a copy or a mix, at any gains; none if it is not. All are (frames, bands)."""
    from scipy.optimize import nnls  # slow to import, and most files have one stream

    floor = RANGE * float(power.max())
    parts = np.stack(list(others.values()), axis=2).astype(float)
    scale = _widened(power) + floor  # so that quiet moments count as much as loud ones
    gains, _ = nnls((parts / scale[..., None]).reshape(-1, len(others)), (power / scale).ravel())
    mix = parts @ gains
    different = (power > DIFFERENT_RATIO * (_widened(mix) + floor)) | (mix > DIFFERENT_RATIO * scale)
    if (different.sum(axis=1) >= DIFFERENT_BANDS).sum() >= DIFFERENT_FRAMES:
        return []
    peaks = parts.max(axis=(0, 1)) * gains
    return [index for index, peak in zip(others, peaks, strict=True) if peak > SOUND_RANGE * power.max()]


def _widened(power: np.ndarray) -> np.ndarray:
    """The most of each frame and its neighbours, as codecs delay the sound by different amounts."""
    padded = np.pad(power, [(1, 1), (0, 0)])
    return np.maximum.reduce([padded[:-2], power, padded[2:]])


def _has_lfe(powers: np.ndarray, layout: Surround) -> bool:
    """Whether the channel for low-frequency effects has nothing else, as a microphone would have."""
    peaks = powers.sum(axis=2).max(axis=0)
    return layout.lfe is None or bool(peaks[layout.lfe] <= LFE_RATIO * peaks.max())


def _has_dialogue(powers: np.ndarray, layout: Surround) -> bool:
    levels = powers.sum(axis=2)
    loudest = levels.max(axis=1)
    sounds = loudest > max(SOUND_RANGE * loudest.max(), SILENT_POWER)
    near = levels[sounds, layout.centre] > NEAR_RATIO * loudest[sounds]
    return bool(near.sum() > (DOUBTFUL_CENTRE_SHARE if layout.doubtful else CENTRE_SHARE) * len(near))
