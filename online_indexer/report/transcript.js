// The transcript: a paragraph per run of speech and an element per word, of which the browser lays out those in view.

const transcript = byId("transcript");
const paragraphAt = new WeakMap(); // by its element
const marks = new Map(); // by class: the elements that have it
let drawn = new Map(); // paragraphs' elements by content, so that an edit redraws only what it changes
let wordElements = [];

function drawTranscript() {
  const before = drawn;
  [drawn, wordElements] = [new Map(), []];
  for (const paragraph of meeting.paragraphs) {
    const words = meeting.words.slice(paragraph.first, paragraph.last + 1);
    const { speaker, start } = words[0];
    let key = [start, colour(speaker), ...words.map((word) => word.text)].join("\n");
    while (drawn.has(key)) key += "\n";
    const block = before.get(key) ?? paragraphElement(words);
    const name = block.querySelector(".who");
    if (name.textContent !== called(speaker)) name.textContent = called(speaker);
    before.delete(key);
    drawn.set(key, block);
    paragraphAt.set(block, paragraph);
    wordElements.push(...block.lastChild.children);
  }
  for (const block of before.values()) block.remove();
  let next = transcript.firstChild;
  for (const block of drawn.values()) {
    if (block === next) next = next.nextSibling;
    else transcript.insertBefore(block, next);
  }
}

function paragraphElement(words) {
  const text = element("p", { dir: "auto" });
  for (const word of words) {
    if (word.text.startsWith(" ")) text.append(" ");
    text.appendChild(document.createElement("span")).textContent = word.text.trim();
  }
  const time = element("span", { class: "muted" }, clock(words[0].start));
  return element("article", {}, element("h3", {}, who(words[0].speaker), time), text);
}

function markWords(name, places) {
  for (const word of marks.get(name) ?? []) word.classList.remove(name);
  marks.set(name, places.map((place) => wordElements[place]));
  for (const word of marks.get(name)) word.classList.add(name);
}

const placesFrom = (first, last) => Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
const wordFrom = (time) => firstPlace(meeting.words, (word) => word.end > time);
const paragraphOf = (place) => firstPlace(meeting.paragraphs, (paragraph) => paragraph.last >= place);

// Only the transcript scrolls, never the page. Paragraphs get their true heights as they come into view, which
// moves the word, so it is looked for again in the next frames.
let revealing;
function revealWord(place, frames = 4) {
  cancelAnimationFrame(revealing);
  if (!wordElements[place]) return;
  const [word, box] = [wordElements[place], transcript].map((each) => each.getBoundingClientRect());
  if (word.top < box.top || word.bottom > box.bottom) transcript.scrollTop += word.top - box.top - box.height / 3;
  if (frames) revealing = requestAnimationFrame(() => revealWord(place, frames - 1));
}

// The places of the first and last word that the browser's own selection touches, if any.
function selectedWords() {
  const selection = getSelection();
  if (selection.isCollapsed || !transcript.contains(selection.anchorNode)) return null;
  const range = selection.getRangeAt(0);
  const side = (word, offset) => range.comparePoint(word.firstChild, offset);
  const touchesStart = (word) => word.firstChild === range.startContainer && range.startOffset === word.firstChild.length;
  const touchesEnd = (word) => word.firstChild === range.endContainer && range.endOffset === 0;
  const first = firstPlace(wordElements, (word) => side(word, word.firstChild.length) >= 0 && !touchesStart(word));
  const last = firstPlace(wordElements, (word) => side(word, 0) > 0 || touchesEnd(word)) - 1;
  return first <= last ? [first, last] : null;
}
