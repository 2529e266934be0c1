// The steps in columns, each to the right of those that it needs.

const BOX = { width: 184, height: 70, across: 44, down: 18, lane: 4 };

// An edge that skips columns gets a lane in each, so that it never runs behind a box.
function arrangeInColumns(graph) {
  const columns = [];
  const place = (item) => ((columns[item.column] ??= []).push(item), item);
  const boxes = [];
  const lanes = new Map();
  const reach = (index, column) => {
    if (boxOf(index).column === column) return boxes[index];
    const key = `${index} ${column}`;
    if (!lanes.has(key)) lanes.set(key, place({ column, height: BOX.lane, from: [reach(index, column - 1)] }));
    return lanes.get(key);
  };
  const boxOf = (index) => {
    if (boxes[index]) return boxes[index];
    const node = graph[index];
    const needs = node.needs.filter((need) => need !== index);
    const column = Math.max(0, largest(needs, (need) => boxOf(need).column + 1));
    return (boxes[index] = place({ node, column, height: BOX.height, from: needs.map((need) => reach(need, column - 1)) }));
  };
  graph.forEach((_, index) => boxOf(index));
  return columns;
}

// Gives each item its `x` and its middle `y`, near those that lead to it. Returns the size of the whole.
function position(columns) {
  const heightOf = (column) => sum(column, (item) => item.height + BOX.down);
  const height = largest(columns, heightOf);
  const pull = (item) => sum(item.from, (source) => source.y) / (item.from.length || 1);
  columns.forEach((column, index) => {
    column.sort((a, b) => pull(a) - pull(b));
    let top = (height - heightOf(column)) / 2;
    for (const item of column) {
      item.x = 1 + index * (BOX.width + BOX.across);
      item.y = top + (item.height + BOX.down) / 2;
      top += item.height + BOX.down;
    }
  });
  return { width: columns.length * (BOX.width + BOX.across) - BOX.across + 8, height };
}

function drawEdges(item) {
  return item.from.map((source) => {
    const start = source.x + BOX.width;
    const middle = start + BOX.across / 2 - 3;
    const end = item.node ? item.x : item.x + BOX.width;
    return svg("path", { d: `M${start},${source.y}C${middle},${source.y} ${middle},${item.y} ${item.x - 7},${item.y}H${end}` });
  });
}

function drawBox({ node, x, y, from }, counts) {
  const inner = BOX.width - 24;
  const total = sum(Object.values(counts));
  const states = STATES.filter((state) => counts[state] > 0);
  // A lone failure among thousands must still show.
  const widthOf = (state) => 3 + ((inner - 3 * states.length) * counts[state]) / total;
  const bar = states.map((state, i) =>
    svg("rect", { class: state, x: 12 + sum(states.slice(0, i), widthOf), y: 53, width: widthOf(state), height: 6 }));
  const box = (offset) =>
    svg("rect", { class: counts.failed ? "box failed" : "box", x: offset, y: offset, width: BOX.width, height: BOX.height, rx: 8 });
  const middle = BOX.height / 2;
  return svg("g", { transform: `translate(${x},${y - middle})` },
    svg("title", {}, [node.name, ...node.loops, describeCounts(counts)].join("\n")),
    node.loops.length > 0 && box(4),
    box(0),
    from.length > 0 && svg("polygon", { points: `0,${middle} -8,${middle - 4} -8,${middle + 4}` }),
    svg("text", { class: "name", x: 12, y: 23 }, shorten(node.name, 20)),
    svg("text", { x: 12, y: 42 }, shorten(describeCounts(counts) || "no tasks so far", 27)),
    bar);
}

function drawGraph(graph, steps) {
  const named = new Set(graph.map((node) => node.name));
  const others = steps.filter((step) => !named.has(step.name)).map(({ name }) => ({ name, loops: [], needs: [] }));
  const columns = arrangeInColumns([...graph, ...others]);
  if (columns.length === 0) return note("There are no steps.");
  const { width, height } = position(columns);
  const counts = new Map(steps.map((step) => [step.name, step.counts]));
  const items = columns.flat();
  // A wide graph shrinks a little to fit, and then scrolls.
  const style = `width: clamp(${0.7 * width}px, 100%, ${width}px)`;
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, style },
    items.flatMap(drawEdges),
    items.filter((item) => item.node).map((item) => drawBox(item, counts.get(item.node.name) ?? {})));
}
