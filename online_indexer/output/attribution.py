"""Who said each word: the cheapest path of speakers through the words (Viterbi).

A word costs a speaker the share of it that their turns leave uncovered. A change of speaker is cheap between sentences
and dear within one, so a boundary that is a word or two off moves to the sentence's end. Costs are in words. Each
channel's words have a path of their own, among that channel's speakers.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from online_indexer.events import Turn, Unrecognised, Word
from online_indexer.output.spelling import continues_word
from online_indexer.output.turns import joined

REACH_SECONDS = 2.0  # a turn further from a word says nothing about it
DISTANCE_COST = 0.15  # for each second between a word and a speaker's nearest turn
ABSENT_COST = 1.5  # for a speaker with no turn in reach, when another has one
UNHEARD_COST = 0.3  # for any speaker, when no turn is in reach
CHANGE_COSTS = {"sentence": 0.1, "clause": 1.0, "word": 2.6}  # by what ends before the change
PAUSE_SECONDS = 0.7  # a pause this long counts as the end of a sentence
OPENER_PAUSE_SECONDS = 1.5  # the same after a sentence's first word, where people often hesitate
INTERJECTION_SECONDS = 1.5  # a turn this short has a claim on the word that it covers best, if a break comes before it:
CLAIM_ALONE, CLAIM_IN_OVERLAP = 2.5, 1.2  # what that word then costs everyone else

# Abbreviations that more words nearly always follow: titles, in several languages, and initials other than "I".
_LEADING = (
    *("Mr", "Mrs", "Ms", "Mx", "Dr", "Prof", "St", "Mt", "Rev", "Fr", "Hon", "Gen", "Col", "Lt", "Sgt", "Capt", "Sen"),
    *("Rep", "Gov", "Pres", "Mme", "Mlle", "MM", "Sr", "Sra", "Srta", "Dra", "Dott", "Sig", "Hr", "Dhr", "Mevr"),
    *("vs", r"e\.g", r"i\.e", r"z\.B", r"U\.S", r"U\.K", r"U\.N", "[A-HJ-Z]"),
)
_NOT_LEADING = "".join(rf"(?<!^{each}\.)(?<![ (\"“«]{each}\.)" for each in _LEADING)
SENTENCE_END = re.compile(rf"(?:\.{_NOT_LEADING}|[!?…。！？؟।])[\"'”’»」』)\] ]*$")  # the pages use it too
_CLAUSE_END = re.compile(r"[,;:，、；：،–—-][\"'”’»」』)\]]*$")

_Path = tuple[str | None, "_Path | None"]  # the last word's speaker, and the path before it


def ends_sentence(text: str) -> bool:
    return bool(SENTENCE_END.search(text))


def ends_clause(text: str) -> bool:
    return bool(_CLAUSE_END.search(text))


def share_channel(first: Turn | Word | Unrecognised, second: Turn | Word | Unrecognised) -> bool:
    """Whether the two can be of the same sound. The mix holds every channel."""
    return first.channel is None or second.channel is None or first.channel == second.channel


def attribute(words: Sequence[Word], turns: Sequence[Turn]) -> list[tuple[str | None, Turn | None]]:
    """For each word, by start: its speaker, None if no turn is near, and that speaker's nearest turn within reach."""
    answers: dict[int, tuple[str | None, Turn | None]] = {}
    for channel in {word.channel for word in words}:
        places = [place for place, word in enumerate(words) if word.channel == channel]
        own = [turn for turn in turns if share_channel(turn, words[places[0]])]
        answers.update(zip(places, _attribute_channel([words[place] for place in places], own), strict=True))
    return [answers[place] for place in range(len(words))]


def _attribute_channel(words: Sequence[Word], turns: Sequence[Turn]) -> list[tuple[str | None, Turn | None]]:
    turns = joined(turns)
    nearby, starts = list(_nearby(words, turns)), [turn.start for turn in turns]
    punctuated = any(ends_sentence(word.text) for word in words)
    changes = [_change_cost(words, place, punctuated) if place else 0.0 for place in range(len(words))]
    claims = {
        place: claim for place, claim in _claims(words, nearby).items() if changes[place] <= CHANGE_COSTS["clause"]
    }
    paths: dict[str | None, tuple[float, _Path | None]] = {None: (0.0, None)}
    for place, (word, near, change) in enumerate(zip(words, nearby, changes, strict=True)):
        least, best = min(paths.values(), key=lambda path: path[0])
        staying = {speaker: path for speaker, path in paths.items() if path[0] <= least + change}
        coming = bisect_left(starts, word.end + REACH_SECONDS)  # that turn's sentence may begin out of its reach
        entering = [*(turn.speaker for turn in near + turns[coming : coming + 1]), *([] if near else [None])]
        claimant, claim = claims.get(place, (None, 0.0))
        longer = {}
        for speaker in dict.fromkeys([*staying, *entering]):
            cost, path = staying.get(speaker) or (least + change, best)
            longer[speaker] = cost + _word_cost(word, near, speaker) + claim * (speaker != claimant), (speaker, path)
        paths = dict(longer)

    _, path = min(paths.values(), key=lambda path: path[0])
    answers = []
    for word, near in zip(reversed(words), reversed(nearby), strict=True):
        assert path
        speaker, path = path
        own = (turn for turn in near if turn.speaker == speaker)
        answers.append((speaker, max(own, key=lambda turn: _overlap(word, turn), default=None)))
    return answers[::-1]


def _nearby(words: Sequence[Word], turns: list[Turn]) -> Iterator[list[Turn]]:
    """The turns within reach of each word. Both lists are by start."""
    near: list[Turn] = []
    taken = 0
    for word in words:
        while taken < len(turns) and turns[taken].start < word.end + REACH_SECONDS:
            near.append(turns[taken])
            taken += 1
        near = [turn for turn in near if turn.end > word.start - REACH_SECONDS]
        yield list(near)


def _claims(words: Sequence[Word], nearby: list[list[Turn]]) -> dict[int, tuple[str, float]]:
    """By a word's place: the speaker whose short turn it may be, and the strength of that claim."""
    best: dict[Turn, tuple[float, float, int]] = {}
    for place, (word, near) in enumerate(zip(words, nearby, strict=True)):
        for turn in near:
            if turn.end - turn.start <= INTERJECTION_SECONDS and (share := _share(word, turn)) > 0.5:
                best[turn] = max(best.get(turn, (0, 0, 0)), (share, _overlap(word, turn), place))
    claims = {}
    for turn, (*_, place) in best.items():
        overlapped = any(other is not turn and _share(words[place], other) > 0.5 for other in nearby[place])
        claims[place] = turn.speaker, CLAIM_IN_OVERLAP if overlapped else CLAIM_ALONE
    return claims


def _word_cost(word: Word, near: list[Turn], speaker: str | None) -> float:
    if not near:
        return 0.0 if speaker is None else UNHEARD_COST
    if not (own := [turn for turn in near if turn.speaker == speaker]):
        return ABSENT_COST
    distance = max(0.0, min(-_overlap(word, turn) for turn in own))
    return max(0.0, 1 - sum(_share(word, turn) for turn in own)) + DISTANCE_COST * distance


def _change_cost(words: Sequence[Word], place: int, punctuated: bool) -> float:
    """Of a change of speaker before the word at a place."""
    before, after = words[place - 1], words[place]
    if continues_word(before.text, after.text) or (before.text.endswith(".") and not ends_sentence(before.text)):
        return CHANGE_COSTS["word"]  # within "l'avion" or "Mr. Hill", whatever pause the times show
    if ends_sentence(before.text) or not punctuated:
        return CHANGE_COSTS["sentence"]
    cuts_in = after.text.strip().istitle() and ends_sentence(after.text)  # "… and we" "Yes."
    opener = (place == 1 or ends_sentence(words[place - 2].text)) and not cuts_in  # "Well," "how can you …"
    cost = CHANGE_COSTS["clause" if cuts_in or (ends_clause(before.text) and not opener) else "word"]
    pause = (after.start - before.end) / (OPENER_PAUSE_SECONDS if opener else PAUSE_SECONDS)
    return max(CHANGE_COSTS["sentence"], cost * min(1, 1 - pause))


def _overlap(word: Word, turn: Turn) -> float:
    """Seconds; negative for the distance between them."""
    return min(word.end, turn.end) - max(word.start, turn.start)


def _share(word: Word, turn: Turn) -> float:
    overlap = _overlap(word, turn)
    return max(0.0, overlap) / (word.end - word.start) if word.end > word.start else float(overlap >= 0)
