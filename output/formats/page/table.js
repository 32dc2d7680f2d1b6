// Draws a table that the reader can sort. Its rows get their elements as they are scrolled to.
//
// A table has `rows`, `columns`, the id of the column that it is `sortedBy` at first, and functions
// of a row: `keyOf`, `isChosen` and `choose`. A column has a `kind`, which is its CSS class, and a
// function to `fill` a cell. With a `title` it also has an `id`, and a `sortKey` for each row.

const FIRST_ROWS = 20;
const FARTHEST_REVEALED = 500;

/** What is in the table, so that a redraw of the same keeps its length and position. */
const drawnTable = {
  subject: "",
  count: 0,
  chosen: "",
  scrollTop: 0,
  observer: null
};

/** The first `count` of the numbers below `end`, in order. To sort them all would delay a zoom. */
function leastOf(end, count, compare) {
  let least = [], limit = -1;
  for (let number = 0; number < end; number++) {
    if (limit >= 0 && compare(number, limit) > 0) continue;
    if (least.push(number) < 2 * count) continue;
    least = least.sort(compare).slice(0, count);
    limit = least.at(-1);
  }
  return least.sort(compare).slice(0, count);
}

/** `view.sort` is a column's id, after a "-" for the reverse of its usual order. */
function sortTable(table) {
  const find = (id) => table.columns.find((column) => column.id === id);
  const chosen = find(view.sort.replace(/^-/, "")), column = chosen ?? find(table.sortedBy);
  const isReversed = Boolean(chosen) && view.sort.startsWith("-");
  const keys = table.rows.map(column.sortKey);
  const sign = (typeof keys[0] === "string") === isReversed ? -1 : 1;
  const compare = (a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : a - b);
  const first = (count) => leastOf(keys.length, count, compare).map((at) => table.rows[at]);
  const rankOf = (at) => keys.reduce((rank, _, other) => rank + Number(compare(other, at) < 0), 0);
  return {column, isReversed, isAscending: sign > 0, first, rankOf};
}

function addHead(element, table, sorted) {
  const head = add(add(element, "thead"), "tr");
  for (const column of table.columns) {
    const isSorted = column === sorted.column;
    const order = isSorted && (sorted.isAscending ? "ascending" : "descending");
    const cell =
        add(head, column.title ? "th" : "td", "", {"class": column.kind, "aria-sort": order});
    if (!column.title) continue;
    add(cell, "button", column.title, {"data-key": `sort ${column.id}`}).onclick = () =>
        changeView({sort: isSorted && !sorted.isReversed ? `-${column.id}` : column.id});
  }
}

function addRow(body, table, row) {
  const element = add(body, "tr", "", {
    "tabindex": body.children.length ? -1 : 0,
    "data-key": table.keyOf(row),
    "aria-current": table.isChosen(row) && "true",
  });
  for (const column of table.columns)
    column.fill(add(element, "td", "", {class: column.kind}), row);
  element.onclick = () => getSelection().isCollapsed && table.choose(row);
  element.onkeydown = (event) => {
    if (event.key === "Enter" || event.key === " ") table.choose(row);
    else if (event.key === "ArrowUp") moveFocus(element, element.previousElementSibling);
    else if (event.key === "ArrowDown") moveFocus(element, element.nextElementSibling);
    else return;
    event.preventDefault();
  };
}

function addBody(pane, element, table, sorted) {
  const {rows} = table;
  const body = add(element, "tbody"), rest = add(pane, "button", "", {id: "rest", tabindex: -1});
  const show = (count) => {
    for (const row of sorted.first(count).slice(body.children.length)) addRow(body, table, row);
    drawnTable.count = count;
    rest.textContent = `${rows.length - body.children.length} more`;
    rest.hidden = rows.length <= count;
  };
  const observer = new IntersectionObserver(
      (entries) => entries.at(-1).isIntersecting && showMore(), {root: pane, rootMargin: "100px"});
  const showMore = () => {
    show(2 * drawnTable.count);
    // An observer reports only changes, but the end may be in view again by the next frame.
    observer.unobserve(rest);
    observer.observe(rest);
  };
  show(drawnTable.count);
  rest.onclick = showMore;
  drawnTable.observer = observer;
  observer.observe(rest);
}

/** It scrolls the pane, and not the page. */
function revealRow(pane, row) {
  const top = row.offsetTop - pane.querySelector("thead").offsetHeight;
  const isSeen = top >= pane.scrollTop &&
      row.offsetTop + row.offsetHeight <= pane.scrollTop + pane.clientHeight;
  if (!isSeen) pane.scrollTop = top;
}

/** A row that has just been chosen, as in the chart, is brought into view. */
function drawTable(table) {
  const pane = byId("table"), sorted = sortTable(table);
  const filters = ["process", "thread"].filter((name) => name !== table.filters);
  const subject =
      ["type", "zoom", "search", "table", "sort", ...filters].map((name) => view[name]).join("\n");
  const isSame = subject === drawnTable.subject, scrollTop = isSame ? drawnTable.scrollTop : 0;
  const wasScrolled = drawnTable.scrollTop > 0;
  pane.onscroll = () => (drawnTable.scrollTop = pane.scrollTop);
  drawnTable.observer?.disconnect();
  const chosen = table.rows.findIndex(table.isChosen),
        key = chosen < 0 ? "" : table.keyOf(table.rows[chosen]);
  const rank = key && (!isSame || key !== drawnTable.chosen) ? sorted.rankOf(chosen) : Infinity;
  const count =
      Math.max(isSame ? drawnTable.count : FIRST_ROWS, rank < FARTHEST_REVEALED ? rank + 1 : 0);
  Object.assign(drawnTable, {subject, count, chosen: key});
  keepingFocus(pane, () => {
    const element = add(cleared("table"), "table");
    addHead(element, table, sorted);
    addBody(pane, element, table, sorted);
  });
  if (!table.rows.length) add(pane, "p", "Nothing is in this view.", {class: "empty"});
  if (wasScrolled) pane.scrollTop = scrollTop;
  if (rank < drawnTable.count) revealRow(pane, pane.querySelector("tbody").children[rank]);
}
