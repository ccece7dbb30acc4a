// What the reader has chosen, and the keys and clicks that choose and act.

let chosen = null; // a stretch and its speaker, with either its `turn` or the places `anchor` and `head` of its words
const doubted = new Set(); // the times of the turns that "Next doubt" has been to

function chosenPlaces() {
  if (!chosen) return [];
  if (!chosen.turn) return placesFrom(Math.min(chosen.anchor, chosen.head), Math.max(chosen.anchor, chosen.head));
  const near = placesFrom(wordFrom(chosen.start), Math.min(wordFrom(chosen.end), meeting.words.length - 1));
  return near.filter((place) => meeting.words[place].speaker === chosen.speaker && within(meeting.words[place], chosen));
}

// A turn's words include any that someone else says among them, as a correction replaces a whole stretch.
function chosenWords() {
  const places = chosenPlaces();
  return places.length ? meeting.words.slice(places[0], places.at(-1) + 1) : [];
}

function choose(choice) {
  chosen = choice;
  markTurn(chosen?.turn);
  markWords("picked", chosenPlaces());
  updateTools();
}

function chooseTurn(turn) {
  if (!turn) return;
  choose({ ...turn, turn });
  setCue(turn.start, turn.end);
  turn.button.focus({ preventScroll: true });
  turn.button.scrollIntoView({ block: "nearest", inline: "nearest" });
  revealWord(wordFrom(turn.start));
  say(describe(turn));
}

// One word plays on from there, and a selection plays to its end.
function chooseWords(anchor, head = anchor) {
  const [first, last] = [Math.min(anchor, head), Math.max(anchor, head)].map((place) => meeting.words[place]);
  if (!first || !last) return;
  choose({ start: first.start, end: last.end, speaker: first.speaker, anchor, head });
  setCue(first.start, first === last ? Infinity : last.end);
  const quoted = first === last ? textOf([first]) : `${Math.abs(head - anchor) + 1} words`;
  say(`${called(first.speaker)}, ${clock(first.start)}: ${quoted}`);
}

function showWords(anchor, head = anchor) {
  chooseWords(anchor, head);
  revealWord(head);
}

function goTo(time) {
  const playing = !audio.paused;
  choose(null);
  setCue(time);
  revealWord(wordFrom(time));
  const speakers = meeting.turns.filter((turn) => turn.start <= time && time < turn.end).map((turn) => called(turn.speaker));
  say(`${clock(time)}: ${speakers.join(", ") || "no turn here"}`);
  if (playing) play();
}

function goToTyped(text) {
  const time = text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
  if (!/^(\d+:){0,2}\d+(\.\d+)?$/.test(text) || time > data.duration) {
    return say(`Give a time from 0:00 to ${clock(data.duration)}.`);
  }
  goTo(time);
  view.focus({ preventScroll: true });
}

function nextDoubt() {
  const key = (turn) => `${turn.start} ${turn.end}`;
  if (meeting.turns.every((turn) => doubted.has(key(turn)))) doubted.clear();
  const turn = meeting.turns.filter((each) => !doubted.has(key(each))).sort((a, b) => a.confidence - b.confidence)[0];
  doubted.add(key(turn));
  chooseTurn(turn);
  say(`${describe(turn)}, ${Math.round(100 * turn.confidence)}% certain`);
  play();
}

function showHit(step) {
  const hit = stepHit(step);
  if (hit) showWords(...hit);
}

// After an edit, the same moment stays chosen.
function redraw() {
  const [before, focused] = [chosen, track.contains(document.activeElement)];
  drawLanes();
  drawTables();
  drawTranscript();
  findHits();
  choose(null);
  if (before?.turn) {
    const there = meeting.turns.filter((turn) => turn.start <= before.start && before.start < turn.end);
    const turn = there.find((each) => each.id === before.id) ?? there.at(-1);
    choose(turn ? { ...turn, turn } : null);
    if (focused) turn?.button.focus({ preventScroll: true });
  } else if (before) {
    const places = meeting.words.flatMap((word, place) => (within(word, before) ? place : []));
    chooseWords(places[0] ?? wordFrom(before.start), places.at(-1));
  }
}

const BUTTONS = {
  play: togglePlay,
  doubt: nextDoubt,
  rename: askName,
  merge: askMerge,
  assign: askAssign,
  correct: askText,
  undo: () => commit(makeEdit("undo")),
  save: saveLog,
  "zoom-in": () => zoomBy(2, position),
  "zoom-out": () => zoomBy(0.5, position),
  "next-hit": () => showHit(1),
  "previous-hit": () => showHit(-1),
};
const KEYS = {
  ...{ p: "play", n: "doubt", r: "rename", m: "merge", a: "assign", c: "correct", u: "undo", s: "save" },
  ...{ "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", t: "time", "/": "search" },
};
const CONTROL_KEYS = { z: "undo", s: "save" };
const TURN_MOVES = {
  ArrowLeft: (turn) => meeting.turns[meeting.turns.indexOf(turn) - 1],
  ArrowRight: (turn) => meeting.turns[meeting.turns.indexOf(turn) + 1],
  ArrowUp: (turn) => nearestInLane(turn, -1),
  ArrowDown: (turn) => nearestInLane(turn, 1),
  Home: () => meeting.turns[0],
  End: () => meeting.turns.at(-1),
};
const WORD_MOVES = {
  ArrowLeft: (place) => place - 1,
  ArrowRight: (place) => place + 1,
  ArrowUp: (place) => meeting.paragraphs[paragraphOf(place - 1)].first,
  ArrowDown: (place, selecting) =>
    selecting ? meeting.paragraphs[paragraphOf(place + 1)]?.last : meeting.paragraphs[paragraphOf(place) + 1]?.first,
  Home: () => 0,
  End: () => meeting.words.length - 1,
};

function moveInTranscript({ key, shiftKey }) {
  const started = chosen && !chosen.turn;
  const from = started ? chosen.head : Math.min(wordFrom(position), meeting.words.length - 1);
  const to = started || shiftKey || !key.startsWith("Arrow") ? WORD_MOVES[key](from, shiftKey) : from;
  getSelection().removeAllRanges();
  if (meeting.words[to]) showWords(shiftKey ? (started ? chosen.anchor : from) : to, to);
}

function moveInTimeline({ key, target }) {
  const from = turnAt.get(target) ?? chosen?.turn;
  const next = meeting.turns[firstPlace(meeting.turns, (turn) => turn.start >= position)] ?? meeting.turns.at(-1);
  chooseTurn(from || !key.startsWith("Arrow") ? TURN_MOVES[key](from) : next);
}

// Returns whether the key was used.
function press(event) {
  const { key, target } = event;
  if (target.matches("input")) {
    if ((key !== "Enter" && key !== "Escape") || event.isComposing) return false;
    if (key === "Escape") (target === searchField ? transcript : view).focus();
    else if (target === searchField) showHit(event.shiftKey ? -1 : 1);
    else goToTyped(target.value.trim());
    return true;
  }
  const control = byId((event.ctrlKey || event.metaKey ? CONTROL_KEYS : KEYS)[key.toLowerCase()]);
  if (control && !control.closest("[hidden]")) {
    if (control.matches("input")) control.focus();
    control[control.matches("input") ? "select" : "click"]();
    return true;
  }
  const sideways = key === "ArrowLeft" || key === "ArrowRight"; // the other keys also scroll the page
  if (event.ctrlKey || event.metaKey) return false;
  if (key === "Escape") audio.pause();
  else if ((key === "Enter" || key === " ") && (target === transcript || target === view)) togglePlay();
  else if (key in WORD_MOVES && target === transcript && meeting.words.length) moveInTranscript(event);
  else if (key in TURN_MOVES && (view.contains(target) || (sideways && target === document.body))) moveInTimeline(event);
  else return false;
  return true;
}

function click({ target, clientX, shiftKey }) {
  const turn = turnAt.get(target.matches("#longest a") ? byId(target.hash.slice(1)) : target);
  const paragraph = paragraphAt.get(target.closest("article"));
  if (turn) {
    chooseTurn(turn);
    play();
  } else if (track.contains(target)) {
    goTo(((clientX - track.getBoundingClientRect().left) / track.clientWidth) * data.duration);
  } else if (paragraph && !selectedWords()) {
    const place = wordElements.indexOf(target, paragraph.first);
    if (place >= 0) chooseWords(shiftKey ? (chosen?.anchor ?? place) : place, place);
    else if (target.closest("h3")) chooseWords(paragraph.first, paragraph.last);
    else return;
    play();
  }
}

for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", () => action());
document.addEventListener("keydown", (event) => {
  if (!dialog.open && !event.altKey && press(event)) event.preventDefault();
});
document.addEventListener("click", (event) => {
  if (event.target.matches("#longest a")) event.preventDefault();
  click(event);
});
document.addEventListener("selectionchange", () => {
  const places = !dialog.open && selectedWords();
  if (places) chooseWords(...places);
});
track.addEventListener("focusin", ({ target }) => {
  if (turnAt.has(target) && target.matches(":focus-visible") && !chosen) chooseTurn(turnAt.get(target));
});
searchField.addEventListener("input", () => {
  findHits();
  revealWord(hits[0]?.[0]);
});
view.addEventListener("scroll", drawAxis);
window.addEventListener("resize", drawAxis);
window.addEventListener("beforeprint", () => document.querySelector("details")?.setAttribute("open", ""));

drawTrack();
redraw();
drawAxis();
