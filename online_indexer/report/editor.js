// Asking for a correction, making it, and saving the log. `chosen` and `redraw` are page.js's.

const dialog = byId("dialog");
const appended = []; // every edit made here, undos too
let saved = JSON.stringify(held);
let answer; // makes the open dialog's edit

const unsaved = () => JSON.stringify(held) !== saved;
const labelled = (text, field) => element("label", {}, text, field);
const textField = (name, value) => element("input", { name, value, autocomplete: "off", dir: "auto" });

function speakerField(name, selected, ...more) {
  const options = [...meeting.people.values()].map((person) => new Option(person.name, person.speaker));
  const field = element("select", { name }, ...options, ...more);
  field.selectedIndex = Math.max(0, options.findIndex((option) => selected(option.value)));
  return field;
}

function ask(question, fields, first, makesEdit) {
  audio.pause();
  byId("question").textContent = question;
  byId("refusal").textContent = "";
  fill(byId("fields"), fields);
  answer = makesEdit;
  dialog.showModal();
  first.focus();
  first.select?.();
}

function askName() {
  const speaker = speakerField("speaker", (each) => each === chosen?.speaker);
  const name = textField("name", "");
  (speaker.onchange = () => (name.value = meeting.people.get(speaker.value).given ?? ""))();
  const fields = [labelled("Speaker", speaker), labelled("Name (another speaker’s name merges the two)", name)];
  ask("Rename a speaker", fields, name, () => nameEdit(speaker.value, name.value));
}

function askMerge() {
  const speaker = speakerField("speaker", (each) => each === chosen?.speaker);
  const into = speakerField("into", (each) => each !== speaker.value);
  ask("Merge two speakers", [labelled("Speaker", speaker), labelled("is really", into)], into, () => {
    if (speaker.value === into.value) throw new Refusal("Choose two different speakers.");
    return makeEdit("merge", { speaker: speaker.value, into: into.value });
  });
}

// Only the chosen speaker's speech moves, so that someone who talks at the same time keeps theirs.
function askAssign() {
  const stretch = chosen;
  const speaks = (turn) => turn.end > stretch.start && turn.start < stretch.end;
  const alone = stretch.turn || chosenWords().every((word) => word.speaker === stretch.speaker);
  const only = alone && meeting.people.get(stretch.speaker)?.turns.some(speaks) ? stretch.speaker : null;
  const into = speakerField("into", (each) => each !== stretch.speaker, new Option("Someone new…", ""));
  const name = textField("name", "");
  const newcomer = labelled("Name", name);
  (into.onchange = () => (newcomer.hidden = into.value !== ""))();
  const question = `Give ${stretch.turn ? "this turn" : "these words"} (${fromTo(stretch)}) to`;
  ask(question, [labelled("Speaker", into), newcomer], into, () => assignEdit(stretch, only, into.value, name.value));
}

function askText() {
  const words = chosenWords();
  const text = element("textarea", { name: "text", rows: 4, dir: "auto" }, textOf(words));
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  const stretch = { start: words[0].start, end: words.at(-1).end };
  ask("Correct the text", [labelled(fromTo(stretch), text)], text, () => textEdit(stretch, text.value));
}

function commit(edit) {
  const done = { name: "Renamed", merge: "Merged", assign: "Given", text: "Corrected", undo: "Undone" }[edit.action];
  applyEdit(edit);
  appended.push(edit);
  redraw();
  say(edit.into ? `${done}: now ${called(edit.into)}.` : `${done}.`);
}

async function saveLog() {
  const packed = new Blob([unpacked("log")]).stream();
  const log = new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  const parts = [log, appended.length && log.at(-1) !== 10 ? "\n" : "", ...appended.map(toLine)];
  const href = URL.createObjectURL(new Blob(parts, { type: "application/jsonl" }));
  const download = `${data.title.replace(/-corrected$/, "")}-corrected.jsonl`;
  element("a", { href, download }).click();
  saved = JSON.stringify(held);
  updateTools();
  say(`Saved as ${download}, among your downloads.`);
}

function updateTools() {
  const usable = {
    doubt: meeting.turns.length,
    rename: meeting.people.size,
    merge: meeting.people.size > 1,
    assign: chosen,
    correct: chosenWords().length,
    undo: held.length,
  };
  for (const [id, yes] of Object.entries(usable)) byId(id).disabled = !yes;
  byId("save").classList.toggle("urgent", unsaved());
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    const edit = answer();
    dialog.close();
    commit(edit);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    byId("refusal").textContent = error.message;
  }
});
byId("cancel").addEventListener("click", () => dialog.close());
window.addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
