// Building blocks. Text only ever enters the page as a text node, so nothing in a name or a log can be markup.

const STATUSES = ["passed", "failed", "errored", "skipped", "flaky"];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.entries(value).forEach(([key, setting]) => node.style.setProperty(key, setting));
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const NUMBER = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const count = (n) => n.toLocaleString("en");
const number = (n) => (Math.abs(n) >= 1e4 ? count(Math.round(n)) : NUMBER.format(n));
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (rate) => (rate === null ? "n/a" : rate === 1 ? "100%" : `${Math.min(rate * 100, 99.99).toFixed(2)}%`);
const moment = (epoch) => `${new Date(epoch * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const distinct = (values) => [...new Set(values)];
const entry = (map, key, initial) => map.get(key) ?? map.set(key, initial).get(key);
const extent = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${+seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const [large, small, units] = whole < 3600 ? [whole / 60, whole % 60, ["min", "s"]] : [whole / 3600, (whole % 3600) / 60, ["h", "min"]];
  return `${Math.floor(large)} ${units[0]}` + (small >= 1 ? ` ${Math.floor(small)} ${units[1]}` : "");
}

const badge = (status) => el("span", { class: `badge ${status}` }, status);
const faint = (...text) => el("span", { class: "faint" }, text);
const logLines = (lines) => lines.length > 0 && el("pre", {}, lines.join("\n"));
const fileLink = (path, text) => el("a", { href: "./" + path.split("/").map(encodeURIComponent).join("/") }, text);

function statusBar(totals) {
  const parts = STATUSES.filter((status) => status !== "flaky" && totals[status]);
  return el("div", { class: "bar" }, parts.map((status) =>
    el("span", { class: status, style: { "flex-grow": totals[status] }, title: `${count(totals[status])} ${status}` })));
}

// Draws the first page of items into `holder`, and returns the button that draws more.
function pager(holder, items, draw, size) {
  let shown = 0;
  const button = el("button", { class: "more", click: () => show(Math.max(size, 100)) });
  function show(more) {
    fill(holder, {}, items.slice(shown, (shown += more)).map(draw));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${count(items.length - shown)} left)`;
  }
  show(size);
  return button;
}

// A column is {title, cell(row), key(row) to sort by, class}. A click on its title sorts.
function table(columns, rows, size = 25) {
  const holder = el("div");
  function draw(sortedBy, descending) {
    const body = el("tbody");
    const sorted = !sortedBy ? rows : [...rows].sort((a, b) => {
      const [x, y] = [a, b].map((row) => sortedBy.key(row) ?? -Infinity);
      return (x < y ? -1 : x > y ? 1 : 0) * (descending ? -1 : 1);
    });
    const more = pager(body, sorted, (row) => el("tr", {}, columns.map((c) => el("td", { class: c.class }, c.cell(row)))), size);
    const titles = columns.map((c) => el("th",
      { class: c.class, "aria-sort": c === sortedBy && (descending ? "descending" : "ascending") },
      c.key ? el("button", { click: () => draw(c, !(c === sortedBy && descending)) }, c.title) : c.title));
    holder.replaceChildren(el("div", { class: "card scroll" }, el("table", {}, el("thead", {}, el("tr", {}, titles)), body)), more);
  }
  draw();
  return holder;
}
