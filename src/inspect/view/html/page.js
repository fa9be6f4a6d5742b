// Shows the data that mod.rs puts into the page. Names come from files, so they only ever become text nodes.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const hasSeveralFiles = report.files.length > 1;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bytes(size) {
  const unit = [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10]].find(([, factor]) => size >= factor);
  return unit ? `${(size / unit[1]).toFixed(1)} ${unit[0]}` : `${Math.round(size)} B`;
}

const sum = (list, value) => list.reduce((total, item) => total + value(item), 0);

function showHeading() {
  const title = report.files.length === 1 ? report.files[0].name : `${report.files.length} files`;
  document.title = `${title}: fatlink inspect`;
  byId("title").textContent = title;
  const stored = sum(report.files, (file) => sum(file.images, (image) => image.stored_size));
  const size = sum(report.files, (file) => file.size);
  byId("totals").textContent = `${bytes(size)}, of which ${bytes(stored)} is device code`;
  byId("remarks").append(...report.remarks.map((remark) => element("li", {}, remark)));
}

// The treemap

const MOST_TILES = 300;
const REST_OF_IMAGES = "tables, metadata and the rest of the images";

class Group {
  constructor(name, isCode) {
    Object.assign(this, { name, isCode, size: 0, children: new Map() });
  }

  add(path, size, isCode) {
    let node = this;
    node.size += size;
    for (const name of path) {
      if (!node.children.has(name)) node.children.set(name, new Group(name, isCode));
      node = node.children.get(name);
      node.size += size;
      node.isCode ||= isCode;
    }
  }

  // The smallest become one child, which opens like any other.
  tiles() {
    const sorted = [...this.children.values()].filter((node) => node.size > 0).sort((a, b) => b.size - a.size);
    if (sorted.length <= MOST_TILES) return sorted;
    const small = sorted.splice(MOST_TILES - 1);
    const more = new Group(`${small.length} more`, true);
    more.size = sum(small, (node) => node.size);
    more.children = new Map(small.map((node) => [node.name, node]));
    return [...sorted, more].sort((a, b) => b.size - a.size);
  }
}

function buildTree(levels, isStored) {
  const root = new Group("all", true);
  for (const file of report.files) {
    const top = hasSeveralFiles ? [file.name] : [];
    file.beside_images.forEach((row) => root.add([...top, row.name], row.size, false));
    for (const image of file.images) {
      const scale = isStored && image.size > 0 ? image.stored_size / image.size : 1;
      const place = { target: image.target, module: `module ${image.module}` };
      const path = (keys) => [...top, ...levels.map((level) => keys[level]).filter((name) => name !== undefined)];
      let left = image.size;
      for (const [index, footprint] of image.symbols) {
        const { full: symbol, family } = report.names[index];
        const size = Math.min(footprint, left);
        root.add(path({ ...place, family, symbol }), size * scale, true);
        left -= size;
      }
      root.add(path({ ...place, family: REST_OF_IMAGES }), left * scale, false);
    }
  }
  return root;
}

// What a tile has room for: a shortened name, and a family without its namespaces.
const labels = new Map(
  report.names.flatMap(({ full, short, family }) => [[family, family.split("::").pop()], [full, short]]),
);

function placed(made, { x, y, width, height }) {
  Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return made;
}

function layOut(node, width, height) {
  const nodes = node.tiles();
  return squarify(nodes.map((child) => child.size), width, height).map((box, index) => [nodes[index], box]);
}

let trail = [];

function tile(node, box, hue) {
  const share = ((100 * node.size) / trail[0].size).toFixed(1);
  const opens = node.children.size > 0;
  const made = element(opens ? "button" : "div", {
    className: opens ? "tile opens" : "tile",
    title: `${node.name}\n${bytes(node.size)}, ${share}%`,
    onclick: () => opens && showTreemap([...trail, node]),
  });
  made.style.background = node.isCode ? `hsl(${hue} 55% 76%)` : "#ccc";
  const parts = layOut(node, box.width, box.height).filter(([, part]) => part.width > 4 && part.height > 4);
  made.append(...parts.map(([, part]) => placed(element("span", { className: "part" }), part)));
  if (box.width > 44 && box.height > 18) {
    const label = labels.get(node.name) ?? node.name;
    made.append(element("span", { className: "label" }, element("b", {}, bytes(node.size)), label));
  }
  return placed(made, box);
}

function showTreemap(newTrail) {
  trail = newTrail;
  const step = (node, depth) =>
    element("button", { title: node.name, onclick: () => showTreemap(trail.slice(0, depth + 1)) }, node.name);
  byId("trail").replaceChildren(...trail.map(step));
  const map = byId("treemap");
  const tiles = layOut(trail.at(-1), map.clientWidth, map.clientHeight);
  // Steps of the golden angle keep neighbours' colours apart.
  map.replaceChildren(...tiles.map(([node, box], index) => tile(node, box, 210 + 137.5 * index)));
}

function rebuildTreemap() {
  showTreemap([buildTree(byId("grouping").value.split(","), byId("measure").value === "stored")]);
}

// The table

const PAGE_ROWS = 200;

const kernels = report.files.flatMap((file) =>
  file.images.flatMap((image) =>
    image.kernels.map(([index, figures]) => ({ file, image, figures, name: report.names[index] })),
  ),
);

const figureColumns = report.figures.map((title, index) => ({ title, value: (kernel) => kernel.figures[index] }));
const columns = [
  ...(hasSeveralFiles ? [{ title: "file", isText: true, value: (kernel) => kernel.file.name }] : []),
  { title: "module", value: (kernel) => kernel.image.module },
  { title: "target", isText: true, value: (kernel) => kernel.image.target },
  ...figureColumns.filter((column) => kernels.some((kernel) => column.value(kernel) !== null)),
  { title: "name", isText: true, value: (kernel) => kernel.name.short },
];

const order = { column: figureColumns[0], isDescending: true };
let selected = [];

// A figure that is missing comes last either way. One that is text, such as "16+", has no upper bound.
function compare(one, other) {
  const { column, isDescending } = order;
  const rank = (value) => (typeof value === "string" && !column.isText ? Infinity : value);
  const [a, b] = [rank(column.value(one)), rank(column.value(other))];
  if (a === null || b === null) return (a === null) - (b === null);
  return ((a > b) - (a < b)) * (isDescending ? -1 : 1);
}

function sortBy(column) {
  order.isDescending = order.column === column ? !order.isDescending : !column.isText;
  order.column = column;
  showTable();
}

function showMoreRows() {
  const body = byId("kernels").tBodies[0];
  for (const kernel of selected.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
    const cell = (column) => element("td", { className: column.isText ? "text" : "" }, column.value(kernel) ?? "-");
    const row = element("tr", {}, ...columns.map(cell));
    row.lastChild.title = kernel.name.full;
    row.lastChild.addEventListener("click", () => row.lastChild.replaceChildren(kernel.name.full), { once: true });
    body.append(row);
  }
  byId("count").textContent = `${body.rows.length} of ${selected.length}`;
  byId("more").hidden = body.rows.length === selected.length;
}

function showTable() {
  const [text, target] = [byId("filter").value, byId("target").value];
  selected = kernels.filter(({ image, name }) => (!target || image.target === target) && name.full.includes(text));
  selected.sort(compare);
  for (const column of columns) {
    column.heading.ariaSort = column !== order.column ? null : order.isDescending ? "descending" : "ascending";
  }
  byId("kernels").tBodies[0].replaceChildren();
  showMoreRows();
}

function setUpTable() {
  for (const column of columns) {
    const button = element("button", { onclick: () => sortBy(column) }, column.title);
    column.heading = element("th", { className: column.isText ? "text" : "" }, button);
    byId("kernels").tHead.rows[0].append(column.heading);
  }
  const targets = new Set(kernels.map((kernel) => kernel.image.target));
  byId("target").append(...[...targets].map((target) => element("option", { value: target }, target)));
  byId("filter").oninput = byId("target").onchange = showTable;
  byId("more").onclick = showMoreRows;
}

showHeading();
setUpTable();
showTable();
rebuildTreemap();
byId("grouping").onchange = byId("measure").onchange = rebuildTreemap;
window.onresize = () => showTreemap(trail);
