// This tab's decisions: saving them, learning what became of them, and undoing them.

import { byId, named, say } from "./dom.js";
import { call, reviewerName } from "./server.js";

// A decision that has not shown after so long, with the server and Kafka well, was lost.
const ARRIVAL_MS = 15_000;

/**
 * Every attempt, oldest first. Each has the `post` as it was before, the `label` that it gives, who
 * it is `by`, and a `state`: saved, unknown, lost (but it may yet come) or refused. One that is
 * saved has the `revision` that it made, and an undo has the attempt that it `undoes`.
 */
let attempts = [];

const lastDecision = () => attempts.findLast((one) => !one.undoes || one.state === "unknown");
const outcome = ({ label, upheld, undoes }) =>
  undoes ? "undone" : upheld ? "upheld" : label ? `saved as ${label}` : "withdrawn";

/** Resolve to the post once the broker has acked the decision, or else say why not. */
export const save = (post, label, spans, upheld) => attempt({ post, label, upheld }, { label, spans, upheld });

/** Only ever the last decision: one that cannot be undone does not give way to an older one. */
export async function undo() {
  const last = lastDecision();
  if (last?.state === "saved") {
    const post = { ...last.post, revision: last.revision };
    const label = last.post.decision?.label ?? null;
    return attempt({ post, label, undoes: last }, { restore: last.post.revision });
  }
  if (!last) say("Nothing to undo.");
  else if (last.state === "unknown") sayUnknown(last, "Wait before you undo");
  else say(`Nothing to undo: your last decision, on ${named(last.post)}, was not saved.`, "failed");
}

async function attempt(change, choice) {
  const { key, revision } = change.post;
  const one = { ...change, by: reviewerName(), since: Date.now() };
  attempts.push(one);
  say("Saving…");
  try {
    const post = await call(`review/posts/${key}/decision`, { body: { ...choice, revision } });
    arrive(one, post);
    return post;
  } catch (error) {
    if (error.isCertain) return fail(one, "refused", error.message);
    one.state = "unknown";
    sayUnknown(one, `${error.message[0].toUpperCase()}${error.message.slice(1)}`);
  }
}

function sayUnknown(one, cause) {
  say(`Unknown whether ${named(one.post)} was ${outcome(one)}. ${cause}; this page keeps checking.`, "failed");
}

function fail(one, state, cause) {
  one.state = state;
  say(`Not ${one.undoes ? "undone" : "saved"}: ${cause} (${named(one.post)}).`, "failed");
}

function arrive(one, post) {
  Object.assign(one, { state: "saved", revision: post.revision });
  const isRetried = (other) => other.post.key === post.key && other.state !== "saved";
  attempts = attempts.filter((other) => !isRetried(other));
  if (one.undoes) {
    attempts = attempts.filter((other) => other !== one && other !== one.undoes);
    // The decision before it stands again, unless another moderator's came between the two.
    const before = attempts.find((other) => other.revision === one.undoes.post.revision);
    if (before) before.revision = post.revision;
  }
  say(`${named(post)} ${outcome(one)}.`, "saved");
  byId("undo").hidden = false;
}

/** Find out what became of the attempts that got no answer. `isWell` is false while Kafka is away. */
export async function settle(isWell) {
  for (const one of attempts.filter(({ state }) => state === "unknown" || state === "lost")) {
    const post = await call(`review/posts/${one.post.key}`).catch(() => null);
    if (!post || (!isWell && post.revision === one.post.revision)) one.since = Date.now();
    else if (post.revision === one.post.revision) {
      const isOverdue = one.state === "unknown" && Date.now() - one.since > ARRIVAL_MS;
      if (isOverdue) fail(one, "lost", "it did not arrive");
    } else if (post.decided_by === one.by && (post.decision?.label ?? null) === one.label) {
      arrive(one, post);
    } else if (one.state === "unknown") {
      fail(one, "refused", `${post.decided_by} has decided on it in the meantime`);
    } else one.state = "refused";
  }
}
