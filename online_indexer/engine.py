"""An engine is a segmenter and a voice model, with the tuning that suits them."""

from typing import NamedTuple

from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.settings import Settings
from online_indexer.segmentation.glr_segmenter import GlrSegmenter
from online_indexer.segmentation.neural import NeuralSegmenter
from online_indexer.segmentation.segment import Segmenter
from online_indexer.voices.embedder import EmbeddedVoices
from online_indexer.voices.gmm_voices import GmmVoices
from online_indexer.voices.model import Model
from online_indexer.voices.voice_model import VoiceModel

TUNINGS = {
    "gmm": Tuning(),
    "hybrid": Tuning(sharpness=7.0, founding=4.0, doubt=2.0, cohesion=0.8, bridge=0.5),
    # An embedding is surer, barely depends on the room, and costs much more.
    "neural": Tuning(
        stranger=0.7,
        newcomer=0.9,
        sharpness=12.0,
        founding=2.0,
        distinct=0.45,
        doubt=0.6,
        cohesion=0.3,
        resemblance=0.0,
        calm=0.0,
        hysteresis=1.1,
        caution=1.0,
        decay=0.95,
        trust=100.0,
        vouched=3.0,
        bridge=0.5,
    ),
}


class Engine(NamedTuple):
    segmenter: Segmenter
    voices: VoiceModel
    tuning: Tuning


def load_voices(settings: Settings) -> VoiceModel:
    return EmbeddedVoices(settings.embedder) if settings.engine == "neural" else GmmVoices(Model.load(settings.model))


def load_engine(settings: Settings) -> Engine:
    voices = load_voices(settings)
    if settings.engine == "gmm":
        return Engine(GlrSegmenter(), voices, TUNINGS["gmm"])
    return Engine(
        NeuralSegmenter(settings.segmenter, hop=min(settings.latency / 2, 0.5)), voices, TUNINGS[settings.engine]
    )
