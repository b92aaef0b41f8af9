// Switch between the views, keep the one in sight fresh, and hand it the keys.

import { byId, notice } from "./dom.js";
import * as overview from "./overview.js";
import * as queue from "./queue.js";
import { signOut } from "./server.js";

const REFRESH_MS = 2000;
const REPEATABLE = /^(j|k|n|arrow\w+|page\w+)$/;

const viewName = () => (location.hash === "#overview" ? "overview" : "queue");
const view = () => ({ queue, overview })[viewName()];

async function refresh() {
  try {
    await view().refresh();
  } catch (error) {
    notice(byId("trouble"), !byId("sign-in").open && `This is out of date: ${error.message}.`);
  }
}

async function keepFresh() {
  if (!document.hidden && !byId("sign-in").open) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

function showView() {
  for (const name of ["queue", "overview"]) {
    byId(`${name}-view`).hidden = name !== viewName();
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === viewName() ? "page" : null;
  }
}

function onKey(event) {
  const { target } = event;
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("textarea, input:not([type=checkbox])")) {
    if (key === "escape") target.blur();
    return;
  }
  if (/^(enter| )$/.test(key) && target.matches("a, button, input")) return;
  if (/^(enter| |arrow\w+)$/.test(key) && target.matches("select")) return;
  const action = {
    b: () => byId("blur").click(),
    q: () => (location.hash = "queue"),
    o: () => (location.hash = "overview"),
    "?": () => byId("keys").showModal(),
    ...view().keys(),
  }[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || REPEATABLE.test(key)) action();
}

byId("blur").checked = localStorage.getItem("blur") === "true";
byId("blur").onchange = ({ target }) => localStorage.setItem("blur", target.checked);
byId("reviewer").value = localStorage.getItem("reviewer") ?? "";
byId("reviewer").oninput = ({ target }) => localStorage.setItem("reviewer", target.value);
byId("reviewer").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.stopPropagation();
  event.target.blur();
  queue.hold();
});
byId("sign-out").onclick = () => queue.leave().then(() => signOut());
byId("show-keys").onclick = () => byId("keys").showModal();
byId("period").onchange = refresh;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value.trim());
  event.target.reset();
  byId("sign-in").close();
  refresh();
};
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  document.activeElement.blur(); // or Enter would follow the link again
  if (viewName() !== "queue") queue.leave();
  showView();
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());

showView();
keepFresh();
