// The meeting as the edits leave it. scripts.py joins the report's scripts and the shared ones into one module.

const data = JSON.parse(document.getElementById("data").textContent);

const machineWords = data.words.map(([start, end, text, speaker, turn, channel, typed]) => {
  return { start, end, text, speaker, turn: turn && { start: turn[0], end: turn[1] }, channel, typed: Boolean(typed) };
});
const machineEvents = [
  ...data.turns.map(([id, start, end, speaker, confidence, channel]) => ({
    type: "turn",
    id,
    start,
    end,
    speaker,
    confidence,
    channel,
  })),
  ...data.events,
];

let timeline; // web/timeline.js
let wording; // web/wording.js
let meeting; // what is drawn
let appended; // every edit that was made in this page, undos too

function startWith(edits) {
  appended = [...edits];
  timeline = new Timeline([...machineEvents, ...edits]);
  wording = new Wording(machineWords, timeline.edits);
  meeting = currentMeeting();
}

function applyEdits(edits) {
  for (const edit of edits) {
    appended.push(edit);
    timeline.apply(edit);
    if (edit.action === "undo") wording = new Wording(machineWords, timeline.edits);
    else wording.apply(edit);
  }
  meeting = currentMeeting();
}

// A word's place is in `words`, which are in the order of reading. That differs from the order of time where two
// people talk at once. A paragraph has its `words`, and the places of the `first` and the `last`.
function currentMeeting() {
  const [turns, names, omissions] = [joined(timeline.turns), distinctNames(timeline), omissionsOf(timeline, wording)];
  const people = new Map(
    timeline.speakers.map((speaker) => [speaker, { speaker, name: names.get(speaker), turns: [] }]),
  );
  for (const turn of turns) people.get(turn.speaker).turns.push(turn);
  for (const person of people.values()) person.seconds = total(person.turns);
  const words = [];
  const paragraphs = paragraphsOf(wording.words, omissions).map((own) => {
    for (const word of own) words.push(word);
    return { words: own, start: own[0].start, first: words.length - own.length, last: words.length - 1 };
  });
  return { turns, names, people, words, paragraphs, omissions };
}

const called = (speaker) => calledIn(meeting.names, speaker);

// The place of one of the `wording`'s words, or -1.
function placeOf(word) {
  let at = Math.min(
    firstPlace(meeting.paragraphs, ({ start }) => start > word.start + rules.reach),
    meeting.paragraphs.length - 1,
  );
  while (at >= 0 && !meeting.paragraphs[at].words.includes(word)) at--;
  return at < 0 ? -1 : meeting.paragraphs[at].first + meeting.paragraphs[at].words.indexOf(word);
}

// The place of the word that is said at a time, or else of the next one. After the last, it is the number of words.
function wordFrom(time) {
  const word = wording.words[firstPlace(wording.words, ({ end }) => end > time)];
  return word ? placeOf(word) : meeting.words.length;
}
