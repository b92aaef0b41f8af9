// The list of posts, and the filters that choose them.

import { byId, count, element, fill, notice, say, spaced } from "./dom.js";
import { row } from "./post_view.js";
import { call, request } from "./server.js";

const PAGE = 50;
const MOST_ROWS = 500;

export const form = byId("filters");
export const list = byId("posts");

/** What the server last answered. */
export let view = { posts: [] };
let limit = PAGE;
let drawn = "";

export const filters = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
export const hasMore = () => view.more && limit < MOST_ROWS;

/** The versions, labels, categories and targets to choose from are those that the store has met. */
function offer(filter, value) {
  const choice = form.elements[filter];
  if (choice.options && ![...choice].some((option) => option.value === value)) {
    choice.add(new Option(filter === "version" ? `version ${value}` : spaced(value), value));
  }
}

export async function load() {
  view = await call(`review/posts?${filters()}&limit=${limit}`);
  const { counts, matches } = view;
  notice(byId("trouble"), view.trouble);
  if (view.reviewer) Object.assign(byId("reviewer"), { value: view.reviewer, readOnly: true });
  const found = `${view.more_match ? "Over " : ""}${count(matches ?? 0)} found`;
  const totals = [`${count(counts.open)} to review`, `${count(counts.reviewed)} reviewed`];
  if (counts.marked) totals.push(`${count(counts.marked)} marked only`);
  byId("counts").textContent = [...(matches === null ? [] : [found]), ...totals].join(" · ");
  byId("more").hidden = !hasMore();
  byId("no-more").hidden = !view.more || hasMore();
  for (const [filter, values] of Object.entries({ ...view.names, version: view.versions })) {
    for (const value of values) offer(filter, String(value));
  }
  const picture = JSON.stringify([view.posts, new Date().getMinutes()]); // the rows give ages
  if (picture !== drawn) fill(list, view.posts.map(row));
  drawn = picture;
}

export function loadMore() {
  limit = Math.min(MOST_ROWS, limit + PAGE);
  return load();
}

export function loadAnew() {
  limit = PAGE;
  sessionStorage.setItem("filters", filters());
  return load();
}

/** Mark the row of the open post, and return it if the list has one. */
export function select(key) {
  const id = `post-${key}`;
  for (const item of list.children) item.ariaSelected = String(item.id === id);
  list.setAttribute("aria-activedescendant", byId(id) ? id : "");
  return byId(id);
}

// The form is not the browser's to restore: it would do so after the first posts were fetched.
for (const [name, value] of new URLSearchParams(sessionStorage.getItem("filters") ?? "")) {
  offer(name, value);
  form.elements[name].value = value;
}
byId("show-filters").onclick = ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
};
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
