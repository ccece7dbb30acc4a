// What the reader has chosen.

// A stretch and its speaker. A choice of words has their places `anchor` and `head`. Any other is a choice of speech,
// which has the `turn` that it lies in, if there is one, and may be an `omission`.
let chosen = null;

const wordsAreChosen = () => chosen?.anchor !== undefined;
const chosenWords = () => chosenPlaces().map((place) => meeting.words[place]);

// A turn's words include those that lie just outside it.
function chosenPlaces() {
  if (!chosen || chosen.omission) return [];
  if (wordsAreChosen()) return placesFrom(Math.min(chosen.anchor, chosen.head), Math.max(chosen.anchor, chosen.head));
  const belongs = (word) =>
    within(word, chosen) || (word.turn && chosen.start <= word.turn.start && word.turn.end <= chosen.end);
  const own = wording.near(chosen).filter((word) => word.speaker === chosen.speaker);
  return own.slice(own.findIndex(belongs), own.findLastIndex(belongs) + 1).map(placeOf);
}

function choose(choice) {
  chosen = choice;
  markTurn(chosen?.turn, chosen);
  markWords("picked", chosenPlaces());
  markOmission(chosen?.omission);
  updateTools();
}

function chooseTurn(turn) {
  if (!turn) return;
  choose({ start: turn.start, end: turn.end, speaker: turn.speaker, turn });
  setCue(turn.start, turn.end);
  turn.button.focus({ preventScroll: true });
  turn.button.scrollIntoView({ block: "nearest", inline: "nearest" });
  revealWord(chosenPlaces()[0] ?? wordFrom(turn.start));
  say(describe(turn));
}

function chooseOmission(omission) {
  choose({ ...omission, omission, turn: turnAround(omission) });
  setCue(omission.start, omission.end);
  say(`${describe(omission)}: not recognised`);
}

// One word plays on from there, and a selection plays to its end.
function chooseWords(anchor, head = anchor) {
  const words = meeting.words.slice(Math.min(anchor, head), Math.max(anchor, head) + 1);
  if (!words.length) return;
  choose({ ...stretchOf(words), speaker: words[0].speaker, anchor, head });
  setCue(chosen.start, words.length > 1 ? chosen.end : Infinity);
  say(
    `${called(chosen.speaker)}, ${clock(chosen.start)}: ${words.length > 1 ? `${words.length} words` : textOf(words)}`,
  );
}

function showWords(anchor, head = anchor) {
  chooseWords(anchor, head);
  revealWord(head);
}

// The turn of the stretch's speaker that covers most of it, or else anyone's.
function turnAround(stretch) {
  const there = meeting.turns.filter((turn) => overlap(turn, stretch) > 0);
  const own = there.filter((turn) => turn.speaker === stretch.speaker);
  return (own.length ? own : there).sort((a, b) => overlap(b, stretch) - overlap(a, stretch))[0];
}

// Call this before an edit, and the function that it gives after it. The same words or the same stretch are then
// chosen, and no more, even if they have become part of a longer turn.
function keepChoice() {
  const [before, ofWords, focused] = [chosen, wordsAreChosen(), track.contains(document.activeElement)];
  const key = (word) => `${word.start} ${word.end} ${word.text}`;
  const [words, near] = [chosenWords(), ofWords ? wording.near(before) : []];
  const others = new Set(near.filter((word) => !words.includes(word)).map(key));
  getSelection().removeAllRanges(); // or it would spread over the paragraphs that are drawn again
  return (into) => {
    choose(null);
    if (ofWords) {
      const places = wording
        .near(before)
        .filter((word) => within(word, before) && !others.has(key(word)))
        .map(placeOf);
      places.sort((a, b) => a - b);
      if (places.length) chooseWords(places[0], places.at(-1));
    } else if (before) {
      const stays = timeline.between(before, before.speaker).length;
      const turn = turnAround({ ...before, speaker: stays ? before.speaker : into });
      if (turn)
        choose({
          start: Math.max(before.start, turn.start),
          end: Math.min(before.end, turn.end),
          speaker: turn.speaker,
          turn,
        });
      if (focused) turn?.button.focus({ preventScroll: true });
    }
  };
}
