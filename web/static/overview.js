// The overview, and the box to try a text.

import { byId, count, element, fill, notice, percent, spaced, withShare } from "./dom.js";
import { call } from "./server.js";
import { highlighted, meters, modelFacts, pair, tags } from "./verdict.js";

const rate = (number) => count(number < 10 ? Number(number.toFixed(2)) : Math.round(number));
const share = (part, whole) => (whole ? percent(part / whole, 1) : "–");

function tiles(figures) {
  const { dead, lag, live } = figures;
  const reasons = Object.entries(dead).map(([reason, n]) => `${count(n)} ${spaced(reason)}`);
  const unreadable = figures.unreadable && `${count(figures.unreadable)} unreadable messages passed over`;
  return [
    pair("Throughput", `${rate(figures.per_second)} /s`, `${count(figures.posts)} posts in the period`),
    pair("Flag rate", share(figures.flagged, figures.posts), `${count(figures.flagged)} flagged`),
    pair("Lag", lag === null ? "unknown" : count(lag), "posts not yet scored"),
    pair("Dead letters", count(Object.values(dead).reduce((a, b) => a + b, 0)),
      [...reasons, unreadable].filter(Boolean).join(", ") || "in the period"),
    figures.expired > 0 && pair("Expired", count(figures.expired), "deleted by Kafka before they were scored"),
    pair("Live model", live === null ? "unknown" : `version ${live}`,
      figures.can_score ? "Triton is up" : "Triton cannot be reached"),
    pair("Candidate", ...trial(figures)),
  ];
}

function trial({ candidate, can_score }) {
  if (!can_score) return ["unknown", "only Triton can tell"];
  if (!candidate) return ["none", "no version is on trial"];
  const { version, mode, percent: meant, answers, scored, of } = candidate;
  if (mode === "shadow") return [`version ${version}`, `shadow on ${meant}% of posts`];
  const share = `meant for ${meant}% of posts, and scored ${count(scored)} of the last ${count(of)}`;
  return [`version ${version}`, `canary, ${answers ? "" : "bypassed because it fails; "}${share}`];
}

function chart(title, { points, step_minutes }, valueOf, format) {
  const values = points.map(valueOf);
  const peak = Math.max(...values);
  const when = ({ time }) => new Date(1000 * time).toLocaleString([], {
    weekday: step_minutes > 1 ? "short" : undefined, hour: "numeric", minute: "2-digit",
  });
  const bars = points.map((point, n) =>
    withShare(element("div", { title: `${when(point)}: ${format(values[n])}` }), values[n] / peak || 0));
  const summary = `peak ${format(peak)}`;
  return element("section.panel", {},
    element("div.heading", {}, element("h2", {}, title), element("span.quiet", {}, summary)),
    element("div.bars", { role: "img", ariaLabel: `${title}, ${summary}` }, bars),
    element("div.heading.quiet", {}, element("span", {}, when(points[0])), element("span", {}, "now")));
}

function agreement(versions) {
  if (!versions.length) return element("p.quiet", {}, "No post has been reviewed yet.");
  const of = (part, whole) =>
    [share(part, whole), whole > 0 && element("small", {}, ` of ${count(whole)}`)];
  const line = (cell, ...cells) => element("tr", {}, cells.map((one) => element(cell, {}, one)));
  return element("table", {},
    line("th", "Version", "Same label", "Flags upheld", "Samples found abusive"),
    versions.map((one) => line("td", String(one.version), of(one.same_label, one.reviewed),
      of(one.flags_upheld, one.flags), of(one.samples_abusive, one.samples))));
}

export async function refresh() {
  const figures = await call(`review/overview?minutes=${byId("period").value}`);
  notice(byId("trouble"), figures.trouble);
  fill(byId("tiles"), tiles(figures));
  fill(byId("charts"),
    chart("Posts a minute", figures, (point) => point.posts / figures.step_minutes, rate),
    chart("Flag rate", figures, (point) => point.flagged / point.posts || 0, (value) => percent(value, 1)));
  fill(byId("agreement"), agreement(figures.agreement));
}

export const keys = () => ({});

const box = byId("try").elements.text;

// A verdict never stands under a text that it is not about.
box.oninput = () => fill(byId("tried"));
byId("try").onsubmit = async (event) => {
  event.preventDefault();
  const text = box.value;
  fill(byId("tried"), element("p.quiet", {}, "Scoring…"));
  const answer = await tried(text);
  if (box.value === text) fill(byId("tried"), answer).scrollIntoView({ block: "nearest" });
};

async function tried(text) {
  try {
    const [verdict] = (await call("v1/moderate", { body: { text } })).verdicts;
    if (verdict.error) throw new Error("the model fails on this text");
    return [element("div.tags", {}, tags(verdict)), highlighted(text, verdict.spans),
      meters(verdict), element("dl.facts", {}, modelFacts(verdict))];
  } catch (error) {
    return element("p.notice", {}, `Not scored: ${error.message}.`);
  }
}
