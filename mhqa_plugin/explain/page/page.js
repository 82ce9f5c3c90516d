"use strict";
// Filters, orders and highlights what is already on the page. It never writes markup.

const list = document.getElementById("cases");
const search = document.getElementById("search");
const cases = [...list.children];
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const texts = cases.map((item) => {
  const shown = item.firstElementChild.querySelectorAll(".asked, .given b");
  return folded([item.dataset.search, ...[...shown].map((part) => part.textContent)].join(" "));
});
let filter = "";

function press(button) {
  for (const other of button.parentElement.children) {
    other.setAttribute("aria-pressed", other === button);
  }
}

function applyFilters() {
  const words = folded(search.value).split(/\s+/);
  cases.forEach((item, index) => {
    const passes = !filter || item.classList.contains(filter);
    item.hidden = !(passes && words.every((word) => texts[index].includes(word)));
  });
  const count = cases.filter((item) => !item.hidden).length;
  document.getElementById("shown").textContent = `${count} of ${cases.length}`;
  document.getElementById("nothing").hidden = count > 0;
}

function chooseFilter(button) {
  press(button);
  filter = button.dataset.filter;
  applyFilters();
}

// Errors have no confidence, and go last in either direction.
function reorder(direction) {
  const key = ({ dataset }) => (dataset.confidence ? direction * dataset.confidence : 2);
  list.append(...(direction ? [...cases].sort((a, b) => key(a) - key(b)) : cases));
}

function showHop(button) {
  press(button);
  const body = button.closest(".body");
  const hop = button.dataset.step;
  body.classList.toggle("stepping", hop !== "");
  for (const edge of body.querySelectorAll("[data-hops]")) {
    const hops = edge.dataset.hops.split(" ");
    const idle = hop !== "" && !hops.includes(hop);
    edge.classList.toggle("idle", idle);
    edge.classList.toggle("ahead", idle && Math.min(...hops) > Number(hop));
    const widths = edge.dataset.widths?.split(" ");
    if (widths) edge.setAttribute("stroke-width", widths[hops.indexOf(hop)] ?? widths[0]);
  }
  for (const vertex of body.querySelectorAll("[data-arrival]")) {
    vertex.classList.toggle("ahead", hop !== "" && Number(vertex.dataset.arrival) > Number(hop));
  }
  for (const cell of body.querySelectorAll("[data-hop]")) {
    cell.classList.toggle("idle", hop !== "" && cell.dataset.hop !== hop);
  }
}

let lit = [];

// Lights a sentence wherever it occurs and, for a vertex, its edges.
function highlight({ target }) {
  for (const element of lit) element.classList.remove("lit");
  lit = [];
  const source = target.closest("[data-node]");
  if (!source) return;
  const { node, vertex } = source.dataset;
  const edges = vertex ? `, .canvas, [data-ends~="${vertex}"]` : "";
  lit = source.closest(".body").querySelectorAll(`[data-node="${node}"]${edges}`);
  for (const element of lit) element.classList.add("lit");
}

function openLinkedCase() {
  const item = cases.find(({ id }) => `#${id}` === location.hash);
  if (!item) return;
  if (item.hidden) {
    search.value = "";
    chooseFilter(document.querySelector("[data-filter='']"));
  }
  item.open = true;
  item.scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button) ("step" in button.dataset ? showHop : chooseFilter)(button);
});
list.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-step]")) return;
  const { previousElementSibling, nextElementSibling } = event.target;
  const button = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  button?.focus();
  button?.click();
});
list.addEventListener("pointerover", highlight);
list.addEventListener("focusin", highlight);
search.addEventListener("input", applyFilters);
document.getElementById("order").addEventListener("change", ({ target }) => {
  reorder(Number(target.value));
});
addEventListener("hashchange", openLinkedCase);

applyFilters();
if (cases.length === 1) cases[0].open = true;
openLinkedCase();
