// Strings become text nodes here, and nothing on the page parses one as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter((child) => child || child === 0);

/** Make an element from "tag.class.class", its properties and its children. */
export function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren();
  // One at a time: a long post has more pieces than a call can take arguments.
  for (const child of present(children)) parent.append(child);
  return parent;
}

/** Give the stylesheet a number from 0 to 1. */
export function withShare(node, share) {
  node.style.setProperty("--share", share);
  return node;
}

export function notice(node, text) {
  node.hidden = !text;
  if (text && node.textContent !== text) node.textContent = text;
}

export function say(text, kind = "") {
  Object.assign(byId("status"), { textContent: text, className: kind });
}

// The marks around the id keep any direction override of its own from the rest of the line.
export const named = ({ id }) => `Post \u2068${id.slice(0, 40)}\u2069`;

export const count = (number) => number.toLocaleString("en");
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const spaced = (name) => name.replaceAll("_", " ");

export function age(time) {
  const seconds = Date.now() / 1000 - time;
  for (const [unit, length] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= length) return `${Math.floor(seconds / length)} ${unit} ago`;
  }
  return "just now";
}
