// Asking for a correction, making it, taking it back, and saving the log.

const dialog = byId("dialog");
let undone; // the corrections that Redo can bring back, each a list of edits, the next one last
let saved; // how many of the `appended` edits the last download held
let savedEdits; // the edits that held then, as JSON
let answer; // makes the open dialog's edits

const unsaved = () => JSON.stringify(timeline.edits) !== savedEdits;
const labelled = (text, field) => element("label", {}, text, field);
const textField = (name, value) => element("input", { name, value, autocomplete: "off", dir: "auto" });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Start from the log in the page, and from what was corrected before a reload or in another tab.
function restore() {
  const state = (data.digest && recall()) || { appended: [], undone: [], saved: 0 };
  ({ undone, saved } = state);
  startWith(state.appended);
  savedEdits = JSON.stringify(new Timeline([...data.events, ...appended.slice(0, saved)]).edits);
  redraw(() => choose(null));
  if (appended.length) say(`Your earlier corrections are still here${unsaved() ? ", and are not all saved" : ""}.`);
}

function speakerField(name, selected, ...more) {
  const options = [...meeting.people.values()].map((person) => new Option(person.name, person.speaker));
  const field = element("select", { name }, ...options, ...more);
  field.selectedIndex = Math.max(
    0,
    options.findIndex((option) => selected(option.value)),
  );
  return field;
}

function ask(question, fields, first, makesEdit) {
  audio.pause();
  byId("question").textContent = question;
  byId("refusal").textContent = "";
  fill(byId("fields"), fields);
  answer = makesEdit;
  dialog.show(); // showModal would make the browser restyle every turn and paragraph, which is slow in a long report
  first.focus();
  first.select?.();
}

function closeDialog() {
  dialog.close();
  if (dialog.contains(document.activeElement)) document.activeElement.blur(); // or the next key would go to its field
}

function askName() {
  const speaker = speakerField("speaker", (each) => each === chosen?.speaker);
  const name = textField("name", "");
  (speaker.onchange = () => (name.value = timeline.nameOf(speaker.value) ?? ""))();
  const fields = [labelled("Speaker", speaker), labelled("Name (another speaker’s name merges the two)", name)];
  ask("Rename a speaker", fields, name, () => nameEdit(timeline, speaker.value, name.value));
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
  const { start, end, speaker: from } = chosen;
  const alone = chosenWords().every((word) => word.speaker === from);
  const speaker = alone && timeline.between(chosen, from).length ? from : null;
  const into = speakerField("into", (each) => each !== from, new Option("Someone new…", ""));
  const name = textField("name", "");
  const newcomer = labelled("Name", name);
  (into.onchange = () => (newcomer.hidden = into.value !== ""))();
  const question = `Give ${wordsAreChosen() ? "these words" : "this turn"} (${fromTo(chosen)}) to`;
  ask(question, [labelled("Speaker", into), newcomer], into, () =>
    assignEdit(timeline, wording, {
      start,
      end: Math.min(end, data.last),
      speaker,
      into: into.value,
      newcomer: name.value,
    }),
  );
}

// The words of several speakers are corrected as one stretch of time, with all that was said in it.
function askText() {
  const [stretch, own] = [chosen, chosenWords()];
  const alone = own.every((word) => word.speaker === stretch.speaker);
  const words = alone ? own : wording.near(stretch).filter((word) => within(word, stretch));
  const text = element("textarea", { name: "text", rows: 4, dir: "auto" }, textOf(words));
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  const question = words.length ? "Correct the text" : `Type what ${called(stretch.speaker)} says`;
  ask(question, [labelled(fromTo(stretch), text)], text, () => {
    if (!alone) return textEdit(stretch, null, text.value);
    if (words.length) return retyping(wording, words, words[0].text.match(/^ ?/)[0] + text.value.trim());
    if (!oneLine(text.value)) throw new Refusal("Type at least one word.");
    const there = wording.near(stretch).filter((word) => within(word, stretch) && word.speaker === stretch.speaker);
    return textEdit(stretch, stretch.speaker ?? rules.unknown, `${textOf(there)} ${text.value}`);
  });
}

// A correction in words. The speakers are called as they are without it.
function described([edit, ...more]) {
  if (edit.action === "name") return `${called(edit.speaker)} renamed to ${oneLine(edit.name)}`;
  if (edit.action === "merge") return `${called(edit.speaker)} merged into ${called(edit.into)}`;
  if (edit.action === "assign") return `${fromTo(edit)} given to ${edit.name ? oneLine(edit.name) : called(edit.into)}`;
  if (edit.action === "date") return edit.text ? `date set to ${oneLine(edit.text).replace("T", " ")}` : "date removed";
  const change = edit.text ? `changed to “${oneLine(edit.text)}”` : "removed";
  return `text at ${clock(edit.start)} ${change}${more.length ? `, and ${more.length.toLocaleString("en")} more like it` : ""}`;
}

function change(edits) {
  const chooseAgain = keepChoice();
  applyEdits(edits);
  redraw(() => chooseAgain(edits[0].into));
  remember({ appended, undone, saved });
}

function commit(edits, message = `Done: ${described(edits)}.`) {
  undone = [];
  change(edits);
  say(message);
}

function undo() {
  undone.push(timeline.lastCorrection);
  change([makeEdit("undo")]);
  say(`Undone: ${described(undone.at(-1))}.`);
}

function redo() {
  const message = `Redone: ${described(undone.at(-1))}.`;
  change(undone.pop());
  say(message);
}

async function saveLog() {
  const packed = new Blob([unpacked("log")]).stream();
  const log = new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  const name = `${data.title.replace(/-corrected$/, "")}-corrected.jsonl`;
  download([log, appended.length && log.at(-1) !== 10 ? "\n" : "", ...appended.map(toLine)], name);
  [saved, savedEdits] = [appended.length, JSON.stringify(timeline.edits)];
  if (saved) remember({ appended, undone, saved });
  markUnsaved();
  say(`Check that ${name} is among your downloads. The browser may refuse it.`);
}

function updateTools() {
  const usable = {
    doubt: meeting.turns.length,
    rename: meeting.people.size,
    merge: meeting.people.size > 1,
    assign: chosen,
    correct: chosen,
    undo: timeline.edits.length,
    redo: undone.length,
  };
  for (const [id, yes] of Object.entries(usable)) byId(id).disabled = !yes;
}

function markUnsaved() {
  byId("save").classList.toggle("urgent", unsaved());
}

dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    const edit = answer();
    closeDialog();
    commit([edit]);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    byId("refusal").textContent = error.message;
  }
});
byId("cancel").addEventListener("click", () => closeDialog());
byId("backdrop").addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays in the dialog
document.addEventListener("keydown", (event) => {
  if (!dialog.open || event.isComposing || !["Escape", "Tab"].includes(event.key)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (event.key === "Escape") return closeDialog();
  const controls = [...dialog.firstElementChild.elements].filter((control) => !control.closest("[hidden]"));
  controls.at((controls.indexOf(document.activeElement) + (event.shiftKey ? -1 : 1)) % controls.length).focus();
});
keepBox.addEventListener("change", () => remember({ appended, undone, saved }));
window.addEventListener("storage", ({ key, newValue }) => {
  if (key !== STORAGE_KEY) return;
  if (newValue) {
    closeDialog();
    restore();
  } else {
    keepBox.checked = false;
    remember({ appended, undone, saved });
  }
});
window.addEventListener("beforeunload", (event) => {
  const atRisk = unsaved() || (appended.length && byId("unkept"));
  if (atRisk) event.preventDefault();
});
