// A band for each step with a line for each attempt, or for each worker with a line for each CPU, under
// a count of the tasks in flight.

const TIMELINE = { names: 132, axis: 24, load: 64, gap: 16, row: 12, band: 132, tallest: 12000 };
const TICKS = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function describeAttempt(step, attempt) {
  const against = (used, requested, format) => format(used) + (requested === null ? "" : ` of ${format(requested)}`);
  return [
    attempt.task ?? step.name + attempt.label,
    (attempt.outcome ?? "in flight").replaceAll("_", " ") + (attempt.job && `, job ${attempt.job}`),
    attempt.hasStarted && `waited ${formatDuration(attempt.wait)}`,
    attempt.hasStarted && `ran ${against(attempt.end - attempt.start, attempt.timeLimit, formatDuration)}`,
    attempt.peak !== null && `used ${against(attempt.peak, attempt.mem, formatSize)}`,
    attempt.gpuPeak !== null && `used ${against(attempt.gpuPeak, attempt.gpuMem, formatSize)} on a GPU`,
  ].filter(Boolean).join("\n");
}

class Timeline {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.bands = [];
    canvas.onpointerdown = (event) => {
      this.anchor = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => (this.anchor === undefined ? this.point(event) : this.drag(event));
    canvas.onpointerup = (event) => this.zoom(event);
    canvas.onpointerleave = canvas.onpointercancel = () => this.rest();
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  show(steps) {
    // Browsers refuse a canvas that is too tall, so many steps share the height.
    const room = TIMELINE.tallest / steps.length;
    const gap = Math.min(TIMELINE.gap, room / 3);
    this.height = TIMELINE.axis + TIMELINE.load + TIMELINE.gap;
    this.bands = steps.map((step) => {
      const height = Math.min(Math.max(1, step.worker?.cpus ?? step.attempts.length) * TIMELINE.row, TIMELINE.band, room - gap);
      const band = { step, top: this.height, height, gap };
      this.height += height + gap;
      return band;
    });
    const attempts = steps.flatMap((step) => step.attempts.concat(step.worker ?? []));
    const first = smallest(attempts, (attempt) => attempt.submitted);
    this.view = this.whole = [first, Math.max(first + 0.1, largest(attempts, (attempt) => attempt.end))];
    this.draw();
  }

  xOf(time) {
    const [from, to] = this.view;
    return TIMELINE.names + Math.min(1, Math.max(0, (time - from) / (to - from))) * this.width;
  }

  timeAt(x) {
    const [from, to] = this.view;
    return from + Math.min(1, Math.max(0, (x - TIMELINE.names) / this.width)) * (to - from);
  }

  use(colour) {
    this.pen.fillStyle = getComputedStyle(this.canvas).getPropertyValue(`--${colour}`);
  }

  draw() {
    const { canvas, pen } = this;
    if (this.bands.length === 0) return;
    const scale = Math.min(devicePixelRatio, 2);
    canvas.style.height = `${this.height}px`;
    canvas.width = canvas.clientWidth * scale;
    canvas.height = this.height * scale;
    this.width = Math.max(1, canvas.clientWidth - TIMELINE.names);
    pen.scale(scale, scale);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "top";
    this.drawAxis();
    this.drawLoad();
    for (const band of this.bands) this.drawBand(band);
  }

  drawAxis() {
    const [from, to] = this.view.map((time) => time - this.whole[0]);
    const closest = ((to - from) * 90) / this.width;
    const tick = TICKS.find((seconds) => seconds >= closest) ?? Math.ceil(closest / 86400) * 86400;
    for (let i = Math.ceil(from / tick); i * tick <= to; ++i) {
      const x = Math.round(this.xOf(this.whole[0] + i * tick));
      this.use("line");
      this.pen.fillRect(x, 0, 1, this.height);
      this.use("faint");
      if (x + 45 < TIMELINE.names + this.width) this.pen.fillText(formatDuration(i * tick), x + 5, 2);
    }
  }

  // How many attempts are between their `begin` and their `end`, at each column of pixels.
  countAcross(begin, end) {
    const counts = new Float64Array(this.width + 1);
    const columnOf = (time) => Math.round(this.xOf(time)) - TIMELINE.names;
    for (const { step } of this.bands) {
      for (const attempt of step.attempts) {
        counts[columnOf(attempt[begin])] += step.stride;
        counts[columnOf(attempt[end])] -= step.stride;
      }
    }
    for (let column = 1; column < counts.length; ++column) counts[column] += counts[column - 1];
    return counts;
  }

  drawLoad() {
    const inFlight = this.countAcross("submitted", "end");
    const running = this.countAcross("start", "end");
    const scale = TIMELINE.load / Math.max(1, largest(inFlight));
    for (const [colour, counts] of [["queued", inFlight], ["running", running]]) {
      this.use(colour);
      counts.forEach((count, column) =>
        this.pen.fillRect(TIMELINE.names + column, TIMELINE.axis + TIMELINE.load, 1, -count * scale));
    }
    this.use("faint");
    ["At once, at most", `${formatCount(largest(inFlight))} in flight`, `${formatCount(largest(running))} running`]
      .forEach((line, i) => this.pen.fillText(line, 0, TIMELINE.axis + 4 + 17 * i, TIMELINE.names - 8));
  }

  drawBand({ step, top, height, gap }) {
    const { pen } = this;
    this.use("line");
    pen.fillRect(0, Math.round(top - gap / 2), TIMELINE.names + this.width, 1);
    this.use("text");
    if (height + gap >= 12) pen.fillText(shorten(step.name, 18), 0, top, TIMELINE.names - 8);
    step.worker ? this.drawLanes(step, top, height) : this.drawLines(step, top, height);
  }

  drawLanes({ worker, attempts }, top, height) {
    const pitch = height / Math.max(1, worker.cpus);
    const span = (begin, end, y, thickness) => {
      if (end < this.view[0] || begin > this.view[1]) return;
      const width = this.xOf(end) - this.xOf(begin);
      // A gap tells a task from the next.
      this.pen.fillRect(this.xOf(begin), y, Math.max(1, width > 4 ? width - 1 : width), thickness);
    };
    this.use("queued");
    span(worker.submitted, worker.started ?? worker.end, top, height - 1);
    this.use("waiting");
    if (worker.started !== null) span(worker.started, worker.end, top, height - 1);
    const colourOf = (attempt) => (attempt.hasFailed ? "failed" : attempt.colour);
    for (const colour of new Set([...attempts.map((attempt) => attempt.colour), "failed"])) {
      this.use(colour);
      for (const attempt of attempts) {
        if (colourOf(attempt) !== colour) continue;
        for (const lane of attempt.lanes) span(attempt.start, attempt.end, top + lane * pitch, pitch - (pitch >= 4 ? 1 : 0));
      }
    }
  }

  drawLines(step, top, height) {
    const { pen } = this;
    const pitch = height / step.attempts.length;
    const thickness = Math.max(1, Math.floor(pitch) - (pitch >= 4 ? 1 : 0));
    const drawLines = (colour, begin, end, isWanted) => {
      // Lines that overlap on one row of pixels are joined, so that a step of any size takes few strokes.
      const lines = [];
      step.attempts.forEach((attempt, row) => {
        if (!isWanted(attempt) || attempt[end] < this.view[0] || attempt[begin] > this.view[1]) return;
        const y = Math.floor(top + row * pitch);
        const left = Math.min(this.xOf(attempt[begin]), TIMELINE.names + this.width - 2);
        const right = Math.max(this.xOf(attempt[end]), left + 2);
        const last = lines.at(-1);
        if (last?.y === y && left <= last.right && right >= last.left) {
          last.left = Math.min(last.left, left);
          last.right = Math.max(last.right, right);
        } else {
          lines.push({ y, left, right });
        }
      });
      this.use(colour);
      for (const { y, left, right } of lines) pen.fillRect(left, y, right - left, thickness);
    };
    // Where lines share pixels, what matters most is drawn last.
    drawLines("queued", "submitted", "start", () => true);
    const colourOf = (attempt) => attempt.colour ?? "running";
    for (const colour of new Set(step.attempts.map(colourOf)))
      drawLines(colour, "start", "end", (attempt) => attempt.hasStarted && !attempt.hasFailed && colourOf(attempt) === colour);
    drawLines("failed", "start", "end", (attempt) => attempt.hasFailed);
  }

  attemptAt({ step, top, height }, x, y) {
    const row = Math.floor(((y - top) / height) * (step.worker?.cpus ?? step.attempts.length));
    if (!step.worker) return step.attempts[row];
    const [from, to] = [this.timeAt(x - 1), this.timeAt(x + 1)];
    return step.attempts.findLast((attempt) => attempt.start <= to && attempt.end >= from && attempt.lanes.includes(row));
  }

  point({ offsetX, offsetY, clientX, clientY }) {
    const band = this.bands.find(({ top, height }) => offsetY >= top && offsetY < top + height);
    const tooltip = select("#tooltip");
    const attempt = band && offsetX >= TIMELINE.names && this.attemptAt(band, offsetX, offsetY);
    tooltip.hidden = !attempt;
    if (tooltip.hidden) return;
    tooltip.textContent = describeAttempt(band.step, attempt);
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 24))}px`;
    tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
  }

  drag({ offsetX }) {
    const selection = select("#selection");
    selection.hidden = false;
    selection.style.left = `${Math.min(this.anchor, offsetX)}px`;
    selection.style.width = `${Math.abs(this.anchor - offsetX)}px`;
  }

  zoom({ offsetX }) {
    if (this.anchor === undefined) return;
    const [from, to] = [this.anchor, offsetX].map((x) => this.timeAt(x)).sort((a, b) => a - b);
    this.view = Math.abs(this.anchor - offsetX) < 5 ? this.whole : [from, Math.max(to, from + 0.05)];
    this.rest();
    this.draw();
  }

  rest() {
    this.anchor = undefined;
    select("#selection").hidden = select("#tooltip").hidden = true;
  }
}
