// The queue: which post is open, and what the moderator does with it.

import * as decisions from "./decisions.js";
import { byId, element, fill, named, say } from "./dom.js";
import * as listing from "./listing.js";
import { OpenPost } from "./open_post.js";
import { LABELS, drawPost, showSpan } from "./post_view.js";
import { call, isSigningOut, request } from "./server.js";

const TYPING_MS = 250;

const { form, list } = listing;
const panel = byId("post");

let open = null;
const skipped = new Set(); // keys of the posts that were open when the moderator went on

// Steps run one after another, so that an old answer or claim never overtakes a new one.
let steps = Promise.resolve();
let waiting = 0;

function inTurn(step) {
  const result = steps.then(step);
  steps = result.catch(() => {});
  return result;
}

/** Run a step that the moderator asked for, and say why if it fails. */
async function perform(failure, step) {
  waiting += 1;
  showIfBusy();
  try {
    await inTurn(step);
  } catch (error) {
    say(`${failure}: ${error.message}.`, "failed");
  } finally {
    waiting -= 1;
    showIfBusy();
  }
}

function showIfBusy() {
  const heldFor = open?.heldFor;
  panel.ariaBusy = String(Boolean(waiting || heldFor));
  if (heldFor) setTimeout(showIfBusy, heldFor);
}

const keysInList = () => listing.view.posts.map((post) => post.key);
const claim = (key, force) =>
  call(`review/posts/${key}/claim${force ? "?force" : ""}`, { method: "POST" });

async function load(fetch = listing.load) {
  const openRow = () => listing.view.posts.find((post) => post.key === open?.post.key);
  const [order, before] = [keysInList(), openRow()];
  await fetch();
  if (before && before.revision !== openRow()?.revision) open.formerOrder ??= order;
  listing.select(open?.post.key);
}

function draw(isNew = false) {
  if (open) drawPost(panel, open, act, isNew);
  else fill(panel, element("p.empty", {}, whyEmpty()));
  showIfBusy();
  // On a phone the list is below the post, which must stay in view.
  const item = listing.select(open?.post.key);
  if (isNew && matchMedia("(min-width: 801px)").matches) item?.scrollIntoView({ block: "nearest" });
}

function whyEmpty() {
  if (listing.view.posts.length) return "Other moderators have these posts open.";
  return String(listing.filters()) === "state=open"
    ? "Nothing to review. Flagged posts appear here as they arrive."
    : "No post matches these filters.";
}

async function openPost(key, rival, isAskedFor) {
  const next = new OpenPost(await call(`review/posts/${key}`), rival);
  if (!isAskedFor) next.hold();
  open = next;
  skipped.delete(key);
  draw(true);
}

/** Open the worst post that nobody holds, and at last those that were skipped. */
async function advance() {
  const free = listing.view.posts.filter((post) => !post.rival);
  for (const { key } of free.sort((a, b) => skipped.has(a.key) - skipped.has(b.key))) {
    if (!(await claim(key)).rival) return openPost(key, null, false);
  }
  open = null;
  draw();
}

/** Keep the claim, and notice what others have done to the open post. */
async function renew() {
  const { key, revision, time } = open.post;
  const now = await claim(key);
  const hasChanged = now.revision !== revision || now.time !== time;
  if (hasChanged) open.update(await call(`review/posts/${key}`));
  if (hasChanged || now.rival !== open.rival) {
    open.rival = now.rival;
    draw();
  }
}

export const refresh = () => inTurn(async () => {
  await load().catch(async (error) => {
    await decisions.settle(false);
    throw error;
  });
  await decisions.settle(!listing.view.trouble);
  if (!open) return advance();
  await renew().catch((error) => {
    if (error.status !== 404) throw error;
    say(`${named(open.post)} has left the queue: it was edited or deleted, or is too old.`);
    return advance();
  });
});

/** Whether the open post can be left. If not, say why. */
function mayLeave() {
  if (open?.hasEdits) say("Your span edits are not saved: choose a label, or cancel them with Esc.", "failed");
  return !open?.hasEdits;
}

function goTo(choose) {
  return perform("Cannot open the post", async () => {
    const key = choose();
    if (!key || key === open?.post.key || !mayLeave()) return;
    if (open) skipped.add(open.post.key);
    await openPost(key, (await claim(key)).rival, true);
    if (key === keysInList().at(-1) && listing.hasMore()) await load(listing.loadMore);
  });
}

function neighbour(by) {
  const listed = keysInList();
  const order = open?.formerOrder ?? listed;
  const place = order.indexOf(open?.post.key);
  if (place < 0) return listed[0];
  const onward = by > 0 ? order.slice(place + 1) : order.slice(0, place).reverse();
  return onward.find((key) => listed.includes(key)) ?? (listed.includes(open.post.key) ? null : listed[0]);
}

function whyNot(label) {
  if (open.rival) return `${open.rival} has this post open; T takes it over`;
  if (label && open.isLocked) {
    const { reviewer, label: standing } = open.post.decision;
    return `${reviewer} has saved this post as ${standing}; T lets you replace that`;
  }
}

/** A null label withdraws the decision. */
function decide(label, upheld) {
  if (!open) return;
  if (waiting || open.heldFor) return hold(); // the key was pressed for the post before
  if (whyNot(label)) return say(`Not saved: ${whyNot(label)}.`, "failed");
  const { post, editor } = open;
  const isAbuse = label && label !== "normal";
  const spans = isAbuse ? (editor?.spans() ?? post.decision?.spans) : null;
  perform("Cannot show the next post", async () => {
    const saved = await decisions.save(post, label, spans, upheld);
    if (!saved) return renew().catch(() => {});
    if (open?.post.key === saved.key) {
      open.editor = null;
      open.update(saved);
      draw();
    }
    // A failure from here on is not one of saving, and the next refresh reports it.
    const movesOn = label && form.elements.state.value === "open";
    await load().then(() => movesOn && advance()).catch(() => {});
  });
}

const act = {
  decide,
  confirm() {
    const { label, upheld } = open?.flags ?? open ?? {};
    if (open?.hasEdits && !["offensive", "hate"].includes(label)) {
      say("Not saved: choose offensive or hate for these spans.", "failed");
    } else if (label) decide(label, upheld);
  },
  undo: () => perform("Cannot show the post", async () => {
    const post = mayLeave() && (await decisions.undo());
    if (!post) return;
    await load().catch(() => {});
    if (!post.is_gone) await openPost(post.key, (await claim(post.key)).rival, true);
  }),
  step: (by) => goTo(() => neighbour(by)),
  takeOver() {
    if (!open || waiting) return;
    open.unlock();
    draw();
    if (open.rival) perform("Cannot take it over", () => claim(open.post.key, true).then(renew));
  },
  edit() {
    if (!open || waiting || open.rival) return;
    if (open.editor) return mayLeave() && act.cancel();
    open.edit();
    draw();
  },
  cancel() {
    open.editor = null;
    say("");
    draw();
  },
  nextSpan() {
    if (open?.editor) return open.editor.nextSpan();
    showSpan(panel.querySelector("mark.shown ~ mark") ?? panel.querySelector("mark"));
  },
  turnPage(by) {
    const text = panel.querySelector(".text");
    text?.scrollBy(0, 0.85 * by * text.clientHeight);
  },
};

/** For a key that may come twice, and must not decide the second time. */
export function hold() {
  open?.hold();
  showIfBusy();
}

/** What each key does now. */
export function keys() {
  const editor = open?.editor;
  const focus = document.activeElement;
  return {
    j: () => act.step(1),
    k: () => act.step(-1),
    c: act.confirm,
    ...(focus !== panel && { enter: act.confirm }), // it has the focus of a button that is gone
    ...Object.fromEntries(LABELS.map((label, n) => [n + 1, () => decide(label)])),
    e: act.edit,
    u: act.undo,
    n: act.nextSpan,
    t: act.takeOver,
    r: () => panel.classList.toggle("revealed"),
    "/": () => form.elements.search.focus(),
    pagedown: () => act.turnPage(1),
    pageup: () => act.turnPage(-1),
    ...(focus === list && { arrowdown: () => act.step(1), arrowup: () => act.step(-1) }),
    ...(editor && {
      arrowleft: () => editor.moveRight(-1),
      arrowright: () => editor.moveRight(1),
      arrowup: () => editor.move(-10),
      arrowdown: () => editor.move(10),
      " ": () => editor.toggle(),
      escape: act.cancel,
    }),
  };
}

export function leave() {
  return inTurn(() => call("review/claim", { method: "DELETE" })).catch(() => {});
}

let typing;

function refilter() {
  clearTimeout(typing);
  perform("Cannot search", async () => {
    skipped.clear();
    await listing.loadAnew();
    if (mayLeave()) await advance();
  });
}

form.oninput = (event) => {
  clearTimeout(typing);
  if (event.target.type === "search") typing = setTimeout(refilter, TYPING_MS);
  else refilter();
};
form.onsubmit = (event) => {
  event.preventDefault();
  list.focus({ preventScroll: true });
  refilter();
};
list.onclick = ({ target }) => goTo(() => target.closest("li")?.id.replace("post-", ""));
panel.onclick = (event) => event.target.matches("mark") && panel.classList.toggle("revealed");
byId("more").onclick = () => perform("Cannot show more", async () => {
  await load(listing.loadMore);
  if (!listing.hasMore()) panel.focus({ preventScroll: true });
});
byId("undo").onclick = act.undo;
addEventListener("beforeunload", (event) => {
  if (open?.hasEdits && !isSigningOut) event.preventDefault();
});
addEventListener("pagehide", () => {
  request("review/claim", { method: "DELETE", keepalive: true }).catch(() => {});
});
