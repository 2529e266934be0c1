// What each step asked for, against what it used.

const MEMORY = { used: "peak", requested: "mem", format: formatSize, weightOf: (attempt) => attempt.wall || 0.01 };
const TIME = { used: "wall", requested: "timeLimit", format: formatDuration, weightOf: () => 1 };
const CPUS = { used: "busyCpus", requested: "cpus", format: (count) => `${Number(count.toFixed(1))}`, weightOf: MEMORY.weightOf };
const GPU_MEMORY = { ...MEMORY, used: "gpuPeak", requested: "gpuMem" };
const MOST_COLUMNS = 75;

const measuredIn = (attempts, resource) =>
  attempts.filter((attempt) => attempt.outcome && attempt.hasStarted && attempt[resource.used] !== null);

// Null if nothing was requested. Memory counts for as long as it was held.
function shareUsed(steps, resource) {
  const { used, requested, weightOf } = resource;
  const total = (amountOf) =>
    sum(steps, (step) => step.stride * sum(measuredIn(step.attempts, resource), (each) => amountOf(each) * weightOf(each)));
  const asked = total((attempt) => attempt[requested] ?? 0);
  return asked > 0 ? total((attempt) => (attempt[requested] === null ? 0 : attempt[used])) / asked : null;
}

// Attempts that share a column are shown by their largest.
function drawUsageChart(attempts, { used, requested }) {
  const sorted = [...attempts].sort((a, b) => a[used] - b[used]);
  const count = Math.min(sorted.length, MOST_COLUMNS);
  const edge = (column) => Math.floor((column * sorted.length) / count);
  const columns = Array.from({ length: count }, (_, column) => sorted.slice(edge(column), edge(column + 1)));
  const top = largest(sorted, (attempt) => Math.max(attempt[used], attempt[requested])) || 1;
  const width = count <= 25 && count > 1 ? 0.9 : 1;
  const bars = (field) => columns.map((column, i) => {
    const amount = largest(column, (attempt) => attempt[field] ?? -1);
    return amount < 0 ? "" : `M${i},1v${-Math.max(amount / top, 0.025)}h${width}V1z`;
  }).join("");
  return svg("svg", { viewBox: `0 0 ${count} 1`, preserveAspectRatio: "none" },
    svg("path", { class: "requested", d: bars(requested) }),
    svg("path", { class: "running", d: bars(used) }));
}

function formatRange(attempts, field, format) {
  const [low, high] = [smallest, largest].map((pick) => format(pick(attempts, (attempt) => attempt[field])));
  return low === high ? low : `${low}–${high}`;
}

function drawUsageCell(step, resource) {
  const { used, requested, format } = resource;
  const attempts = measuredIn(step.attempts, resource);
  if (attempts.length === 0) return note("not measured");
  const asking = attempts.filter((attempt) => attempt[requested] !== null);
  const share = shareUsed([step], resource);
  return html("div", { class: "usage" },
    drawUsageChart(attempts, resource),
    html("div", {},
      formatRange(attempts, used, format),
      note(share === null ? "no request" : `${formatShare(share)} of ${formatRange(asking, requested, format)}`)));
}

function medianWait(attempts) {
  const waits = attempts.filter((attempt) => attempt.hasStarted).map((attempt) => attempt.wait);
  return waits.length > 0 ? formatDuration(median(waits)) : "–";
}

function drawGpus(step) {
  const attempts = step.attempts.filter((attempt) => attempt.gpus > 0);
  if (attempts.length === 0) return "–";
  const held = step.stride * sum(attempts, (attempt) => attempt.gpus * (attempt.end - attempt.start));
  const timed = attempts.filter((attempt) => attempt.gpuBusy !== null);
  const busy = sum(timed, (attempt) => attempt.gpuBusy * attempt.wall) / sum(timed, (attempt) => attempt.wall);
  const idle = attempts.filter((attempt) => attempt.gpuPeak === 0).length;
  return html("div", {},
    formatRange(attempts, "gpus", formatCount),
    note(`${formatDuration(held)} in all${timed.length > 0 ? `, ${formatShare(busy)} busy` : ""}`),
    idle > 0 && note(`${countOf(idle, "attempt")} never used it`));
}

function drawUsage(steps) {
  const hasGpus = steps.some((step) => step.attempts.some((attempt) => attempt.gpus > 0));
  return table(["Step", "Attempts", "Median wait", "Memory", "Time", "CPUs", ...(hasGpus ? ["GPUs", "GPU memory"] : [])], steps.map((step) => [
    html("code", { title: step.name }, shorten(step.name, 28)),
    formatCount(step.attempts.length) + (step.stride > 1 ? `, a sample of 1 in ${step.stride}` : ""),
    medianWait(step.attempts),
    drawUsageCell(step, MEMORY),
    drawUsageCell(step, TIME),
    drawUsageCell(step, CPUS),
    ...(hasGpus ? [drawGpus(step), step.attempts.some((attempt) => attempt.gpus > 0) ? drawUsageCell(step, GPU_MEMORY) : "–"] : []),
  ]));
}
