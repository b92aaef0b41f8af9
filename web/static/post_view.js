// Draw a row of the queue, and the open post.

import { age, count, element, fill, percent, spaced } from "./dom.js";
import { abuse, badge, highlighted, meters, modelFacts, pair, tags } from "./verdict.js";

// Those of a review, whichever version scored the post.
export const LABELS = ["normal", "offensive", "hate"];

const who = (name) => element("bdi", {}, name);
const upheld = (decision) => decision.upheld && `(${decision.upheld.map(spaced).join(", ")} upheld) `;
const FATES = { deleted: "since deleted", replaced: "since edited" };

const storyTags = (post) => [
  !post.flagged && !post.unscored && element("span.tag.sample", {}, "unflagged sample"),
  post.edited && element("span.tag.held", {}, "edited"),
  post.fate && element("span.tag.held", {}, FATES[post.fate]),
];

export function row(post) {
  const { decision, rival } = post;
  const verdict = post.unscored ? [] : [percent(abuse(post)), post.target, `v${post.model.version}`];
  return element("li", { id: `post-${post.key}`, role: "option" },
    element("div.tags", {},
      tags(post),
      storyTags(post),
      decision && element("span.decided", {}, "→ ", badge(decision.label), " ", upheld(decision), who(decision.reviewer)),
      post.author && element("span.author", {}, "by ", who(post.author)),
      rival && element("span.tag.held", {}, who(rival), " has it open"),
      element("span.quiet.last", {}, [...verdict, age(post.time)].filter(Boolean).join(" · "))),
    highlighted(post.text, post.spans));
}

/** `role` names it from one drawing to the next, so that it keeps the focus. */
function button(name, role, key, text, action, disabled = false) {
  const hint = key && element("kbd", { ariaHidden: "true" }, key);
  return element(name, { name: role, onclick: action, disabled }, text, " ", hint);
}

function choices(open, act) {
  const isHeld = Boolean(open.rival) || open.isLocked;
  const { flags } = open;
  const others = LABELS.filter((label) => flags || label !== open.label);
  const confirmed = !flags ? open.label : flags.label === "normal" ? flags.upheld.map(spaced).join(", ") : "the flag";
  return element("div.actions", {},
    open.label && button("button.primary", "confirm", "C", `Confirm ${confirmed}`, act.confirm, isHeld),
    others.map((label) =>
      button("button", label, LABELS.indexOf(label) + 1, `It is ${label}`, () => act.decide(label), isHeld)),
    open.editor
      ? button("button", "edit", "Esc", "Cancel", act.cancel)
      : button("button", "edit", "E", "Correct spans", act.edit, Boolean(open.rival)));
}

function notices(open, act) {
  const { post, rival } = open;
  const { decision, shortened } = post;
  return [
    rival && element("p.notice", {}, element("span", {}, who(rival), " has this post open."),
      button("button.small", "take", "T", "Take over", act.takeOver)),
    decision && element("p.notice.done", {},
      element("span", {}, who(decision.reviewer), " saved it as ", badge(decision.label), " ", upheld(decision),
        decision.restored_by && element("span", {}, "(put back by ", who(decision.restored_by), ") "),
        age(post.decided_at)),
      open.isLocked && !rival && button("button.small", "replace", "T", "Replace", act.takeOver),
      button("button.small", "withdraw", "", "Withdraw", () => act.decide(null), Boolean(rival))),
    shortened && element("p.notice", {}, `Cut to fit its topic: part of the ${shortened.join(" and the ")} is missing.`),
  ];
}

function facts(post) {
  const { source } = post;
  return element("dl.facts", {},
    !post.unscored && modelFacts(post),
    pair("Id", post.id),
    Object.entries({ Author: post.author, "Reply to": post.reply_to, Thread: post.thread, Community: post.community })
      .map(([name, value]) => value && pair(name, value)),
    post.parts?.length > 1 && pair("Fields", post.parts.map(({ path }) => path).join(", ")),
    pair(post.unscored ? "Refused" : "Scored", new Date(1000 * post.time).toLocaleString()),
    source && pair("Source", `${source.topic}:${source.partition}:${source.offset}`),
    Object.entries(post.extra).filter(([name, value]) => value !== post[name]).map(([name, value]) => pair(name, value)),
    post.fields_left_out && pair("…", `${count(post.fields_left_out)} more fields are only on the topic`));
}

/** Say how long a text is that does not fit its box, and where the rest of it lies. */
function showLength(line, box, text) {
  const size = `${count(Array.from(text).length)} characters, ${count(text.split(/\r\n?|\n/).length)} lines`;
  box.onscroll = () => {
    const below = box.scrollHeight - box.clientHeight - box.scrollTop;
    const rest = [box.scrollTop > 1 && "above", below > 1 && "below"].filter(Boolean);
    line.hidden = !rest.length;
    line.textContent = `${size}: there is more ${rest.join(" and ")}.`;
  };
  box.onscroll();
}

/** A post that is new comes into view at its first span. Any other stays as it was scrolled. */
export function drawPost(panel, open, act, isNew) {
  const { post, editor } = open;
  const focus = panel.contains(document.activeElement) && document.activeElement;
  const scrolled = panel.querySelector(".text")?.scrollTop;
  const text = editor?.node ?? highlighted(post.text, open.spans);
  const isNewEditor = editor && !text.isConnected;
  text.tabIndex = 0;
  const spanButton = button("button.small", "span", "N", "Next span", act.nextSpan);
  const length = element("p.length");
  fill(panel,
    element("div.tags", {}, tags(post), storyTags(post), element("span.last"), spanButton,
      button("button.small", "skip", "J", "Skip", () => act.step(1))),
    notices(open, act),
    text,
    length,
    editor && element("p.quiet", {}, "Pick the abusive words",
      element("span.keyboard", {}, " (arrows move, Space marks)"), ", then choose a label to save."),
    choices(open, act),
    !post.unscored && meters(post),
    facts(post));
  spanButton.hidden = text.scrollHeight <= text.clientHeight || open.spans.length < 2;
  if (isNew) {
    panel.classList.remove("revealed");
    showSpan(text.querySelector("mark"));
    panel.scrollTop = 0;
    text.scrollIntoView({ block: "nearest" });
  } else text.scrollTop = scrolled;
  if (isNewEditor) editor.startInView();
  showLength(length, text, post.text);
  if (isNewEditor || (focus && focus.matches(".text"))) text.focus({ preventScroll: true });
  else if (focus) (panel.querySelector(`[name="${focus.name}"]:enabled`) ?? panel).focus({ preventScroll: true });
}

/** Scroll the text, and not the page, until this span stands in its middle. */
export function showSpan(mark) {
  if (!mark) return;
  const text = mark.parentElement;
  text.querySelector(".shown")?.classList.remove("shown");
  mark.classList.add("shown");
  text.scrollTop = mark.offsetTop - text.clientHeight / 2;
}
