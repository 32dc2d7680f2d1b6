"use strict";
// Names come from the profiled process, so they only ever go into textContent and attributes.

const byId = (id) => document.getElementById(id);
const { report, tree, units, timeline, comments, verdicts, headlines, overview, isInspection } =
  JSON.parse(byId("data").textContent);
const { names, parents, nameOf } = tree;
const ROW_HEIGHT = 20;
const NARROWEST = 2; // Pixels.
const TOP_ROWS = 25;

// The nodes are in depth-first order, so a node's descendants are those up to ends[node].
const ends = Uint32Array.from(parents, (_, node) => node + 1);
for (let node = parents.length - 1; node > 0; node--) {
  ends[parents[node]] = Math.max(ends[parents[node]], ends[node]);
}

const view = { type: report.type, focus: 0, selves: [], totals: [], matches: [] };

function add(parent, tag, text = "", attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function formatSize(bytes) {
  const suffixes = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1023.5 && unit + 1 < suffixes.length; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(unit ? 1 : 0))} ${suffixes[unit]}`;
}

const format = (value) => (units[view.type] === "bytes" ? formatSize(value) : String(value));
const share = (value) => `${((100 * value) / (view.totals[0] || 1)).toFixed(1)}%`;

function colorOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) >>> 0;
  return `hsl(${15 + (hash % 33)} 85% ${70 + ((hash >>> 8) % 10)}%)`;
}

// A box's colour, and what its title says of the change since the baseline.
function lookOf(node) {
  const change = tree.changes[view.type]?.[node];
  if (change === undefined) return [colorOf(names[nameOf[node]]), ""];
  if (!change) return [tree.unchanged, "; as in the baseline"];
  const [color, before, after, isProven] = change;
  const difference = `${after > before ? "+" : "-"}${format(Math.abs(after - before))}`;
  const span = `from ${format(before)} to ${format(after)}${isProven ? "" : ", within the errors"}`;
  return [color, `; ${difference} since the baseline, ${span}`];
}

function drawFlame() {
  const flame = byId("flame");
  const { totals, focus, matches } = view;
  const scale = 100 / (totals[focus] || 1);
  const narrowest = (100 * NARROWEST) / (flame.clientWidth || 1000);
  let rows = 0;
  flame.replaceChildren();

  function addBox(node, row, left, width) {
    const name = names[nameOf[node]];
    const [background, change] = lookOf(node);
    const title = `${name}: ${format(totals[node])} (${share(totals[node])})${change}`;
    const box = add(flame, "div", width > 8 * narrowest ? name : "", { title, "data-node": node });
    const bounds = { top: `${row * ROW_HEIGHT}px`, left: `${left}%`, width: `${width}%` };
    Object.assign(box.style, bounds, { background });
    box.classList.toggle("match", node > 0 && matches[nameOf[node]]);
    rows = Math.max(rows, row + 1);
    return box;
  }

  const above = [];
  for (let node = focus; node > 0; node = parents[node]) above.unshift(parents[node]);
  above.forEach((node, row) => addBox(node, row, 0, 100).classList.add("above"));
  for (const waiting = [[focus, above.length, 0]]; waiting.length; ) {
    let [node, row, left] = waiting.pop();
    addBox(node, row, left, node === focus ? 100 : totals[node] * scale);
    for (let child = node + 1; child < ends[node]; child = ends[child]) {
      if (totals[child] * scale >= narrowest) waiting.push([child, row + 1, left]);
      left += totals[child] * scale;
    }
  }
  flame.style.height = `${rows * ROW_HEIGHT}px`;
  byId("reset").disabled = focus === 0;
}

function drawTop() {
  const sums = names.map((name, id) => ({ name, id, flat: 0, cum: 0, countedUntil: 0 }));
  for (let node = 1; node < parents.length; node++) {
    const sum = sums[nameOf[node]];
    sum.flat += view.selves[node];
    if (node >= sum.countedUntil) { // Skip recursive calls.
      sum.cum += view.totals[node];
      sum.countedUntil = ends[node];
    }
  }
  const shown = sums.filter((sum) => sum.cum > 0 && (!byId("search").value || view.matches[sum.id]));
  shown.sort((a, b) => b.flat - a.flat || b.cum - a.cum);
  byId("top").replaceChildren();
  for (const { name, flat, cum } of shown.slice(0, TOP_ROWS)) {
    const row = add(byId("top"), "tr");
    for (const cell of [format(flat), share(flat), format(cum), share(cum), name]) add(row, "td", cell);
    row.onclick = () => search(name);
  }
}

function search(text) {
  const wanted = text.toLowerCase();
  byId("search").value = text;
  view.matches = names.map((name) => wanted !== "" && name.toLowerCase().includes(wanted));
  let matched = 0;
  for (let node = 1; node < parents.length; ) {
    const found = view.matches[nameOf[node]];
    matched += found ? view.totals[node] : 0;
    node = found ? ends[node] : node + 1;
  }
  byId("matched").textContent = text ? `${format(matched)} (${share(matched)}) matched` : "";
  drawFlame();
  drawTop();
}

function showType(type) {
  const pairs = tree.selves[type];
  view.type = type;
  view.selves = new Float64Array(parents.length);
  for (let at = 0; at < pairs.length; at += 2) view.selves[pairs[at]] = pairs[at + 1];
  view.totals = view.selves.slice();
  for (let node = parents.length - 1; node > 0; node--) view.totals[parents[node]] += view.totals[node];
  if (!view.totals[view.focus]) view.focus = 0;

  byId("changes").hidden = !tree.changes[type];
  byId("total").textContent = headlines[type];
  byId("total").dataset.value = view.totals[0];
  search(byId("search").value);
}

function zoom(node) {
  view.focus = node;
  drawFlame();
}

function drawTimeline() {
  const chart = byId("timeline");
  const box = { left: 70, right: 510, top: 10, bottom: 168 };
  if (timeline.length < 2) {
    add(chart, "text", "There are too few readings to draw.", { x: 0, y: 20 });
    return;
  }
  const end = timeline[timeline.length - 1][0] || 1;
  const most = Math.max(1, ...timeline.flatMap((moment) => moment.slice(1)));
  const x = (time) => box.left + ((box.right - box.left) * time) / end;
  const y = (bytes) => box.bottom - ((box.bottom - box.top) * bytes) / most;
  for (const [part, anchor] of [[0, "start"], [0.5, "middle"], [1, "end"]]) {
    const gridY = y(part * most);
    add(chart, "line", "", { x1: box.left, x2: box.right, y1: gridY, y2: gridY });
    add(chart, "text", formatSize(part * most), { x: box.left - 6, y: gridY + 4, "text-anchor": "end" });
    const time = `${Number((part * end).toPrecision(3))} s`;
    add(chart, "text", time, { x: x(part * end), y: box.bottom + 16, "text-anchor": anchor });
  }
  for (const [column, series] of [[2, "rss"], [1, "live"]]) {
    const points = timeline.map((moment) => `${x(moment[0])},${y(moment[column])}`).join(" ");
    add(chart, "polyline", "", { points, class: series });
  }
}

function describeFrame(frame) {
  const where = frame.line ? `${frame.file}:${frame.line}` : frame.module?.split("/").pop();
  return `${frame.function ?? frame.address}${where ? ` (${where})` : ""}`;
}

function showAlerts() {
  const alert = (text, kind = "") => add(byId("alerts"), "div", text, { class: `alert ${kind}` });
  for (const { pid, name, ending, crash } of report.processes) {
    if (!crash && !ending.oom_kill) continue;
    const fault = crash?.fault_address ? `, on a fault at address ${crash.fault_address}` : "";
    const box = alert(`${pid} (${name}) ${ending.text}${fault}.`, "crash");
    if (crash) add(box, "pre", crash.stack.map(describeFrame).join("\n"));
  }
  report.budgets.forEach(({ verdict }, at) => {
    const kind = verdict === "undecided" ? "mild" : "";
    if (verdict !== "kept") alert(`Budget ${verdict}: ${verdicts[at]}.`, kind);
  });
  for (const warning of report.quality.warnings) alert(warning, "mild");
}

// An inspection is of one moment, and its frames are roots and kinds of block.
function relabelForInspection() {
  byId("subtitle").textContent = "Each root is above the blocks that it holds.";
  byId("top-title").textContent = "Top roots and kinds of block";
  byId("top-name").textContent = "name";
  byId("search").placeholder = byId("search").ariaLabel = "Search roots and kinds";
  byId("over-time").hidden = true;
}

function relabelForThreads({ name, pid }) {
  document.title = `${name}: threads`;
  byId("title").textContent = `Threads of ${name} (${pid})`;
  byId("subtitle").textContent = "Each stack is as wide as its number of threads.";
  byId("over-time").hidden = true;
}

const [target, ...others] = report.processes;
document.title = `${target.name}: heap profile`;
byId("title").textContent = `Heap profile of ${target.name} (${target.pid})`;
byId("subtitle").textContent =
  `${others.length ? `With ${others.length} more processes. ` : ""}` +
  `Profiled for ${Number(report.duration_seconds.toPrecision(3))} s: ${report.ending}.`;
if (isInspection) relabelForInspection();
if (["goroutine", "threadcreate"].includes(report.type)) relabelForThreads(target);
byId("overview").textContent = overview;
for (const [text, color] of tree.legend) add(byId("changes"), "span", text).style.borderColor = color;
for (const comment of comments) add(byId("comments"), "li", comment);
for (const type of Object.keys(tree.selves)) add(byId("type"), "option", type);
byId("type").value = report.type;

byId("type").onchange = (event) => showType(event.target.value);
byId("search").oninput = (event) => search(event.target.value);
byId("reset").onclick = () => zoom(0);
byId("flame").onclick = ({ target: box }) => box.dataset.node && zoom(Number(box.dataset.node));
window.onresize = drawFlame;
showAlerts();
drawTimeline();
showType(report.type);
