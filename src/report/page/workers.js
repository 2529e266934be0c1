// The workers, as a table and as bands for the timeline.

const STEP_COLOURS = 6;
// Times are rounded, so a task may seem to start just before the one that it follows has ended.
const OVERLAP = 0.03;

const drawWorkers = (workers) =>
  table(["Workers", "Job", "Node", "CPUs", "GPUs", "Queued for", "Held for", "Used"],
    workers.map(({ name, job, host, cpus, gpus, submitted, started, end, held, used }) => [
      html("code", {}, name), job, host || "–", formatCount(cpus), formatCount(gpus),
      formatDuration(Math.max(0, (started ?? end) - submitted)),
      held > 0 ? formatDuration(held / cpus) : "–",
      held > 0 ? formatShare(Math.min(1, used / held)) : "–",
    ]));

// Gives each attempt a lane for each of its CPUs. They are sorted by their starts.
function assignLanes(attempts, count) {
  const freeAt = new Float64Array(count).fill(-Infinity);
  for (const attempt of attempts) {
    attempt.lanes = [];
    while (attempt.lanes.length < Math.min(attempt.cpus, count)) {
      let lane = freeAt.findIndex((time) => time <= attempt.start + OVERLAP);
      if (lane < 0) lane = freeAt.indexOf(smallest(freeAt, (time) => time));
      attempt.lanes.push(lane);
      freeAt[lane] = Infinity;
    }
    for (const lane of attempt.lanes) freeAt[lane] = attempt.end;
  }
}

// The same attempts, with a band for each worker and one for those that had jobs of their own.
function byWorker(workers, steps) {
  const nameOf = ({ job, host }) => (host ? `${job} on ${host}` : job);
  const bands = new Map(workers.map((worker) => [nameOf(worker), { name: nameOf(worker), stride: 1, attempts: [], worker }]));
  const others = { name: "other jobs", stride: 1, attempts: [] };
  steps.forEach((step, index) => {
    for (const attempt of step.attempts) {
      const band = (attempt.hasStarted && bands.get(nameOf(attempt))) || others;
      band.stride = Math.max(band.stride, step.stride);
      band.attempts.push({ ...attempt, task: step.name + attempt.label, colour: `step${index % STEP_COLOURS}` });
    }
  });
  const shown = [...bands.values(), ...(others.attempts.length > 0 ? [others] : [])];
  for (const { attempts, worker } of shown) {
    attempts.sort((a, b) => a.start - b.start);
    if (worker) assignLanes(attempts, Math.max(1, worker.cpus));
  }
  return shown;
}

const drawStepLegend = (steps) => [
  ...steps.slice(0, 2 * STEP_COLOURS).map((step, index) =>
    html("span", { style: `--tone: var(--step${index % STEP_COLOURS})` }, shorten(step.name, 20))),
  html("span", { class: "waiting" }, "idle"),
];
