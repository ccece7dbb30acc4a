// What every part of the page draws with. Users' text only ever becomes text nodes.

const COLOURS = ["#3b7ddd", "#ee8a2b", "#1fa588", "#d6527c", "#8a68d6", "#c9a912", "#35b2d6", "#a8694a", "#79ad38"];
const GOLDEN_ANGLE = 137.508; // degrees; hues this far apart never repeat

const byId = (id) => document.getElementById(id);
const say = (text) => (byId("chosen").textContent = text);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

function unpacked(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function clock(time) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = time < 3600 ? Math.floor(time / 60) : `${Math.floor(time / 3600)}:${two((time / 60) % 60)}`;
  return `${minutes}:${two(time % 60)}`;
}

// A length of time, to the precision that a reader cares for.
function span(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const parts = clock(Math.round(seconds)).split(":");
  return parts.length > 2 ? `${parts[0]} h ${parts[1]} min` : `${parts[0]} min ${parts[1]} s`;
}

const arrivals = [...machine.names.keys()]; // a speaker keeps one colour through every edit

function colour(speaker) {
  if (speaker === null) return "--colour:#7d8799";
  if (!arrivals.includes(speaker)) arrivals.push(speaker);
  const place = arrivals.indexOf(speaker);
  const further = `oklch(${[0.45, 0.8, 0.56][place % 3]} 0.14 ${((place * GOLDEN_ANGLE) % 360).toFixed(1)})`;
  return `--colour:${COLOURS[place] ?? further}`;
}

const who = (speaker) => element("bdi", { class: "who", style: colour(speaker) }, called(speaker));
const fromTo = (stretch) => `${clock(stretch.start)} to ${clock(stretch.end)}`;
const describe = (turn) => `${called(turn.speaker)}, ${fromTo(turn)} (${span(length(turn))})`;

// The place of the first item that passes a test which all later ones pass too.
function firstPlace(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
