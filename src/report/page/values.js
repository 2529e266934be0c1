// The run's parameters, and its tasks' results.

const drawParameters = (parameters) =>
  table(["Name", "Value"], parameters.map(([name, value]) => [html("code", {}, name), value]));

// Numbers go by their amounts and before any text, and an empty cell goes last.
function compareCells(a, b) {
  const rank = (cell) => (cell === "" ? 2 : Number.isNaN(Number(cell)) ? 1 : 0);
  return rank(a) - rank(b) || (rank(a) === 0 ? a - b : a.localeCompare(b, undefined, { numeric: true }));
}

function drawResultsOf({ name, rows, left }, index) {
  const fields = [...new Set(rows.flatMap(([, pairs]) => pairs.map(([field]) => field)))];
  const cells = rows.map(([task, pairs]) => {
    const values = new Map(pairs);
    return [task, ...fields.map((field) => values.get(field) ?? "")];
  });
  const content = html("div", { class: "scrolls" });
  const show = (column, direction) => {
    if (direction) cells.sort((a, b) => direction * compareCells(a[column], b[column]));
    const headings = ["Task", ...fields].map((field, i) => {
      const button = html("button", {}, field, i === column && (direction > 0 ? " ↑" : " ↓"));
      button.onclick = () => show(i, i === column ? -direction : 1);
      return button;
    });
    content.replaceChildren(table(headings, cells.map(([task, ...values]) => [html("code", {}, task), ...values])));
  };
  show();
  return html("details", index < 5 ? { open: "" } : {},
    html("summary", {}, html("code", {}, name), html("span", { class: "badge" }, countOf(rows.length + left, "task"))),
    content,
    left > 0 && note(`The first ${formatCount(rows.length)} are shown; stint results lists them all.`));
}
