// Draw a row of the queue, and the open post.

import { age, element, fill, percent } from "./dom.js";
import { badge, highlighted, meters, modelFacts, pair, tags } from "./verdict.js";

export const LABELS = ["normal", "offensive", "hate"];

export const spansOf = (post) => post.decision?.spans ?? post.spans;

const who = (name) => element("bdi", {}, name);
const sampleTag = (post) => !post.flagged && !post.unscored && element("span.tag.sample", {}, "unflagged sample");

export function row(post) {
  const { decision, rival } = post;
  const verdict = post.unscored ? [] : [percent(1 - post.scores.normal), post.target, `v${post.model.version}`];
  return element("li", { id: `post-${post.key}`, role: "option" },
    element("div.tags", {},
      tags(post),
      sampleTag(post),
      decision && element("span.decided", {}, "→ ", badge(decision.label), " ", who(decision.reviewer)),
      rival && element("span.tag.held", {}, who(rival), " has it open"),
      element("span.quiet.last", {}, [...verdict, age(post.time)].filter(Boolean).join(" · "))),
    highlighted(post.text, post.spans));
}

function button(name, key, text, action, disabled = false) {
  const hint = key && element("kbd", { ariaHidden: "true" }, key);
  return element(name, { onclick: action, disabled }, text, " ", hint);
}

function choices({ post, rival, editor }, act) {
  const others = LABELS.filter((label) => label !== post.label);
  const held = Boolean(rival);
  // The second click of a double one would fall on the next post.
  const decide = (label) => (event) => event.detail < 2 && act.decide(label);
  return element("div.actions", {},
    post.label && button("button.primary", "C", `Confirm ${post.label}`, decide(post.label), held),
    others.map((label) =>
      button("button", LABELS.indexOf(label) + 1, `It is ${label}`, decide(label), held)),
    editor
      ? button("button", "Esc", "Cancel", act.edit)
      : button("button", "E", "Correct spans", act.edit, held));
}

/** `state` has the post, the rival who holds it, and the editor of its spans. */
export function drawPost(panel, state, act) {
  const { post, rival, editor } = state;
  const { decision, source } = post;
  const text = editor?.node ?? highlighted(post.text, spansOf(post));
  text.tabIndex = 0;
  const spanButton = button("button.small", "N", "Next span", act.nextSpan);
  fill(panel,
    element("div.tags", {}, tags(post), sampleTag(post), element("span.last"), spanButton,
      button("button.small", "J", "Skip", () => act.step(1))),
    rival && element("p.notice", {}, element("span", {}, who(rival), " has this post open."),
      button("button.small", "T", "Take over", act.takeOver)),
    decision && element("p.notice.done", {},
      element("span", {}, who(decision.reviewer), " saved it as ", badge(decision.label), " ", age(post.decided_at)),
      button("button.small", "", "Withdraw", () => act.decide(null), Boolean(rival))),
    post.shortened && element("p.notice", {}, `Cut to fit its topic: part of the ${post.shortened.join(" and the ")} is missing.`),
    text,
    editor && element("p.quiet", {}, "Pick the abusive words",
      element("span.keyboard", {}, " (arrows move, Space marks)"), ", then choose a label to save."),
    choices(state, act),
    !post.unscored && meters(post),
    element("dl.facts", {},
      !post.unscored && modelFacts(post),
      pair("Id", post.id),
      pair(post.unscored ? "Refused" : "Scored", new Date(1000 * post.time).toLocaleString()),
      source && pair("Source", `${source.topic}:${source.partition}:${source.offset}`),
      Object.entries(post.extra).map(([name, value]) => pair(name, value))));
  spanButton.hidden = text.scrollHeight <= text.clientHeight || spansOf(post).length < 2;
  showSpan(text.querySelector("mark, .cursor"));
}

/** Scroll the text, and not the page, until this span stands in its middle. */
export function showSpan(mark) {
  if (!mark) return;
  const text = mark.parentElement;
  text.querySelector(".shown")?.classList.remove("shown");
  mark.classList.add("shown");
  text.scrollTop = mark.offsetTop - text.clientHeight / 2;
}
