// All that the page knows of the post that is open, and whether a decision on it would be meant.

import { SpanEditor } from "./span_editor.js";

// A key that comes sooner than this was pressed for the post before.
const GLANCE_MS = 500;

export class OpenPost {
  editor = null;
  /** The keys of the list from before a decision moved this post in it, or out of it. */
  formerOrder = null;
  #replaceable = null;
  #heldUntil = 0;

  constructor(post, rival) {
    Object.assign(this, { post, rival });
  }

  /** The label that stands: a moderator's, or else the model's. An unscored post has none. */
  get label() {
    return this.post.decision?.label ?? this.post.label;
  }

  /** What to confirm of a post that is flagged though its label is normal: its harms, or its rules. */
  get flags() {
    const { decision, flagged, label, harms, reasons } = this.post;
    if (decision) return decision.upheld ? { label: decision.label, upheld: decision.upheld } : null;
    if (!flagged || label !== "normal") return null;
    if (harms?.length) return { label, upheld: harms };
    const rules = [...new Set(reasons?.map(({ rule }) => rule))];
    return { label: "offensive", upheld: rules.length ? rules : ["policy"] };
  }

  get spans() {
    return this.post.decision?.spans ?? this.post.spans;
  }

  /** Whether it has a decision that the moderator has not asked to replace. */
  get isLocked() {
    return Boolean(this.post.decision) && this.#replaceable !== this.post.revision;
  }

  get hasEdits() {
    return Boolean(this.editor?.isChanged);
  }

  /** How long it still takes no decision. */
  get heldFor() {
    return Math.max(0, this.#heldUntil - performance.now());
  }

  hold() {
    this.#heldUntil = performance.now() + GLANCE_MS;
  }

  unlock() {
    this.#replaceable = this.post.revision;
  }

  edit() {
    this.editor ??= new SpanEditor(this.post.text, this.spans);
  }

  /** Take the server's newer copy. Edits stay, and a new verdict needs a new look. */
  update(post) {
    if (post.time !== this.post.time) this.hold();
    this.post = post;
    if (!this.hasEdits) this.editor = null;
  }
}
