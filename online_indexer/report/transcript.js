// The transcript: a paragraph per run of speech and an element per word, of which the browser lays out those in view.

const transcript = byId("transcript");
const paragraphAt = new WeakMap(); // by its element
const omissionAt = new WeakMap(); // likewise
const marks = new Map(); // by class: the elements that have it
let drawn = new Map(); // the paragraphs' blocks by their starts, so that an edit redraws only what it changes
let wordElements = [];

function drawTranscript() {
  const before = drawn;
  [drawn, wordElements] = [new Map(), []];
  const articles = [];
  for (const paragraph of meeting.paragraphs) {
    const { words, start } = paragraph;
    let key = `${start} ${words[0].speaker}`;
    while (drawn.has(key)) key += "'";
    const old = before.get(key);
    const same = old?.words.length === words.length && words.every((word, at) => word.text === old.words[at].text);
    const block = same ? old : paragraphBlock(words);
    if (block.name !== called(words[0].speaker)) block.name = block.who.textContent = called(words[0].speaker);
    drawn.set(key, block);
    paragraphAt.set(block.article, paragraph);
    for (const each of block.wordElements) wordElements.push(each);
    articles.push({ start, article: block.article });
  }
  for (const omission of meeting.omissions) articles.push({ start: omission.start, article: omissionElement(omission) });
  if (meeting.omissions.length) articles.sort((a, b) => a.start - b.start);
  arrange(transcript, articles.map(({ article }) => article));
  byId("reading").hidden = !articles.length;
  const omitted = `${span(total(meeting.omissions))} of speech was not recognised. The transcript marks it.`;
  notify("omitted", meeting.omissions.length && omitted);
}

function articleOf(speaker, time, text) {
  return element("article", {}, element("h3", {}, who(speaker), element("span", { class: "muted" }, time)), text);
}

function paragraphBlock(words) {
  const text = element("p", { dir: "auto" });
  const spans = words.map((word) => {
    if (word.text.startsWith(" ")) text.append(" ");
    return Object.assign(text.appendChild(document.createElement("span")), { textContent: word.text.trim() });
  });
  const article = articleOf(words[0].speaker, clock(words[0].start), text);
  return { article, who: article.firstChild.firstChild, name: called(words[0].speaker), words, wordElements: spans };
}

function omissionElement(omission) {
  const text = `${rules.notRecognised} ${span(length(omission))}`;
  omission.button = element("button", { class: "omission" }, text);
  const article = articleOf(omission.speaker, clock(omission.start), element("p", {}, omission.button));
  omissionAt.set(article, omission);
  return article;
}

function mark(name, elements) {
  for (const each of marks.get(name) ?? []) each.classList.remove(name);
  marks.set(name, elements);
  for (const each of elements) each.classList.add(name);
}

const markWords = (name, places) => mark(name, places.map((place) => wordElements[place]));
const markOmission = (omission) => mark("current", omission ? [omission.button] : []);
const placesFrom = (first, last) => Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
const paragraphOf = (place) => firstPlace(meeting.paragraphs, (paragraph) => paragraph.last >= place);

// The page scrolls only if the word must be `inWindow`. Paragraphs get their true heights as they come into view,
// which moves the word, so it is looked for again in the next frames.
let revealing;
function revealWord(place, inWindow = false, frames = 4) {
  cancelAnimationFrame(revealing);
  if (!wordElements[place]) return;
  if (inWindow) byId("reading").scrollIntoView({ block: "nearest" });
  const [word, box] = [wordElements[place], transcript].map((each) => each.getBoundingClientRect());
  const [top, bottom] = [box.top, inWindow ? Math.min(box.bottom, innerHeight) : box.bottom];
  if (word.top < top || word.bottom > bottom) transcript.scrollTop += word.top - top - (bottom - top) / 3;
  if (inWindow) wordElements[place].scrollIntoView({ block: "nearest" });
  if (frames) revealing = requestAnimationFrame(() => revealWord(place, inWindow, frames - 1));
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
