// Searching the transcript for a phrase, and replacing it.

const MARKED_HITS = 500; // around the current one
// Punctuation, invisible characters, and the marks that Latin, Greek, Cyrillic, Hebrew and Arabic can do without.
const IGNORED = /[\p{P}\p{Cf}\p{VS}ʼ\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]/gu;
const DASH = "\u0001"; // stands for any hyphen or dash

const [searchField, replacementField, matchCase] = ["search", "replacement", "match-case"].map(byId);
const replacing = () => !byId("replacing").hidden;
const plainWords = new Map(); // by the text of a word
let searched; // the words as one plain text, and where each of them ends in it
let hits = []; // each has the places of its `first` and `last` word
let currentHit = -1;

function plain(text) {
  const bare = text
    .normalize("NFKD")
    .replace(/\p{Pd}/gu, DASH)
    .replace(IGNORED, "");
  const caseless = bare.toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ").replaceAll("ٱ", "ا");
  return caseless.replace(/[^ -~]/gu, (letter) => rules.plainLetters[letter] ?? letter);
}

function plainWord({ text }) {
  if (!plainWords.has(text)) plainWords.set(text, plain(text).trimEnd());
  return plainWords.get(text);
}

// Whatever the case, accents and punctuation. "year old" finds "year-old", and "email" and "e-mail" find each other.
function looseHits(phrase) {
  const letters = [
    ...plain(phrase)
      .replace(/^[ \x01]+|[ \x01]+$/g, "")
      .replace(/[ \x01]* [ \x01]*/g, " "),
  ];
  if (!letters.length) return [];
  const parts = letters.map((letter) => ({ " ": `[ ${DASH}]+`, [DASH]: `[ ${DASH}]*` })[letter] ?? literally(letter));
  if (searched?.words !== meeting.words) {
    const texts = meeting.words.map(plainWord);
    let reached = 0;
    searched = { words: meeting.words, text: texts.join(""), ends: texts.map((text) => (reached += text.length)) };
  }
  const wordAt = (offset) => firstPlace(searched.ends, (end) => end > offset);
  const matches = searched.text.matchAll(new RegExp(parts.join(`${DASH}?`), "gu"));
  return Array.from(matches, ({ 0: found, index }) => ({
    first: wordAt(index),
    last: wordAt(index + found.length - 1),
  }));
}

// Just what `edit LOG replace` would change: whole words, with their accents.
function exactHits(phrase) {
  const fresh = oneLine(replacementField.value);
  return meeting.paragraphs.flatMap(({ words, first }) => {
    const found = replacements(words, phrase, fresh, matchCase.checked);
    return found.map((each) => ({ ...each, first: first + each.first, last: first + each.last }));
  });
}

function findHits() {
  const phrase = oneLine(searchField.value);
  [hits, currentHit] = [phrase ? (replacing() ? exactHits : looseHits)(phrase) : [], -1];
  markHits();
}

function markHits() {
  const near = hits.slice(Math.max(0, currentHit - MARKED_HITS / 2)).slice(0, MARKED_HITS);
  markWords(
    "hit",
    near.flatMap((hit) => placesFrom(hit.first, hit.last)),
  );
  const count = currentHit < 0 ? `${hits.length} found` : `${currentHit + 1} of ${hits.length}`;
  byId("found").textContent = searchField.value.trim() ? count : "";
  byId("replace-one").disabled = byId("replace-all").disabled = !hits.length;
}

function showHit(place) {
  if (!hits.length) return;
  currentHit = (place + hits.length) % hits.length;
  markHits();
  chooseWords(hits[currentHit].first, hits[currentHit].last);
  revealWord(hits[currentHit].first, true);
}

const stepHit = (step) => showHit(currentHit < 0 && step < 0 ? -1 : currentHit + step);

function previewHits() {
  findHits();
  revealWord(hits[0]?.first, true);
}

function showReplacing(shown) {
  byId("replacing").hidden = !shown;
  byId("replace").setAttribute("aria-expanded", shown);
  previewHits();
  if (shown) (searchField.value ? replacementField : searchField).select();
}

// Gives whether they were replaced.
function replaceHits(some) {
  const places = counted(
    some.reduce((sum, hit) => sum + hit.times, 0),
    "place",
  );
  try {
    commit(replacingEdits(wording, some), `Replaced “${oneLine(searchField.value)}” in ${places}.`);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    say(error.message);
    return false;
  }
}

// The first use only shows a match, so that nothing is replaced unseen.
function replaceOne() {
  if (currentHit < 0) return showHit(0);
  const { last } = hits[currentHit];
  const wordsAfter = meeting.words.length - last;
  if (!replaceHits([hits[currentHit]])) return;
  const message = byId("chosen").textContent;
  const next = hits.findIndex((hit) => meeting.words.length - hit.first < wordsAfter);
  if (next >= 0) showHit(next);
  say(message);
}

searchField.addEventListener("input", previewHits);
matchCase.addEventListener("change", previewHits);
replacementField.addEventListener("input", () => (hits = hits.length ? exactHits(oneLine(searchField.value)) : hits));
