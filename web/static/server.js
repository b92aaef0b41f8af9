// Calls to the server, with this tab's session and token.

import { byId, notice } from "./dom.js";

const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
const PATIENCE_MS = 40_000;

let wasLetIn = false;
export let isSigningOut = false;

export class Refusal extends Error {
  /** `isCertain` says that the request had no effect. A lost answer says no such thing. */
  constructor(status, message, isCertain = false) {
    super(message);
    Object.assign(this, { status, isCertain });
  }
}

export const reviewerName = () => byId("reviewer").value.trim() || "moderator";

export async function request(path, { body, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    ...options,
    headers: {
      "Madstream-Session": session,
      "Madstream-Reviewer": encodeURIComponent(reviewerName()),
      ...(body && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
  }).catch(() => {
    throw new Refusal(0, "the server does not answer");
  });
  const { ok, status } = response;
  if (ok) {
    wasLetIn = true;
    byId("sign-out").hidden = !token;
    return response;
  }
  const lacksRight = status === 401 || (status === 403 && token);
  if (lacksRight && path.startsWith("review/")) {
    const problem = token ? "That token may not review posts." : "";
    if (wasLetIn) signOut(problem);
    else askForToken(problem);
  }
  const message = (await response.json().catch(() => null))?.error?.message; // a proxy gives none
  const isCertain = status < 500 || (status === 503 && Boolean(message));
  throw new Refusal(status, message ?? `the server answered ${status}`, isCertain);
}

export const call = async (path, options) => (await request(path, options)).json();

function askForToken(problem) {
  notice(byId("sign-in-problem"), problem || sessionStorage.getItem("problem"));
  sessionStorage.removeItem("problem");
  if (!byId("sign-in").open) byId("sign-in").showModal();
}

/** A new page holds nothing of what this one has shown. */
export function signOut(problem = "") {
  if (isSigningOut) return;
  isSigningOut = true;
  sessionStorage.clear();
  sessionStorage.setItem("problem", problem);
  document.body.hidden = true;
  location.reload();
}
