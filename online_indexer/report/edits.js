// Edits as edits.py makes them, and as log.py writes them.

class Refusal extends Error {}

function makeEdit(action, fields) {
  const blank = { speaker: null, into: null, name: null, start: 0, end: 0, text: null };
  return { type: "edit", action, ...blank, ...fields, format: rules.format };
}

function matchingSpeakers(who) {
  const folded = (text) => oneLine(text).normalize("NFC").toLowerCase();
  const having = (spellings) =>
    [...meeting.people.values()].filter((person) => spellings(person).map(folded).includes(folded(who)));
  const labelled = having((person) => [person.speaker]);
  const found = labelled.length ? labelled : having((person) => [person.name, person.given || person.name]);
  return found.map((person) => person.speaker);
}

function validName(text) {
  const name = oneLine(text);
  if (!name || [...name].length > rules.maxName) throw new Refusal(`A name has 1 to ${rules.maxName} characters.`);
  return name;
}

function validStretch({ start, end }) {
  const [first, last] = [start, Math.min(end, data.last)].map((time) => Number(time.toFixed(3)));
  if (last <= first) throw new Refusal("This has no length.");
  return { start: first, end: last };
}

function nameEdit(speaker, text) {
  const name = validName(text);
  const other = matchingSpeakers(name).find((each) => each !== speaker);
  return other ? makeEdit("merge", { speaker, into: other }) : makeEdit("name", { speaker, name });
}

// Without `into`, the stretch goes to whoever is called `newcomer`.
function assignEdit(stretch, speaker, into, newcomer) {
  const fields = { ...validStretch(stretch), speaker, into: into || matchingSpeakers(validName(newcomer))[0] };
  if (fields.into) return makeEdit("assign", fields);
  const used = [...machine.names.keys(), ...held.map((edit) => edit.into)].filter((label) => /^S\d+$/.test(label));
  const number = 1 + Math.max(0, ...used.map((label) => Number(label.slice(1))));
  return makeEdit("assign", { ...fields, into: `S${number}`, name: validName(newcomer) });
}

function textEdit(stretch, typed) {
  const text = oneLine(typed);
  if ([...text].length > rules.maxText) throw new Refusal(`Correct at most ${rules.maxText} characters at a time.`);
  return makeEdit("text", { ...validStretch(stretch), text });
}

function toLine(edit) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const fields = Object.entries(edit).map(([key, value]) => {
    const whole = (key === "start" || key === "end") && Number.isInteger(value);
    return `"${key}": ${whole ? value.toFixed(1) : JSON.stringify(value).replace(/[^ -~]/g, escaped)}`;
  });
  return `{${fields.join(", ")}}\n`;
}
