"use strict";
// Steps through a graph's hops, and lights what the reader points at. It never writes markup.

function press(button) {
  for (const other of button.parentElement.children) {
    other.setAttribute("aria-pressed", other === button);
  }
}

// The column that a hop reaches comes into view, with as much before it as fits.
function scrollToHop(body, x) {
  const canvas = body.querySelector(".canvas");
  const boxes = [...(canvas?.querySelectorAll(x ? `foreignObject[x="${x}"]` : "foreignObject") ?? [])];
  const box = boxes[x ? 0 : 1];
  if (!box) return;
  canvas.scrollLeft += box.getBoundingClientRect().right - canvas.getBoundingClientRect().right + 12;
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
  scrollToHop(body, button.dataset.x);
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

// On a narrow screen, a graph would open on nothing but the question.
document.addEventListener("toggle", ({ target }) => target.open && scrollToHop(target), true);
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-step]");
  if (button) showHop(button);
});
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-step]")) return;
  const { previousElementSibling, nextElementSibling } = event.target;
  const button = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  button?.focus();
  button?.click();
});
document.addEventListener("pointerover", highlight);
document.addEventListener("focusin", highlight);
