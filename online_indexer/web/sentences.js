// Where a sentence ends, as output/attribution.py decides it.

import { rules } from "./rules.js";

const SENTENCE_END = new RegExp(rules.sentenceEnd);

export const endsSentence = (text) => SENTENCE_END.test(text);
