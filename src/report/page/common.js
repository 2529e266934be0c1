"use strict";

const select = (selector) => document.querySelector(selector);

// Strings among the children become text nodes, so that nothing from a run is ever parsed as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (...children) => html("p", { class: "note" }, ...children);

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", headings), rows.map((cells) => row("td", cells)));
}

const sum = (items, amountOf = (item) => item) => items.reduce((total, item) => total + amountOf(item), 0);
const largest = (items, amountOf = (item) => item) =>
  items.reduce((most, item) => Math.max(most, amountOf(item)), -Infinity);
const smallest = (items, amountOf) => -largest(items, (item) => -amountOf(item));
const median = (numbers) => Float64Array.from(numbers).sort()[numbers.length >> 1];

const shorten = (text, longest) => ([...text].length > longest ? [...text].slice(0, longest - 1).join("") + "…" : text);
const formatCount = (count) => count.toLocaleString("en-US");
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatShare = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);

function formatSize(mebibytes) {
  const [amount, unit] =
    mebibytes >= 2 ** 20 ? [mebibytes / 2 ** 20, "T"] : mebibytes >= 1024 ? [mebibytes / 1024, "G"] : [mebibytes, "M"];
  return Number(amount.toFixed(amount < 10 ? 1 : 0)) + unit;
}

function formatDuration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(seconds < 1 ? 2 : 1))}s`;
  const whole = Math.round(seconds);
  const pair = (large, largeUnit, small, smallUnit) => {
    const rest = Math.floor((whole % large) / small);
    return Math.floor(whole / large) + largeUnit + (rest ? String(rest).padStart(2, "0") + smallUnit : "");
  };
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return pair(60, "m", 1, "s");
  return whole < 86400 ? pair(3600, "h", 60, "m") : pair(86400, "d", 3600, "h");
}

const STATES = ["done", "running", "queued", "failed", "cancelled", "waiting", "skipped"];
const describeCounts = (counts) =>
  STATES.filter((state) => counts[state] > 0).map((state) => `${formatCount(counts[state])}\u00a0${state}`).join(", ");
