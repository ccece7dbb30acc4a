// The transcript: a paragraph per run of speech and an element per word. The paragraphs of a few minutes make a sheet.
// The browser lays out only the sheets in view, and after an edit those are drawn first.

const SHEET_SECONDS = 120;
const SHEETS_AT_ONCE = 8; // that are drawn before the browser gets a turn
const PARAGRAPH_HEIGHT = 60; // pixels; a guess for those that have not been laid out

const transcript = byId("transcript");
const paragraphAt = new WeakMap(); // by its element
const omissionAt = new WeakMap(); // likewise
const marks = new Map(); // by class: the elements that have it
const sheets = new Map(); // by number: its `element`, the paragraphs' `blocks` by their starts, and whether it is `inView`
let undrawn = new Map(); // by a sheet's number: the paragraphs and omissions that it must still be given
let drawingLater;

const sheetNumber = ({ start }) => Math.floor(start / SHEET_SECONDS);

function drawTranscript() {
  const first = !sheets.size;
  undrawn = new Map();
  for (const each of [...meeting.paragraphs, ...meeting.omissions].sort((a, b) => a.start - b.start)) {
    if (!undrawn.has(sheetNumber(each))) undrawn.set(sheetNumber(each), []);
    undrawn.get(sheetNumber(each)).push(each);
  }
  for (const [number, contents] of undrawn)
    if (!sheets.has(number)) sheets.set(number, newSheet(number, contents.length));
  arrange(
    transcript,
    Array.from(undrawn.keys(), (number) => sheets.get(number).element),
  );
  byId("reading").hidden = !undrawn.size;
  const omitted = `${span(total(meeting.omissions))} of speech was not recognised. The transcript marks it.`;
  notify("omitted", meeting.omissions.length && omitted);
  for (const [number, sheet] of sheets) if (sheet.inView) drawSheet(number);
  drawSheets(first ? Infinity : SHEETS_AT_ONCE);
}

function newSheet(number, paragraphs) {
  const style = `contain-intrinsic-block-size: auto ${PARAGRAPH_HEIGHT * paragraphs}px`;
  const sheet = { element: element("div", { class: "sheet", style }), blocks: new Map(), inView: false };
  sheet.element.addEventListener("contentvisibilityautostatechange", ({ skipped }) => {
    sheet.inView = !skipped;
    if (sheet.inView) drawSheet(number);
  });
  return sheet;
}

function drawSheets(count) {
  clearTimeout(drawingLater);
  [...undrawn.keys()].slice(0, count).forEach(drawSheet);
  if (undrawn.size) drawingLater = setTimeout(drawSheets, 20, SHEETS_AT_ONCE);
}

// Only what has changed is touched.
function drawSheet(number) {
  const [sheet, contents] = [sheets.get(number), undrawn.get(number)];
  if (!undrawn.delete(number)) return;
  const before = sheet.blocks;
  sheet.blocks = new Map();
  const articles = contents.map((paragraph) => {
    const { words, start } = paragraph;
    if (!words) return omissionElement(paragraph);
    const block = before.get(start) ?? paragraphBlock(start);
    before.delete(start); // another paragraph may start at the same time
    sheet.blocks.set(start, block);
    const [speaker, name] = [words[0].speaker, called(words[0].speaker)];
    if (block.speaker !== speaker) block.who.style.cssText = colour((block.speaker = speaker));
    if (block.name !== name) block.who.textContent = block.name = name;
    writeWords(block, words);
    paragraph.wordElements = block.wordElements;
    paragraphAt.set(block.article, paragraph);
    return block.article;
  });
  arrange(sheet.element, articles);
}

function wordElement(place) {
  const paragraph = meeting.paragraphs[paragraphOf(place)];
  drawSheet(sheetNumber(paragraph));
  return paragraph.wordElements[place - paragraph.first];
}

function articleOf(speaker, time, text) {
  return element("article", {}, element("h3", {}, who(speaker), element("span", { class: "muted" }, time)), text);
}

function paragraphBlock(start) {
  const article = articleOf(null, clock(start), element("p", { dir: "auto" }));
  return {
    article,
    who: article.firstChild.firstChild,
    speaker: null,
    name: called(null),
    words: [],
    wordElements: [],
  };
}

// The words that the paragraph began with before are left alone.
function writeWords(block, words) {
  const [text, spans] = [block.article.lastChild, block.wordElements];
  let kept = 0;
  while (kept < words.length && words[kept].text === block.words[kept]?.text) kept++;
  if (kept < spans.length) while (text.lastChild && text.lastChild !== spans[kept - 1]) text.lastChild.remove();
  spans.length = kept;
  for (const word of words.slice(kept)) {
    if (word.text.startsWith(" ")) text.append(" ");
    spans.push(text.appendChild(document.createElement("span")));
    spans.at(-1).textContent = word.text.trim();
  }
  block.words = words;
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

const markWords = (name, places) => mark(name, places.map(wordElement));
const markOmission = (omission) => mark("current", omission ? [omission.button] : []);
const placesFrom = (first, last) => Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
const paragraphOf = (place) => firstPlace(meeting.paragraphs, (paragraph) => paragraph.last >= place);

// The page scrolls only if the word must be `inWindow`. Paragraphs get their true heights as they come into view,
// which moves the word, so it is looked for again in the next frames.
let revealing;
function revealWord(place, inWindow = false, frames = 4) {
  cancelAnimationFrame(revealing);
  if (!meeting.words[place]) return;
  if (inWindow) byId("reading").scrollIntoView({ block: "nearest" });
  const [word, box] = [wordElement(place), transcript].map((each) => each.getBoundingClientRect());
  const [top, bottom] = [box.top, inWindow ? Math.min(box.bottom, innerHeight) : box.bottom];
  if (word.top < top || word.bottom > bottom) transcript.scrollTop += word.top - top - (bottom - top) / 3;
  if (inWindow) wordElement(place).scrollIntoView({ block: "nearest" });
  if (frames) revealing = requestAnimationFrame(() => revealWord(place, inWindow, frames - 1));
}

// The places of the first and last word that the browser's own selection touches, if any.
function selectedWords() {
  const selection = getSelection();
  if (selection.isCollapsed || !transcript.contains(selection.anchorNode)) return null;
  const range = selection.getRangeAt(0);
  const side = (word, offset) => range.comparePoint(word.firstChild, offset);
  const touchesStart = (word) =>
    word.firstChild === range.startContainer && range.startOffset === word.firstChild.length;
  const touchesEnd = (word) => word.firstChild === range.endContainer && range.endOffset === 0;
  const firstWhere = (passes) => firstPlace(meeting.words, (_, place) => passes(wordElement(place)));
  const first = firstWhere((word) => side(word, word.firstChild.length) >= 0 && !touchesStart(word));
  const last = firstWhere((word) => side(word, 0) > 0 || touchesEnd(word)) - 1;
  return first <= last ? [first, last] : null;
}
