// The keys and clicks that choose and act.

const doubted = new Set(); // the times of the turns that "Next doubt" has been to

function goTo(time) {
  const playing = !audio.paused;
  choose(null);
  setCue(time);
  revealWord(wordFrom(time));
  const speakers = meeting.turns
    .filter((turn) => turn.start <= time && time < turn.end)
    .map((turn) => called(turn.speaker));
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

function drawDate() {
  const date = data.dates[timeline.edits.filter((edit) => edit.action === "date").length];
  const shown = document.getElementById("date");
  [shown.firstChild.textContent, shown.hidden] = [date, !date];
}

function redraw(chooseAgain) {
  drawDate();
  drawLanes();
  drawTables();
  drawTranscript();
  findHits();
  markUnsaved();
  chooseAgain();
}

const BUTTONS = {
  play: togglePlay,
  doubt: nextDoubt,
  rename: askName,
  merge: askMerge,
  assign: askAssign,
  correct: askText,
  undo,
  redo,
  save: saveLog,
  "zoom-in": () => zoomBy(2, position),
  "zoom-out": () => zoomBy(0.5, position),
  "next-hit": () => stepHit(1),
  "previous-hit": () => stepHit(-1),
  replace: () => showReplacing(!replacing()),
  "replace-one": replaceOne,
  "replace-all": () => replaceHits(hits),
};
// The id of the control that each key works. A capital stands for the letter with Shift.
const KEYS = {
  ...{ p: "play", n: "doubt", r: "rename", m: "merge", a: "assign", c: "correct", u: "undo", U: "redo", s: "save" },
  ...{ "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", t: "time", "/": "search", h: "replace" },
};
const CONTROL_KEYS = { z: "undo", Z: "redo", y: "redo", s: "save", h: "replace" };
const SPEED_KEYS = { "<": -1, ",": -1, ">": 1, ".": 1 };
const KEY_PLACES = { Slash: "/", Comma: ",", Period: "." };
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
  const started = wordsAreChosen();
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

// On a layout without Latin letters, a key counts as the one in its place on a US keyboard.
function shortcutOf({ key, code }) {
  return (/^[^ -~]+$/.test(key) ? (code.match(/^Key(.)$/)?.[1] ?? KEY_PLACES[code] ?? key) : key).toLowerCase();
}

// These return whether the key was used.
function pressShortcut(event) {
  const [key, table] = [shortcutOf(event), event.ctrlKey || event.metaKey ? CONTROL_KEYS : KEYS];
  if (table === KEYS && key in SPEED_KEYS && data.sound) {
    changeSpeed(SPEED_KEYS[key]);
    return true;
  }
  const control = byId((event.shiftKey && table[key.toUpperCase()]) || table[key]);
  if (!control || control.closest("[hidden]")) return false;
  if (control.matches("input")) control.focus();
  control[control.matches("input") ? "select" : "click"]();
  return true;
}

function pressInField(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey) return pressShortcut(event);
  if ((key !== "Enter" && key !== "Escape") || event.isComposing) return false;
  if (key === "Escape") (target === byId("time") ? view : transcript).focus();
  else if (target === searchField) stepHit(event.shiftKey ? -1 : 1);
  else if (target === replacementField) replaceOne();
  else goToTyped(target.value.trim());
  return true;
}

function press(event) {
  const { key, target } = event;
  if (target.matches("input:not([type=checkbox])")) return pressInField(event);
  if (pressShortcut(event)) return true;
  const sideways = key === "ArrowLeft" || key === "ArrowRight"; // the other keys also scroll the page
  if (event.ctrlKey || event.metaKey) return false;
  if (key === "Escape") audio.pause();
  else if ((key === "Enter" || key === " ") && (target === transcript || target === view)) togglePlay();
  else if (key in WORD_MOVES && target === transcript && meeting.words.length) moveInTranscript(event);
  else if (key in TURN_MOVES && (view.contains(target) || (sideways && target === document.body)))
    moveInTimeline(event);
  else return false;
  return true;
}

function click({ target, clientX, shiftKey }) {
  const turn = turnAt.get(target.matches("#longest a") ? byId(target.hash.slice(1)) : target);
  const paragraph = paragraphAt.get(target.closest("article"));
  const omission = omissionAt.get(target.closest("article"));
  if (turn) {
    chooseTurn(turn);
    play();
  } else if (omission) {
    chooseOmission(omission);
    play();
  } else if (track.contains(target)) {
    goTo(((clientX - track.getBoundingClientRect().left) / track.clientWidth) * data.duration);
  } else if (paragraph && !selectedWords()) {
    const place = paragraph.first + paragraph.wordElements.indexOf(target);
    if (place >= paragraph.first) chooseWords(shiftKey ? (chosen?.anchor ?? place) : place, place);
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
view.addEventListener("scroll", drawAxis);
window.addEventListener("resize", drawAxis);
window.addEventListener("beforeprint", () => document.querySelector("details")?.setAttribute("open", ""));

restore();
drawTrack();
drawAxis();
