// The meeting as the edits leave it. This follows timeline.py, turns.py, transcript.py and names.py, and a test
// holds the two alike. The page's scripts are joined into one module, in the order of page.py's SCRIPTS.

const data = JSON.parse(document.getElementById("data").textContent);
const rules = data.rules;
const sentenceEnd = new RegExp(rules.sentenceEnd);

const oneLine = (text) => text.replace(/[\s\x00-\x1f\x7f-\x9f\p{Cs}\ufffe\uffff]+/gu, " ").trim();
const length = (stretch) => stretch.end - stretch.start;
const total = (stretches) => stretches.reduce((sum, stretch) => sum + length(stretch), 0);
const within = (word, { start, end }) => start <= (word.start + word.end) / 2 && (word.start + word.end) / 2 <= end;
const byStart = (a, b) => a.start - b.start || a.id - b.id;
const byArrival = (a, b) => a.length - b.length || (a < b ? -1 : 1);
const textOf = (words) => words.map((word) => word.text).join("").trim();

const machine = {
  names: new Map(data.names),
  turns: data.turns.map(([id, start, end, speaker, confidence]) => ({ id, start, end, speaker, confidence })),
  words: data.words.map(([start, end, text, speaker, turn]) => ({ start, end, text, speaker, turn })),
};

function edited({ names, turns, words }, edit) {
  const { speaker, into } = edit;
  names = new Map(names);
  if (edit.action === "name") names.set(speaker, edit.name);
  if (edit.action === "text") words = retyped(words, edit);
  if (edit.action === "merge" && speaker !== into) {
    const moved = (each) => (each.speaker === speaker ? { ...each, speaker: into } : each);
    names.set(into, edit.name || names.get(into) || names.get(speaker)).delete(speaker);
    [turns, words] = [withoutSelfOverlap(turns.map(moved), into), words.map(moved)];
  }
  if (edit.action === "assign") {
    names.set(into, edit.name || names.get(into));
    [turns, words] = [withoutSelfOverlap(reassigned(turns, edit), into), assigned(words, edit)];
  }
  return { names, turns, words };
}

function reassigned(turns, { start, end, speaker, into }) {
  let id = turns.reduce((most, turn) => Math.max(most, turn.id), 0);
  const hit = (turn) => turn.end > start && turn.start < end && (speaker === null || speaker === turn.speaker);
  const given = { speaker: into, confidence: 1 };
  if (!turns.some(hit)) return [...turns, { id: ++id, start, end, ...given }];
  return turns.flatMap((turn) => {
    if (!hit(turn)) return turn;
    const pieces = [{ id: turn.id, start: Math.max(turn.start, start), end: Math.min(turn.end, end), ...given }];
    if (turn.start < start) pieces.push({ ...turn, id: ++id, end: start });
    if (turn.end > end) pieces.push({ ...turn, id: ++id, start: end });
    return pieces;
  });
}

function withoutSelfOverlap(turns, speaker) {
  let reached = 0;
  return [...turns].sort(byStart).flatMap((turn) => {
    if (turn.speaker !== speaker) return turn;
    if (turn.end <= reached) return [];
    const start = Math.max(turn.start, reached);
    reached = turn.end;
    return { ...turn, start };
  });
}

function assigned(words, edit) {
  const exact = words.some((word) => word.start === edit.start) && words.some((word) => word.end === edit.end);
  return words.map((word) => {
    const carried = !exact && word.turn && edit.start <= word.turn[0] && word.turn[1] <= edit.end;
    const moves = (edit.speaker === null || edit.speaker === word.speaker) && (carried || within(word, edit));
    return moves ? { ...word, speaker: edit.into, turn: carried ? word.turn : null } : word;
  });
}

function retyped(words, edit) {
  const first = words.findIndex((word) => within(word, edit));
  if (first < 0) return words;
  const old = words.slice(first, words.findLastIndex((word) => within(word, edit)) + 1);
  const texts = oneLine(edit.text).split(" ").filter(Boolean);
  const seconds = old.at(-1).end - old[0].start;
  const time = (place) => Math.floor((old[0].start + (seconds * place) / texts.length) * 1000 + 0.5) / 1000;
  const typed = texts.map((text, place) => ({
    ...old[Math.floor((place * old.length) / texts.length)],
    ...(texts.length === old.length ? {} : { start: time(place), end: time(place + 1) }),
    text: place || old[0].text.startsWith(" ") ? ` ${text}` : text,
  }));
  return words.slice(0, first).concat(typed, words.slice(first + old.length));
}

// A joined turn is as certain as its least certain part.
function joined(turns) {
  const whole = [];
  const latest = new Map();
  for (const turn of [...turns].sort(byStart)) {
    const last = latest.get(turn.speaker);
    if (last && turn.start - last.end <= rules.abutting) {
      last.end = Math.max(last.end, turn.end);
      last.confidence = Math.min(last.confidence, turn.confidence);
    } else {
      whole.push({ ...turn });
      latest.set(turn.speaker, whole.at(-1));
    }
  }
  return whole;
}

// Each paragraph is the places of its first and last word.
function paragraphsOf(words) {
  const paragraphs = [];
  words.forEach((word, place) => {
    const [open, before] = [paragraphs.at(-1), words[place - 1]];
    const lasted = open ? word.start - words[open.first].start : 0;
    const long = lasted >= rules.paragraphLength && (sentenceEnd.test(before.text) || lasted >= 2 * rules.paragraphLength);
    const parted = !open || word.speaker !== before.speaker || word.start - before.end >= rules.paragraphPause;
    if (parted || long) paragraphs.push({ first: place, last: place });
    else open.last = place;
  });
  return paragraphs;
}

// What is drawn: the joined turns, the people by arrival under distinct names, and the words.
function meetingOf({ names, turns, words }) {
  const whole = joined(turns);
  const speakers = [...new Set(whole.map((turn) => turn.speaker))].sort(byArrival);
  const people = new Map(speakers.map((speaker) => [speaker, { speaker, given: names.get(speaker), turns: [] }]));
  for (const turn of whole) people.get(turn.speaker).turns.push(turn);
  const taken = new Set([""]);
  for (const person of [...people.values()].sort((a, b) => Boolean(a.given) - Boolean(b.given))) {
    person.name = oneLine(person.given || person.speaker);
    while (taken.has(person.name)) person.name = oneLine(`${person.name} (${person.speaker})`);
    taken.add(person.name);
    person.seconds = total(person.turns);
  }
  return { turns: whole, people, words, paragraphs: paragraphsOf(words) };
}

const held = [...data.edits]; // the edits that hold, oldest first
let corrected = held.reduce(edited, machine);
let meeting = meetingOf(corrected);

function applyEdit(edit) {
  if (edit.action === "undo") held.pop();
  else held.push(edit);
  corrected = edit.action === "undo" ? held.reduce(edited, machine) : edited(corrected, edit);
  meeting = meetingOf(corrected);
}

const called = (speaker) => (speaker === null ? rules.unknown : (meeting.people.get(speaker)?.name ?? speaker));
