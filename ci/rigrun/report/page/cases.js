// Every case, for search. The index is lines of compressed blocks, unpacked only when first needed.

let unpacked;

function allSuites() {
  return (unpacked ??= (async () => {
    if (document.readyState === "loading") await new Promise((done) => addEventListener("DOMContentLoaded", done));
    const suites = [];
    for (const block of document.getElementById("index").textContent.split("\n").filter(Boolean)) {
      const text = atob(block);
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      const rows = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
      for (const row of rows.split("\n").filter(Boolean)) {
        const [place, classnames, names, seconds, noted] = JSON.parse(row);
        suites.push({ place, classnames, names, seconds, noted: new Map(noted.map(([index, ...rest]) => [index, rest])) });
      }
    }
    return suites;
  })());
}

// The cases that pass the filter, those that went wrong first.
async function findCases(filter) {
  const [wrong, others] = [[], []];
  for (const { place, classnames, names, seconds, noted } of await allSuites()) {
    if (!filter.admitsPlace(place)) continue;
    names.forEach((bare, i) => {
      const [status, message, group, lines] = noted.get(i) ?? ["passed", "", "", []];
      if (!filter.admitsStatus(status) || !filter.admitsGroup(group)) return;
      const name = !classnames[i] || classnames[i] === place.suite || bare.startsWith(classnames[i]) ? bare : `${classnames[i]}.${bare}`;
      if (filter.admitsText(name, classnames[i], message, place.suite, place.job, place.hardware, kinds.get(group), ...lines)) {
        (group ? wrong : others).push({ name, place, status, message, group, lines, seconds: seconds[i] });
      }
    });
  }
  return wrong.concat(others);
}
