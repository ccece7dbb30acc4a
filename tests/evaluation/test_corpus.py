"""Corpora as their makers lay them out."""

import numpy as np
import pytest
import soundfile

from online_indexer.evaluation.corpus import find_hypotheses, find_recordings
from online_indexer.runtime.errors import IndexerError


def rttm(*names, length=1):
    return "".join(f"SPEAKER {name} 1 0 {length} <NA> <NA> {name}-speaker <NA> <NA>\n" for name in names)


def lay_out(folder, files):
    """Where there is no text, 2 s of audio."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, np.zeros(16_000), 8000) if text is None else (folder / name).write_text(text)
    return folder


A, B = "a 1 0 1\n", "b 1 0 2\n"
LAYOUTS = {
    "ami": {"amicorpus/a/audio/a.Mix-Headset.wav": None, "amicorpus/b/audio/b.Mix-Headset.wav": None}
    | {"rttms/dev/a.rttm": rttm("a"), "rttms/test/b.rttm": rttm("b"), "uems/dev/a.uem": A, "uems/test/b.uem": B},
    "voxconverse": {"audio/a.wav": None, "audio/b.wav": None, "dev/a.rttm": rttm("a"), "test/b.rttm": rttm("b")}
    | {"all.uem": A + B},
    "dihard": {"data/flac/a.flac": None, "data/flac/b.flac": None, "data/uem/a.uem": A, "data/uem/b.uem": B}
    | {"data/rttm/a.rttm": rttm("a"), "data/rttm/b.rttm": rttm("b"), "data/uem_scoring/full/all.uem": A + B},
    "one of each": {"a.wav": None, "b.wav": None, "all.rttm": rttm("b", "c", "a"), "all.uem": B + A},
    "namesakes": {"audio/dev/1.wav": None, "audio/test/1.wav": None, "rttm/dev/1.rttm": rttm("a")}
    | {"rttm/test/1.rttm": rttm("b"), "uem/dev/1.uem": A, "uem/test/1.uem": B},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_recording_gets_its_own_labels(tmp_path, layout):
    recordings, left_out = find_recordings(lay_out(tmp_path, LAYOUTS[layout]))
    expected = [([(0, 1, "a-speaker")], [(0, 1)]), ([(0, 1, "b-speaker")], [(0, 2)])]
    assert ([(each.reference, each.uem) for each in recordings], left_out) == (expected, [])


def test_labels_beside_one_recording_do_not_serve_its_namesake(tmp_path):
    lay_out(tmp_path, {"x/a.wav": None, "x/a.rttm": rttm("a"), "y/a.wav": None})
    assert find_recordings(tmp_path)[1] == [tmp_path / "y" / "a.wav"]


def test_rival_references_must_be_chosen_between(tmp_path):
    lay_out(tmp_path, {"a.wav": None, "words/a.rttm": rttm("a"), "sounds/a.rttm": rttm("a", length=2)})
    with pytest.raises(IndexerError, match=r"disagree on a\.wav: choose with --reference"):
        find_recordings(tmp_path)
    assert find_recordings(tmp_path, reference=tmp_path / "sounds")[0][0].reference[0].end == 2
    assert find_recordings(tmp_path, hypotheses=tmp_path / "sounds")[0][0].reference[0].end == 1


def test_a_given_uem_picks_the_recordings(tmp_path):
    lay_out(tmp_path, LAYOUTS["dihard"] | {"core.uem": "b 1 0.5 2\n"})
    (recording,), left_out = find_recordings(tmp_path, uem=tmp_path / "core.uem")
    assert (recording.uem, left_out) == ([(0.5, 2)], [tmp_path / "data/flac/a.flac"])


@pytest.mark.parametrize("region", ["500 600", "0.5 0.5"])
def test_a_uem_that_covers_nothing_is_refused(tmp_path, region):
    with pytest.raises(IndexerError, match=r"UEM of a\.wav covers nothing"):
        find_recordings(lay_out(tmp_path, {"a.wav": None, "a.rttm": rttm("a"), "a.uem": f"a 1 {region}"}))


def test_hypotheses_need_no_audio(tmp_path):
    lay_out(tmp_path, {"truth/all.rttm": rttm("a", "b.1"), "theirs.rttm": rttm("b.1", length=2), "no.rttm": rttm("c")})
    recordings, _ = find_recordings(tmp_path / "truth", hypotheses=tmp_path / "theirs.rttm")
    assert [each.name for each in recordings] == ["a", "b.1"]
    assert find_hypotheses(tmp_path / "theirs.rttm", recordings) == {"b.1": [(0, 2, "b.1-speaker")]}
    with pytest.raises(IndexerError, match="none of the recordings"):
        find_hypotheses(tmp_path / "no.rttm", recordings)
