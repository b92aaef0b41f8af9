// Calls to the server, with this tab's session and token.

import { byId, notice } from "./dom.js";

const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
const PATIENCE_MS = 40_000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, { body, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    ...options,
    headers: {
      "Madstream-Session": session,
      "Madstream-Reviewer": encodeURIComponent(byId("reviewer").value),
      ...(body && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
  }).catch(() => {
    throw new Refusal(0, "the server does not answer");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  const message = problem?.error?.message ?? `the server answered ${response.status}`;
  const lacksRight = response.status === 401 || (response.status === 403 && token);
  if (lacksRight && path.startsWith("review/")) {
    notice(byId("sign-in-problem"), token && "That token may not review posts.");
    if (!byId("sign-in").open) byId("sign-in").showModal();
  }
  throw new Refusal(response.status, message);
}

export const call = async (path, options) => (await request(path, options)).json();
