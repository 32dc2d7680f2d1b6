// The tables of call sites, functions, processes and threads. A row of each is a number.

/** A figure and its bounds. `sums` are by row. */
function amountColumns(scope, id, title, sums) {
  const sortKey = (row) => sums.value(row);
  const fillValue = (cell, row) => cell.append(formatValue(scope.type, sums.value(row)));
  const fillBounds = (cell, row) =>
      sums.value(row) && cell.append(formatBounds(scope, sums.get(row)));
  return [
    {id, title, sortKey, kind: "figure", fill: fillValue}, {kind: "bounds", fill: fillBounds}
  ];
}

function shareColumn(sums, whole) {
  const fill = (cell, row) => {
    cell.append(formatShare(sums.value(row), whole));
    cell.style.setProperty("--share", cell.textContent);
  };
  return {kind: "share", fill};
}

/** `fill` gets an element that cuts a long name short. The cell's title has all of it. */
function nameColumn(title, textOf, fill = (cell, row) => cell.append(textOf(row))) {
  const fillCell = (cell, row) => {
    cell.title = textOf(row);
    fill(add(cell, "span", "", {class: "clamp"}), row);
  };
  return {id: "name", title, kind: "name", sortKey: textOf, fill: fillCell};
}

const isTelling = ({mark, series}) => mark !== "unknown" || series.length > FEW_POINTS;

function trendColumn() {
  const RANKS = {growing: 3, unknown: 2, level: 1, turnover: 0};
  const fill = (cell, site) => {
    const {trend} = model.sites[site];
    if (!trend) return;
    addSparkline(cell, trend);
    if (trend.mark !== "unknown") cell.append(trend.text);
  };
  const sortKey = (site) => RANKS[model.sites[site].trend?.mark] ?? -1;
  return {id: "trend", title: "trend", kind: "words", sortKey, fill};
}

function siteTable(scope, matches) {
  const sums = sumGroups(scope, matches.rows, model.siteOf, model.sites.length),
        chosen = selection().site;
  const title = model.run.kind === "inspection" ? "holder" : "call site";
  const fillName = (cell, site) => {
    const {text, holder, isSuppressed} = model.sites[site];
    addText(cell, text);
    addAside(cell, isSuppressed ? "suppressed" : holder && `held by ${holder}`, "note");
  };
  return {
    rows: sums.used(),
    sortedBy: "value",
    columns: [
      ...amountColumns(scope, "value", scope.type.title, sums),
      shareColumn(sums, scope.total.value),
      ...(scope.type.hasTrends && model.trends.some(isTelling) ? [trendColumn()] : []),
      nameColumn(title, (site) => model.sites[site].text, fillName),
    ],
    keyOf: (site) => model.sites[site].key,
    isChosen: (site) => site === chosen,
    choose: (site) => changeView(site === chosen ? NO_SELECTION : selectionOfSite(site)),
  };
}

function functionTable(scope, matches) {
  const {self, total} = sumFunctions(scope), {functions} = model, chosen = selection().called;
  const isListed = (row) => !functions[row].isProcess && (matches.functions?.[row] ?? true);
  const titles = model.run.kind === "inspection" ? ["with all it holds", "root or kind"] :
                                                   ["with callees", "function"];
  const textOf = (row) => describeFunction(functions[row]);
  const isChosen = (row) => functions[row] === chosen;
  return {
    rows: total.used().filter(isListed).sort((a, b) => total.value(b) - total.value(a)),
    sortedBy: "self",
    columns: [
      ...amountColumns(scope, "self", "itself", self),
      ...amountColumns(scope, "total", titles[0], total),
      shareColumn(total, scope.total.value),
      nameColumn(titles[1], textOf, (cell, row) => addFunction(cell, functions[row])),
    ],
    keyOf: (row) => functions[row].key,
    isChosen,
    choose: (row) => changeView(isChosen(row) ? NO_SELECTION : selectionOfFunction(functions[row])),
  };
}

/** A table whose rows set the filter of that name. It has those that the filter leaves out too. */
function filterTable(scope, filter, keys, groupOf, isKept) {
  const rows = rowsOfZoom(scope, isKept), sums = sumGroups(scope, rows, groupOf, keys.length);
  const unbounded = {...scope, unseenRoom: Infinity};
  return {
    filters: filter,
    rows: keys.map((_, number) => number),
    sortedBy: "value",
    columns: [
      ...amountColumns(unbounded, "value", scope.type.title, sums),
      shareColumn(sums, sumRows(scope.type, rows).value),
    ],
    keyOf: (number) => keys[number],
    isChosen: (number) => keys[number] === view[filter],
    choose: (number) => changeView({[filter]: keys[number] === view[filter] ? "" : keys[number]}),
  };
}

function peakColumns(peak) {
  const totalOf = (number) => model.processes[number].totals[peak.number];
  const fill = (cell, number) => cell.append(formatSize(totalOf(number).value));
  return [
    {id: "peak", title: "peak", kind: "figure", sortKey: (number) => totalOf(number).value, fill},
    {kind: "bounds", fill: (cell, number) => cell.append(totalOf(number).bounds)},
  ];
}

function processTable(scope, {hasRow}) {
  const {processes} = model, peak = findType("peak_space");
  const isKept = (row) => (scope.thread < 0 || model.threadOf[row] === scope.thread) && hasRow(row);
  const keys = processes.map(({key}) => key);
  const table = filterTable(scope, "process", keys, model.processOf, isKept);
  const memberColumn = (id, kind) => {
    const sortKey = (row) => processes[row][id];
    const fill = (cell, row) => {
      cell.append(sortKey(row));
      cell.classList.toggle("incident", id === "ending" && processes[row].hasIncident);
    };
    return {id, title: id, kind, sortKey, fill};
  };
  table.columns.push(
      ...(peak && peak !== scope.type ? peakColumns(peak) : []), memberColumn("pid", "figure"),
      nameColumn("command", (row) => processes[row].command || processes[row].name),
      memberColumn("ending", "words"));
  return table;
}

function threadTable(scope, {hasRow}) {
  const isKept = (row) =>
      (!scope.process || model.processOf[row] === scope.process.number) && hasRow(row);
  const table = filterTable(scope, "thread", model.threads, model.threadOf, isKept);
  table.columns.push(nameColumn("thread", (row) => model.threads[row]));
  return table;
}

/** The tables that this profile has. The first is the default. */
function listTables() {
  const isInspection = model.run.kind === "inspection", {processes} = model;
  const processCount = processes.reduce((sum, {count}) => sum + count, 0);
  return [
    {id: "", title: isInspection ? "Holders" : "Call sites", make: siteTable},
    {id: "functions", title: isInspection ? "Roots and kinds" : "Functions", make: functionTable},
    processes.length > 1 &&
        {id: "processes", title: `${processCount} processes`, make: processTable},
    model.hasThreads && {id: "threads", title: "Threads", make: threadTable},
  ].filter(Boolean);
}

function drawTables(scope, matches) {
  const tables = listTables(), shown = tables.find(({id}) => id === view.table) ?? tables[0];
  keepingFocus(byId("tabs"), () => {
    const tabs = cleared("tabs");
    for (const {id, title} of tables) {
      const tab =
          add(tabs, "button", title, {"aria-pressed": String(id === shown.id), "data-key": id});
      tab.onclick = () => changeView({table: id, sort: ""});
    }
  });
  drawTable(shown.make(scope, matches));
}
