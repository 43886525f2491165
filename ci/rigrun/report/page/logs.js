// Jobs' logs. A server hands out a file without an extension as a download, so the page fetches it and shows it itself.

const LOG_REACH = 200_000; // characters that are shown on each side of the deciding line
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

// [{title, path, hints}], the deciding log first. Hints are the texts to open it at, the best first.
function logsOf(job, hints = []) {
  if (!job?.log) return [];
  hints = [...hints, ...job.lines.toReversed()].map((hint) => hint.trim()).filter((hint) => hint.length > 5);
  const [, folder] = /^(.*jobs\/[^/]+\/[^/]+)\/\d+\//.exec(job.log) ?? [];
  const attempts = Array.from({ length: folder ? job.attempts : 0 }, (_, i) => ({ title: `attempt ${i + 1}`, path: `${folder}/${i + 1}/log` }));
  return [{ title: "log", path: job.log }, ...attempts.filter(({ path }) => path !== job.log)].map((log) => ({ ...log, hints }));
}

function logLinks(job, hints) {
  const hung = job?.log && job.lines.some((line) => line.startsWith("Where it hung"));
  return [logsOf(job, hints).map(logLink), hung && fileLink(job.log.replace(/log$/, "hang.txt"), "hang.txt")];
}

// A page from the disk may fetch nothing, but there the browser itself shows the file as text.
function logLink({ title, path, hints }) {
  const line = hints[0]?.slice(0, 200).replace(/(?<=.{100})\s\S*$/, "").toWellFormed() ?? "";
  const href = location.protocol === "file:"
    ? fileAddress(path) + (line && `#:~:text=${encodeURIComponent(line).replaceAll("-", "%2D")}`)
    : addressOf({ ...readAddress(), log: path, line });
  return el("a", { href }, title);
}

async function showLog(jobs, path, line) {
  const dialog = document.querySelector("dialog");
  const job = path && jobs.find((each) => logsOf(each).some((log) => log.path === path));
  if (!job) return dialog.close();
  const logs = logsOf(job, [`${line} _`, line]); // pytest heads a test's failure with "___ name ___"
  const body = el("pre", { tabindex: 0 }, "Loading…");
  dialog.replaceChildren(el("div", { class: "row" },
    el("h2", {}, job.name), logs.map((log) => (log.path === path ? el("b", {}, log.title) : logLink(log))), fileLink(path, "download"),
    el("button", { class: "boxed", click: () => go({}) }, "Close")), body);
  dialog.showModal();
  body.focus();
  const text = await fetch(fileAddress(path), { cache: "no-cache" }).then((answer) => answer.ok && answer.text()).catch(() => false);
  if (text === false) return body.replaceChildren(`${path} cannot be loaded. It was not copied here with the report, or is too large.`);
  body.replaceChildren(...aroundLine(text.replace(TERMINAL_CODES, ""), logs[0].hints));
  body.scrollTop = body.scrollHeight;
  body.querySelector("mark")?.scrollIntoView({ block: "center" });
}

// The text around the last line that holds a hint, or else its end.
function aroundLine(text, hints) {
  const hint = hints.find((each) => text.includes(each));
  const at = hint ? text.lastIndexOf(hint) : text.length;
  const [start, end] = hint ? [Math.max(text.lastIndexOf("\n", at) + 1, at - 1000), at + /.{0,1000}/.exec(text.slice(at))[0].length] : [at, at];
  const [from, to] = [Math.max(0, start - LOG_REACH), Math.min(text.length, end + LOG_REACH)];
  const leftOut = (size) => size > 0 && faint(`\n[${plural(size, "character")} more in the download]\n`);
  return [leftOut(from), text.slice(from, start), hint && el("mark", {}, text.slice(start, end)), text.slice(end, to), leftOut(text.length - to)].filter(Boolean);
}
