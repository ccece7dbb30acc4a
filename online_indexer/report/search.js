// Searching the transcript for a phrase, whatever its case, accents and punctuation.

const MARKED_HITS = 500; // around the current one

const searchField = byId("search");
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\p{P}]/gu, "").toLowerCase();
let searched; // the words as one text, and where each of them ends in it
let hits = []; // the places of each match's first and last word
let currentHit = -1;

function findHits() {
  const wanted = plain(oneLine(searchField.value)).trim();
  [hits, currentHit] = [[], -1];
  if (wanted && searched?.words !== meeting.words) {
    const texts = meeting.words.map((word) => plain(word.text).trimEnd());
    let reached = 0;
    searched = { words: meeting.words, text: texts.join(""), ends: texts.map((text) => (reached += text.length)) };
  }
  const wordAt = (offset) => firstPlace(searched.ends, (end) => end > offset);
  for (let at = wanted ? searched.text.indexOf(wanted) : -1; at >= 0; at = searched.text.indexOf(wanted, at + wanted.length)) {
    hits.push([wordAt(at), wordAt(at + wanted.length - 1)]);
  }
  markHits();
}

function stepHit(step) {
  if (!hits.length) return null;
  currentHit = currentHit < 0 && step < 0 ? hits.length - 1 : (currentHit + step + hits.length) % hits.length;
  markHits();
  return hits[currentHit];
}

function markHits() {
  const near = hits.slice(Math.max(0, currentHit - MARKED_HITS / 2)).slice(0, MARKED_HITS);
  markWords("hit", near.flatMap((hit) => placesFrom(...hit)));
  const count = currentHit < 0 ? `${hits.length} found` : `${currentHit + 1} of ${hits.length}`;
  byId("found").textContent = searchField.value.trim() ? count : "";
}
