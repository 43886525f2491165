// Bad hardware, and what jobs did with their devices.

// The columns of a sample, after its time. Without a `top`, the largest value of all jobs sets the scale.
// Samples are thinned out, so a `peak` that was kept beside them is preferred.
const GAUGES = [
  { title: "Utilisation", unit: "%", top: 100 },
  { title: "Memory", unit: " GiB", peak: "peak_mem_gib" },
  { title: "Power", unit: " W" },
  { title: "Temperature", unit: " °C", top: 100, peak: "peak_celsius", showsHeat: true },
];

const disturbance = (job) => job.disturbed && el("div", { class: "disturbed flaky" }, `Disturbed: ${job.disturbed}`);

function badHardware({ report }) {
  return report.bad_hardware.length > 0 && el("div", { class: "stack" }, excludes.map(([cluster, advice, line]) =>
    el("div", { class: "card bad errored" },
      el("ul", {}, report.bad_hardware.filter((bad) => bad.cluster === cluster).map((bad) => el("li", {}, el("b", {}, nameHardware(bad)), `: ${bad.why}`))),
      faint(advice), copyable(line))));
}

function deviceUse({ report, jobs }) {
  const sampled = (job) => job.sampled_seconds > 0;
  const idle = (job) => (sampled(job) ? job.sampled_seconds - job.used_seconds : null);
  const used = (job) => (sampled(job) ? job.used_seconds / job.sampled_seconds : null);
  const rows = jobs.filter((job) => sampled(job) || job.usage?.samples.length).sort((a, b) => idle(b) - idle(a));
  if (!rows.length) return;
  const name = jobNamer(rows);
  const figure = (title, key, format) => ({ title, class: "number narrow", key, cell: (job) => (key(job) === null ? faint("unknown") : format(key(job))) });
  const charts = GAUGES.map((gauge, at) => {
    const points = (job) => (job.usage?.samples ?? []).map((sample) => [sample[0], sample[at + 1]]);
    const peak = (job) => job.usage?.[gauge.peak] ?? (job.usage?.samples ?? []).reduce((most, { [at + 1]: v }) => (v === null ? most : Math.max(most ?? v, v)), null);
    const top = report.jobs.reduce((most, job) => Math.max(most, peak(job) ?? 0), gauge.top ?? 0);
    function cell(job) {
      const throttled = gauge.showsHeat && job.usage?.throttled;
      return el("div", { class: `gauge${throttled ? " failed" : ""}`, style: throttled ? {} : { "--colour": `var(--series-${[0, 4, 2, 1][at]})` } },
        peak(job) === null ? faint("unknown") : [sparkline(`${gauge.title} of ${name(job)}`, points(job), top), faint(`peak ${number(+peak(job).toFixed(1))}${gauge.unit}`)],
        throttled && el("span", { class: "badge failed" }, "throttled"));
    }
    return { title: gauge.title, key: peak, cell };
  });
  return [
    el("p", { class: "faint" }, deviceHours, " The jobs that waste most come first. Charts span a job's last attempt."),
    table([
      { title: "Job", key: name, cell: (job) => [el("code", {}, name(job)), disturbance(job)] },
      figure("Held", (job) => job.device_seconds, duration),
      figure("Used", used, (share) => `${Math.round(share * 100)}%`),
      figure("Idle", idle, duration),
      ...charts,
    ], rows, 10)];
}
