// How a verdict looks. Offsets are in code points, so a text is indexed through Array.from.

import { element, percent, spaced, withShare } from "./dom.js";

const LIKELY = 0.5;

/** Cut a text at its spans, into runs that each have `text`, `start`, and `span` if they are one. */
export function runs(text, spans) {
  const points = Array.from(text);
  const found = [];
  let at = 0;
  const until = (end, span) => {
    if (end <= at) return;
    found.push({ text: points.slice(at, end).join(""), start: at, span });
    at = end;
  };
  for (const span of spans) {
    until(span.start);
    until(span.end, span);
  }
  until(points.length);
  return found;
}

export function highlighted(text, spans) {
  const pieces = runs(text, spans).map(({ text, span }) => {
    if (!span) return text;
    const unscored = span.term ? "A listed term" : "Marked in review";
    const title = span.score === undefined ? unscored : `${percent(span.score)} toxic`;
    return withShare(element("mark", { title }, text), span.score ?? 1);
  });
  return element("div.text", { dir: "auto" }, pieces);
}

export const abuse = (verdict) => 1 - verdict.scores.normal;
export const badge = (label) => element(`span.badge.${label}`, {}, label);

/** The label, and whatever sets the post apart. */
export function tags(verdict) {
  if (verdict.unscored) return [badge("unscored"), element("span.tag", {}, spaced(verdict.unscored))];
  const kinds = Object.entries(verdict.categories ?? {}).filter(([, score]) => score >= LIKELY);
  const overruled = verdict.flagged === (verdict.label === "normal" && !verdict.harms?.length);
  return [
    badge(verdict.label),
    overruled && element("span.tag", {}, `${verdict.flagged ? "flagged" : "allowed"} by policy`),
    verdict.action === "hide" && element("span.tag.hate", {}, "hidden"),
    verdict.action === "mark" && element("span.tag", {}, "marked only"),
    ...kinds.map(([name]) => element(`span.tag.${name}`, {}, spaced(name))),
    !["en", "und"].includes(verdict.language) && element("span.tag", {}, language(verdict)),
  ];
}

const LANGUAGES = new Intl.DisplayNames(["en"], { type: "language" });

function language({ language, supported }) {
  const name = /^[a-z]{2,3}$/.test(language) ? LANGUAGES.of(language) : "not English";
  return supported ? name : `${name}: unsupported`;
}

export function meters(verdict) {
  const graver = Object.entries(verdict.scores).slice(2); // past normal, and the mildest abuse
  const scores = [["abusive", abuse(verdict)], ...graver, ...Object.entries(verdict.categories ?? {})];
  return element("dl.meters", {}, scores.map(([name, score]) =>
    withShare(pair(spaced(name), percent(score)), score)));
}

export const pair = (name, ...values) =>
  element("div", {}, element("dt", {}, name), values.map((one) => element("dd", {}, one)));

function explained({ rule, name, score, threshold, term }) {
  if (term !== undefined) return `${rule}: “${term}”`;
  if (score === undefined || threshold === undefined) return rule;
  const lead = rule === name ? "" : `${rule}: `;
  return `${lead}${spaced(name ?? "")} ${percent(score)}, threshold ${percent(threshold)}`;
}

export const modelFacts = (verdict) => [
  verdict.reasons?.length > 0 && pair("Why", [...new Set(verdict.reasons.map(explained))].join("; ")),
  verdict.target && pair("Target", verdict.target),
  pair("Model", `${verdict.model.name}, version ${verdict.model.version}`),
];
