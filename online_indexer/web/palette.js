// Speakers' colours. A colour goes with the label, so it is the same in both pages and through every edit.

const COLOURS = ["#3b7ddd", "#ee8a2b", "#1fa588", "#d6527c", "#8a68d6", "#c9a912", "#35b2d6", "#a8694a", "#79ad38"];
const NOBODY = "#7d8799";
const GOLDEN_ANGLE = 137.508; // degrees; hues this far apart never repeat

const otherLabels = []; // those that are not like S1, as in a log that another program wrote

export function colourOf(speaker) {
  if (speaker === null) return NOBODY;
  const numbered = /^S[1-9]\d{0,5}$/.test(speaker);
  if (!numbered && !otherLabels.includes(speaker)) otherLabels.push(speaker);
  const place = numbered ? speaker.slice(1) - 1 : COLOURS.length + otherLabels.indexOf(speaker);
  return COLOURS[place] ?? `oklch(${[0.45, 0.8, 0.56][place % 3]} 0.14 ${((place * GOLDEN_ANGLE) % 360).toFixed(1)})`;
}
