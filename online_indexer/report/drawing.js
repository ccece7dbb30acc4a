// What every part of the page draws with. Users' text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const say = (text) => (byId("chosen").textContent = byId("chosen").title = text);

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

// Show a notice above the toolbar or, without a text, take it away.
function notify(id, text) {
  if (!text) return byId(id)?.remove();
  if (!byId(id)) byId("toolbar").before(element("div", { class: "notice", id, role: "status" }));
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function unpacked(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

const colour = (speaker) => `--colour:${colourOf(speaker)}`;
const who = (speaker) => element("bdi", { class: "who", style: colour(speaker) }, called(speaker));
const describe = (turn) => `${called(turn.speaker)}, ${fromTo(turn)} (${span(length(turn))})`;

// Make `children` the parent's, and move none that is in its place already. The browser then lays out only what is new.
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
