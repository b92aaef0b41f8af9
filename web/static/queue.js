// The queue: which post is open, and what the moderator does with it.

import { byId, count, element, fill, notice, say } from "./dom.js";
import { LABELS, drawPost, row, showSpan, spansOf } from "./post_view.js";
import { call, request } from "./server.js";
import { SpanEditor } from "./span_editor.js";

const PAGE = 50;
const MOST_ROWS = 500;
const TYPING_MS = 250;

const form = byId("filters");
const panel = byId("post");
const list = byId("posts");

let posts = [];
let limit = PAGE;
let open = null; // { post, rival, editor }
let drawn = "";
const passed = new Set(); // keys of the posts that the moderator has gone past
const history = [];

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
  panel.ariaBusy = "true";
  try {
    await inTurn(step);
  } catch (error) {
    say(`${failure}: ${error.message}.`, "failed");
  } finally {
    waiting -= 1;
    panel.ariaBusy = String(waiting > 0);
  }
}

// The marks around the id keep any direction override of its own from the rest of the line.
const named = ({ id }) => `Post \u2068${id.slice(0, 40)}\u2069`;
const filters = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
const claim = (key, force) =>
  call(`review/posts/${key}/claim${force ? "?force" : ""}`, { method: "POST" });

async function load() {
  const view = await call(`review/posts?${filters()}&limit=${limit}`);
  const { open: left, reviewed } = view.counts;
  posts = view.posts;
  notice(byId("trouble"), view.trouble);
  if (view.reviewer) Object.assign(byId("reviewer"), { value: view.reviewer, readOnly: true });
  byId("counts").textContent = `${count(left)} to review · ${count(reviewed)} reviewed`;
  byId("more").hidden = !view.more || limit >= MOST_ROWS;
  byId("no-more").hidden = !view.more || limit < MOST_ROWS;
  const versions = form.elements.version;
  for (const version of view.versions.map(String)) {
    if (![...versions].some((option) => option.value === version)) {
      versions.add(new Option(`version ${version}`, version));
    }
  }
  const picture = JSON.stringify([posts, new Date().getMinutes()]); // the rows give ages
  if (picture !== drawn) {
    drawn = picture;
    fill(list, posts.map((post) => Object.assign(row(post), { onclick: () => pick(post.key) })));
    markOpenRow();
  }
}

function markOpenRow() {
  const id = `post-${open?.post.key}`;
  for (const item of list.children) item.ariaSelected = String(item.id === id);
  list.setAttribute("aria-activedescendant", byId(id) ? id : "");
  return byId(id);
}

function show(state) {
  const hadFocus = panel.contains(document.activeElement);
  if (state?.post.key !== open?.post.key) panel.classList.remove("revealed");
  open = state;
  if (open) drawPost(panel, open, act);
  else fill(panel, element("p.empty", {}, whyEmpty()));
  if (hadFocus || open?.editor) panel.querySelector(".text")?.focus({ preventScroll: true });
  // On a phone the list is below the post, which must stay in view.
  const item = markOpenRow();
  if (matchMedia("(min-width: 801px)").matches) item?.scrollIntoView({ block: "nearest" });
}

function whyEmpty() {
  if (posts.length) return "Other moderators have these posts open.";
  return String(filters()) === "state=open"
    ? "Nothing to review. Flagged posts appear here as they arrive."
    : "No post matches these filters.";
}

async function openPost(key, rival) {
  rival ??= (await claim(key)).rival;
  show({ post: await call(`review/posts/${key}`), rival, editor: null });
}

/** Open the worst post that nobody holds, and at last those that were skipped. */
async function advance() {
  const free = posts.filter((post) => !post.rival);
  for (const { key } of free.sort((a, b) => passed.has(a.key) - passed.has(b.key))) {
    if (!(await claim(key)).rival) return openPost(key, false);
  }
  show(null);
}

/** Keep the claim, and notice what others have done to the open post. */
async function renew() {
  const { key } = open.post;
  const { rival, revision } = await claim(key);
  if (revision !== open.post.revision) await openPost(key, rival);
  else if ((rival || null) !== (open.rival || null)) show({ ...open, rival });
}

export const refresh = () => inTurn(async () => {
  await load();
  if (!open) return advance();
  await renew().catch((error) => {
    if (error.status !== 404) throw error;
    return advance();
  });
});

function goTo(choose) {
  return perform("Cannot open the post", async () => {
    const place = choose();
    if (!posts[place]) return;
    posts.forEach(({ key }, n) => (n < place ? passed.add(key) : passed.delete(key)));
    await openPost(posts[place].key);
    if (place === posts.length - 1 && !byId("more").hidden) await loadMore();
  });
}

async function pick(key) {
  await goTo(() => posts.findIndex((post) => post.key === key));
  panel.scrollIntoView({ block: "nearest" });
}

function loadMore() {
  limit = Math.min(MOST_ROWS, limit + PAGE);
  return load();
}

/** It resolves only once the broker has acked the decision. */
function save({ key, revision }, label, spans) {
  say("Saving…");
  return call(`review/posts/${key}/decision`, { body: { label, spans, revision } });
}

function decide(label) {
  if (!open || waiting) return; // or a second press would fall on a post that nobody has read
  const { post, editor } = open;
  const isAbuse = label && label !== "normal";
  const spans = isAbuse ? (editor?.spans() ?? post.decision?.spans) : null;
  perform("Not saved", async () => {
    const saved = await save(post, label, spans);
    history.push({ key: post.key, revision: saved.revision, earlier: post.decision });
    byId("undo").hidden = false;
    say(label ? `${named(post)} saved as ${label}.` : `${named(post)} is open again.`, "saved");
    const movesOn = label && form.elements.state.value === "open";
    // A failure from here on is not one of saving, and the next refresh reports it.
    await load()
      .then(() => (movesOn ? advance() : show({ post: saved })))
      .catch(() => show({ post: saved }));
  });
}

function undo() {
  perform("Not undone", async () => {
    const last = history.pop();
    if (!last) return say("Nothing to undo.");
    try {
      const saved = await save(last, last.earlier?.label ?? null, last.earlier?.spans);
      for (const entry of history) if (entry.key === last.key) entry.revision = saved.revision;
      say(`${named(saved)}: undone.`, "saved");
      show({ post: saved });
      await load().then(renew).catch(() => {});
    } catch (error) {
      if (error.status === 0 || error.status >= 500) history.push(last);
      throw error;
    } finally {
      byId("undo").hidden = !history.length;
    }
  });
}

const act = {
  decide,
  step: (by) => goTo(() => Math.max(0, posts.findIndex((post) => post.key === open?.post.key) + by)),
  takeOver: () => open?.rival && perform("Cannot take it over", async () => {
    await claim(open.post.key, true);
    await renew();
  }),
  edit() {
    if (!open || (open.rival && !open.editor)) return;
    show({ ...open, editor: open.editor ? null : new SpanEditor(open.post.text, spansOf(open.post)) });
  },
  nextSpan() {
    if (open?.editor) return open.editor.nextSpan();
    showSpan(panel.querySelector("mark.shown ~ mark") ?? panel.querySelector("mark"));
  },
};

/** What each key does now. */
export function keys() {
  const confirm = () => open?.post.label && decide(open.post.label);
  const editor = open?.editor;
  const isInList = document.activeElement === list;
  return {
    j: () => act.step(1),
    k: () => act.step(-1),
    c: confirm,
    enter: confirm,
    ...Object.fromEntries(LABELS.map((label, n) => [n + 1, () => decide(label)])),
    e: act.edit,
    u: undo,
    n: act.nextSpan,
    t: act.takeOver,
    r: () => panel.classList.toggle("revealed"),
    "/": () => form.elements.search.focus(),
    ...(isInList && { arrowdown: () => act.step(1), arrowup: () => act.step(-1) }),
    ...(editor && {
      arrowleft: () => editor.move(-1),
      arrowright: () => editor.move(1),
      arrowup: () => editor.move(-10),
      arrowdown: () => editor.move(10),
      " ": () => editor.toggle(),
      escape: act.edit,
    }),
  };
}

export function leave() {
  return inTurn(() => call("review/claim", { method: "DELETE" })).catch(() => {});
}

function refilter() {
  clearTimeout(typing);
  perform("Cannot search", async () => {
    limit = PAGE;
    passed.clear();
    await load();
    await advance();
  });
}

let typing;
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
panel.onclick = (event) => event.target.matches("mark") && panel.classList.toggle("revealed");
byId("show-filters").onclick = ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
};
byId("more").onclick = () => perform("Cannot show more", loadMore);
byId("undo").onclick = undo;
byId("export").onclick = async () => {
  say("Exporting…");
  try {
    const response = await request(`review/export.csv?${filters()}`, { signal: null });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: "posts.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say("Exported.", "saved");
  } catch (error) {
    say(`Not exported: ${error.message}.`, "failed");
  }
};
addEventListener("pagehide", () => {
  request("review/claim", { method: "DELETE", keepalive: true }).catch(() => {});
});
