// The view lives in the address, after "#", so that reload, Back and a link that was sent all bring it back.

const NO_FILTER = { text: "", status: "", suite: "", hardware: "", group: "" };
// all: every case is listed. at: an element's id. log and line: the open log's path, and the text that it is open at.
const NO_VIEW = { ...NO_FILTER, all: "", at: "", log: "", line: "" };

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.keys(NO_VIEW).map((name) => [name, given.get(name) ?? ""]));
}

const addressOf = (view) => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

function go(change, { replace = false } = {}) {
  const address = addressOf({ ...readAddress(), at: "", log: "", line: "", ...change });
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  showAddress();
}
