// The figures, the talk shares, the longest turns and who follows whom.

const LONGEST_TURNS = 8;
const MATRIX_SPEAKERS = 12;

const cell = (...children) => element("td", {}, ...children);
const row = (speaker, ...cells) => element("tr", {}, element("th", { scope: "row" }, who(speaker)), ...cells);

function bar(speaker, part, whole) {
  const filled = element("div", { style: `width:${(100 * part) / (whole || 1)}%` });
  return element("td", { class: "bar", style: colour(speaker) }, filled);
}

function median(numbers) {
  const ordered = [...numbers].sort((a, b) => a - b);
  return (ordered[(ordered.length - 1) >> 1] + ordered[ordered.length >> 1]) / 2;
}

// The pairs in which one speaker takes the floor from another. A turn wholly inside another's takes nothing.
function successions() {
  const pairs = [];
  let floor;
  for (const turn of [...meeting.turns].sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (floor && turn.end <= floor.end) continue;
    if (floor && floor.speaker !== turn.speaker) pairs.push([floor.speaker, turn.speaker]);
    floor = turn;
  }
  return pairs;
}

function drawTables() {
  const people = [...meeting.people.values()].sort((a, b) => b.seconds - a.seconds);
  const talk = total(meeting.turns);
  const figures = [
    [data.whole ? "Length" : "Length, cut short", span(data.duration)],
    ["Talk", span(talk)],
    ["Speakers", people.length],
    ["Turns", meeting.turns.length.toLocaleString("en")],
  ];
  const figure = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  fill(byId("figures"), figures.map(figure));

  const share = ({ speaker, seconds, turns }) => {
    const percent = `${Math.round((100 * seconds) / (talk || 1))}%`;
    const values = [percent, span(seconds), turns.length.toLocaleString("en"), span(median(turns.map(length)))];
    return row(speaker, bar(speaker, seconds, people[0].seconds), ...values.map((value) => cell(value)));
  };
  fill(byId("shares").tBodies[0], people.map(share));

  const longest = [...meeting.turns].sort((a, b) => length(b) - length(a)).slice(0, LONGEST_TURNS);
  const long = (turn) => {
    const link = element("a", { href: `#turn-${turn.id}` }, clock(turn.start));
    return row(turn.speaker, bar(turn.speaker, length(turn), length(longest[0])), cell(span(length(turn))), cell(link));
  };
  fill(byId("longest").tBodies[0], longest.map(long));

  drawSuccessions(people.slice(0, MATRIX_SPEAKERS).map((person) => person.speaker));
}

// The rows are lettered, and a column with no room for its name shows its row's letter.
function drawSuccessions(speakers) {
  const pairs = successions();
  const counts = speakers.map((first) => {
    const own = pairs.filter((pair) => pair[0] === first);
    return speakers.map((second) => own.filter((pair) => pair[1] === second).length);
  });
  const most = Math.max(1, ...counts.flat());
  const heated = (count) => element("td", { style: `--heat:${count / most}` }, count);
  const head = (speaker) =>
    element("th", { scope: "col", "aria-label": called(speaker) }, element("div", {}, who(speaker)));
  const rows = speakers.map((speaker, y) =>
    row(speaker, ...counts[y].map((n, x) => (x === y ? cell("–") : heated(n)))),
  );
  const cut = speakers.length < meeting.people.size ? ` These are the ${speakers.length} who talk most.` : "";
  const caption = `How often a row’s speaker is followed by a column’s. Interjections do not count.${cut}`;
  byId("successions").parentElement.classList.toggle("crowded", speakers.length > 6);
  fill(byId("successions"), [
    element("caption", {}, caption),
    element("thead", {}, element("tr", {}, cell(), ...speakers.map(head))),
    element("tbody", {}, ...rows),
  ]);
}
