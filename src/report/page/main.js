// Reads the run, and fills in the page. Times are seconds since the latest run began.

const run = JSON.parse(select("#data").textContent);
const timeline = new Timeline(select("#timeline canvas"));

const PLACES = { slurm: "on Slurm", local: "on the local executor", allocation: "inside an allocation" };

function readAttempt([label, outcome, submitted, started, wall, minutes, peak, mem, job, host, cpus, cpuTime, gpus, ...gpu]) {
  const [gpuPeak = null, gpuMem = null, gpuBusy = null] = gpu;
  const hasStarted = started !== null;
  // Without a controller, nobody knows how long an attempt has gone on.
  const openUntil = outcome === null && run.state === "running" ? run.writtenAfter : -Infinity;
  // A node's clock may be behind the controller's.
  const start = Math.max(submitted, started ?? openUntil);
  return {
    label, outcome, job, host, peak, mem, wall, submitted, start, hasStarted, cpus, gpus, gpuPeak, gpuMem, gpuBusy,
    busyCpus: wall > 0 && (cpuTime > 0 || peak !== null) ? cpuTime / wall : null,
    end: Math.max(start + wall, openUntil),
    wait: start - submitted,
    timeLimit: minutes === null ? null : 60 * minutes,
    hasFailed: outcome !== null && outcome !== "ok",
  };
}

function drawFailure({ task, state, reason, detail, count, others, log, logPath }, index) {
  const names = others.flatMap((name, i) => [i > 0 && ", ", html("code", {}, name)]);
  const unnamed = count - 1 - others.length;
  return html("details", index < 5 ? { class: state, open: "" } : { class: state },
    html("summary", {},
      html("code", {}, task),
      ` ${state === "failed" ? "failed" : "was cancelled"}${reason && ": "}${reason}`,
      count > 1 && html("span", { class: "badge" }, `${formatCount(count)} alike`)),
    detail && html("pre", {}, detail),
    log && html("pre", {}, log),
    logPath && note("Log: ", html("code", {}, logPath)),
    count > 1 && note("Also ", names, unnamed > 0 && ` and ${formatCount(unnamed)} more`));
}

function drawFailures() {
  const left = run.failureKinds - run.failures.length;
  return html("div", {}, run.failures.map(drawFailure),
    left > 0 && note(`${countOf(left, "more kind")} of failure; stint status -v lists every task.`));
}

function drawCalls() {
  if (sum(run.calls, (call) => call.all) === 0) return note("None were made.");
  return table(["Command", "Latest run", "All runs"],
    run.calls.map(({ command, latest, all }) => [html("code", {}, command), formatCount(latest), formatCount(all)]));
}

function drawFigures(steps, includesEarlier) {
  const figure = (name, value, remark) =>
    html("div", {}, html("dt", {}, name), html("dd", { class: "figure" }, value), html("dd", { class: "note" }, remark));
  const counts = Object.fromEntries(STATES.map((state) => [state, sum(run.steps, (step) => step.counts[state])]));
  const attempts = steps.flatMap((step) => step.attempts);
  const span = largest(attempts, (attempt) => attempt.end) - smallest([...attempts, ...run.workers], (each) => each.submitted);
  const busy = sum(steps, (step) => step.stride * sum(step.attempts, (attempt) => attempt.end - attempt.start));
  const memory = shareUsed(steps, MEMORY);
  const calls = sum(run.calls, (call) => (includesEarlier ? call.all : call.latest));
  return [
    figure("Tasks", formatCount(sum(Object.values(counts))), describeCounts(counts)),
    figure("First to last", attempts.length > 0 ? formatDuration(span) : "–", `${formatDuration(busy)} of run time in all`),
    figure("Median wait", medianWait(attempts), "from submission to start"),
    figure("Memory used", memory === null ? "–" : formatShare(memory), "of what was requested"),
    figure("Calls to Slurm", formatCount(calls), includesEarlier ? "in all runs" : "in the latest run"),
  ];
}

const isOfLatestRun = (attempt) => attempt.submitted >= 0;

function showAttempts() {
  const includesEarlier = select("#all-runs").checked;
  const steps = run.steps
    .map((step) => ({ ...step, attempts: includesEarlier ? step.attempts : step.attempts.filter(isOfLatestRun) }))
    .filter((step) => step.attempts.length > 0);
  select("#figures").replaceChildren(...drawFigures(steps, includesEarlier));
  select("#timeline").hidden = select("#usage").hidden = steps.length === 0;
  select("#usage .content").replaceChildren(drawUsage(steps));
  const isByWorker = select("#by-worker").checked;
  select("#step-legend").replaceChildren(...(isByWorker ? drawStepLegend(steps) : [html("span", { class: "running" }, "running")]));
  select("#lines").textContent = isByWorker ? "A line for each CPU of a worker." : "A line for each attempt.";
  timeline.show(isByWorker ? byWorker(run.workers, steps) : steps);
}

function showPage() {
  for (const step of run.steps) step.attempts = step.attempts.map(readAttempt).sort((a, b) => a.start - b.start);
  const when = (seconds) =>
    new Date(1000 * (run.startedAt + seconds)).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  document.title = `${run.title}: stint report`;
  select("#title").textContent = run.title;
  select("#state").textContent = run.state.replace("_", " ");
  select("#state").classList.add(run.state);
  select("#subtitle").textContent =
    `Started ${when(0)} ${PLACES[run.executor] ?? ""} · report of ${when(run.writtenAfter)}`;
  select("#graph .content").append(drawGraph(run.graph, run.steps));
  select("#failures").hidden = run.failures.length === 0;
  select("#failures .content").append(drawFailures());
  select("#parameters").hidden = run.parameters.length === 0;
  select("#parameters .content").append(drawParameters(run.parameters));
  select("#results").hidden = run.results.length === 0;
  select("#results .content").append(...run.results.map(drawResultsOf));
  select("#calls .content").append(drawCalls());
  select("#workers").hidden = select("#bands").hidden = run.workers.length === 0;
  select("#workers .content").append(drawWorkers(run.workers));
  select("#by-worker").onchange = showAttempts;

  const attempts = run.steps.flatMap((step) => step.attempts);
  select("#scope").hidden = attempts.every(isOfLatestRun);
  select("#all-runs").checked = attempts.length > 0 && !attempts.some(isOfLatestRun);
  select("#all-runs").onchange = showAttempts;
  showAttempts();
}

showPage();
