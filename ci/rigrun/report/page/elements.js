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
const signed = (fraction) => `${fraction < 0 ? "" : "+"}${(fraction * 100).toFixed(1)}%`;
const nameHardware = ({ host, device }) => (device === null ? `node ${host}` : `device ${device} of ${host}`);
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
const logLines = (lines) => lines.length > 0 && el("pre", { class: "excerpt", tabindex: 0 }, lines.join("\n"));
const fileAddress = (path) => "./" + path.split("/").map(encodeURIComponent).join("/");
const fileLink = (path, text) => el("a", { href: fileAddress(path) }, text);
const idOf = (title) => title.toLowerCase().replaceAll(" ", "-");
const section = (title, content) => (content ? [el("section", { id: idOf(title) }, el("h2", {}, title), content)] : []);
const sectionLinks = (address) => [...document.querySelectorAll("section")].map((it) => el("a", { href: address(it.id) }, it.firstChild.textContent));

// The keyboard goes on from there.
function focusOn(node) {
  node.tabIndex = -1;
  node.scrollIntoView();
  node.focus({ preventScroll: true });
}

// Not navigator.clipboard, which a page served over plain HTTP does not have.
function copyable(command) {
  const code = el("code", { class: "rerun" }, command);
  return el("div", { class: "command" }, code, el("button", { class: "boxed", "aria-live": "polite", click({ target }) {
    getSelection().selectAllChildren(code);
    if (document.execCommand("copy")) target.textContent = "Copied";
  }, blur: ({ target }) => (target.textContent = "Copy") }, "Copy"));
}

function themeButton() {
  return el("button", { title: "Light or dark", "aria-label": "Light or dark", click() {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  } }, "◐");
}

function statusBar(totals) {
  const parts = STATUSES.filter((status) => status !== "flaky" && totals[status]);
  return el("div", { class: "bar" }, parts.map((status) =>
    el("span", { class: status, style: { "flex-grow": totals[status] }, title: `${count(totals[status])} ${status}` })));
}

// Draws the first page of items into `holder`, and returns the button that draws more.
function pager(holder, items, draw, size) {
  let shown = 0;
  const button = el("button", { class: "more", click() {
    const before = holder.children.length;
    show(Math.max(size, 100));
    focusOn(holder.children[before]);
  } });
  function show(more) {
    fill(holder, {}, items.slice(shown, (shown += more)).map(draw));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${count(items.length - shown)} left)`;
  }
  show(size);
  return button;
}

// A column is {title, cell(row), key(row) to sort by, class}. A click on its title sorts. `last` is a row that stays below.
function table(columns, rows, size = 25, last = null) {
  const [body, below] = [el("tbody"), el("div")];
  const drawRow = (row) => el("tr", {}, columns.map((c) => el("td", { class: c.class, "data-title": c.title }, el("div", {}, c.cell(row)))));
  const draw = (sorted) => { body.replaceChildren(); below.replaceChildren(pager(body, sorted, drawRow, size)); };
  function sort({ key }, title) {
    const sign = title.ariaSort === "descending" ? 1 : -1;
    titles.forEach((other) => (other.ariaSort = other !== title ? null : sign < 0 ? "descending" : "ascending"));
    draw(rows.toSorted((a, b) => {
      const [x, y] = [a, b].map((row) => key(row) ?? -Infinity);
      return (x < y ? -1 : x > y ? 1 : 0) * sign;
    }));
  }
  const titles = columns.map((c, i) => el("th", { class: c.class }, c.key ? el("button", { click: () => sort(c, titles[i]) }, c.title) : c.title));
  draw(rows);
  return el("div", {}, el("div", { class: "card scroll" },
    el("table", {}, el("thead", {}, el("tr", {}, titles)), body, last && el("tfoot", {}, drawRow(last)))), below);
}
