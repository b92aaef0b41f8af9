// Correct a post's spans word by word, with keys or taps.

import { element } from "./dom.js";
import { runs } from "./verdict.js";

// A word with its masks (f*ck), a flag, an emoji with what joins it, any other character, or a gap.
const PIECE = /[\p{L}\p{N}\p{M}_]+(?:['’*$@!]+[\p{L}\p{N}\p{M}_]+)*|\p{RI}{2}|\S(?:\u200d\S|[\p{M}\p{Emoji_Modifier}\u{e0020}-\u{e007f}])*|\s+/gu;

export class SpanEditor {
  #words = [];
  #cursor = 0;
  #original;

  constructor(text, spans) {
    const pieces = [];
    let follows = false; // whether only spaces part this word from the last
    for (const run of runs(text, spans)) {
      let start = run.start;
      for (const [piece] of run.text.matchAll(PIECE)) {
        const end = start + Array.from(piece).length;
        if (piece.trim()) {
          const node = element(run.span ? "span.word.marked" : "span.word", {}, piece);
          const number = this.#words.push({ node, start, end, follows }) - 1;
          node.onclick = () => this.#moveTo(number).toggle();
          pieces.push(node);
          follows = true;
        } else {
          pieces.push(piece);
          follows &&= !/[\r\n]/.test(piece);
        }
        start = end;
      }
    }
    this.node = element("div.text.editing", { dir: "auto" }, pieces);
    this.#original = JSON.stringify(this.spans());
  }

  get isChanged() {
    return JSON.stringify(this.spans()) !== this.#original;
  }

  /** Put the cursor where the moderator is reading: on a marked word, if one is in view. */
  startInView() {
    const { scrollTop, clientHeight } = this.node;
    const isInView = ({ node }) =>
      node.offsetTop >= scrollTop && node.offsetTop + node.offsetHeight <= scrollTop + clientHeight;
    const marked = this.#words.findIndex((word) => isMarked(word) && isInView(word));
    this.#moveTo(marked < 0 ? Math.max(0, this.#words.findIndex(isInView)) : marked);
  }

  moveRight(steps) {
    this.move(getComputedStyle(this.node).direction === "rtl" ? -steps : steps);
  }

  move(steps) {
    this.#moveTo(Math.max(0, Math.min(this.#words.length - 1, this.#cursor + steps)));
  }

  nextSpan() {
    const opens = (word, n) => isMarked(word) && !(n && isMarked(this.#words[n - 1]));
    const next = this.#words.findIndex((word, n) => n > this.#cursor && opens(word, n));
    this.#moveTo(next < 0 ? Math.max(0, this.#words.findIndex(opens)) : next);
  }

  toggle() {
    this.#words[this.#cursor]?.node.classList.toggle("marked");
  }

  /** The marked words, with neighbours merged as the model merges them. */
  spans() {
    const spans = [];
    this.#words.forEach((word, n) => {
      if (!isMarked(word)) return;
      if (word.follows && isMarked(this.#words[n - 1])) spans.at(-1).end = word.end;
      else spans.push({ start: word.start, end: word.end });
    });
    return spans;
  }

  #moveTo(number) {
    this.#words[this.#cursor]?.node.classList.remove("cursor");
    this.#cursor = number;
    this.#words[number]?.node.classList.add("cursor");
    this.#words[number]?.node.scrollIntoView({ block: "nearest" });
    return this;
  }
}

const isMarked = (word) => word.node.classList.contains("marked");
