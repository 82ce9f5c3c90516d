
// Filters and orders the report's list, and keeps the address and the history in step with it.

const list = document.getElementById("cases");
const search = document.getElementById("search");
const order = document.getElementById("order");
const controls = document.querySelector(".controls");
const filters = [...controls.querySelectorAll("[data-filter]")];
const cases = [...list.children];
const folded = (text) =>
  text
    .replace(/[‘’‚‛′ʼ´`]/g, "'")
    .replace(/[“”„‟″«»]/g, '"')
    .replace(/[\p{Pd}−]/gu, "-")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/\s+/g, " ")
    .toLowerCase();
const texts = cases.map((item) => {
  const shown = item.firstElementChild.querySelectorAll(".asked, .given b");
  const parts = [item.dataset.search, ...[...shown].map((part) => part.textContent)];
  return folded(parts.join(" ")).replaceAll('"', "");
});
const pressed = () =>
  filters.filter((button) => button.matches("[aria-pressed=true]")).map((b) => b.dataset.filter);

function chosenBeside(button) {
  const others = filters.filter((other) => other.parentElement !== button.parentElement);
  return pressed().filter((kind) => kind && others.some((b) => b.dataset.filter === kind));
}

function applyFilters() {
  const phrases = folded(search.value).match(/"[^"]+"?|[^\s"]+/g) ?? [];
  const kinds = pressed().filter(Boolean);
  const matching = new Set(
    cases.filter((_, n) => phrases.every((phrase) => texts[n].includes(phrase.replaceAll('"', "")))),
  );
  const passes = (item, wanted) => matching.has(item) && wanted.every((k) => item.classList.contains(k));
  for (const item of cases) item.hidden = !passes(item, kinds);
  // Each count is what its button would show, together with the other groups' choices.
  for (const button of filters) {
    const wanted = button.dataset.filter ? [...chosenBeside(button), button.dataset.filter] : [];
    button.querySelector("b").textContent = cases.filter((item) => passes(item, wanted)).length;
  }
  const count = cases.filter((item) => !item.hidden).length;
  document.getElementById("shown").textContent = `${count} of ${cases.length}`;
  document.getElementById("nothing").hidden = count > 0;
}

// Errors have no confidence, and go last in either direction.
function reorder() {
  const direction = Number(order.value);
  const key = ({ dataset }) => (dataset.confidence ? direction * dataset.confidence : 2);
  const sorted = direction ? [...cases].sort((a, b) => key(a) - key(b)) : cases;
  if (sorted.some((item, index) => item !== list.children[index])) list.append(...sorted);
}

// The address names a question only while that one is open and shown.
function remember(wanted = location.hash) {
  const shown = cases.filter((item) => item.open && !item.hidden).map(({ id }) => `#${id}`);
  const hash = shown.includes(wanted) ? wanted : (shown.at(-1) ?? "");
  const state = { search: search.value, order: order.value, filters: pressed() };
  history.replaceState(state, "", location.href.split("#")[0] + hash);
}

function show(state) {
  search.value = state.search;
  order.value = state.order;
  for (const button of filters) {
    button.setAttribute("aria-pressed", state.filters.includes(button.dataset.filter));
  }
  applyFilters();
  reorder();
}

// A group holds one choice, and the groups combine. "All" clears them all.
function chooseFilter(button) {
  const name = button.dataset.filter;
  const kept = chosenBeside(button);
  const chosen = !name ? [] : pressed().includes(name) ? kept : [...kept, name];
  show({ search: search.value, order: order.value, filters: chosen.length ? chosen : [""] });
  remember();
}

function openLinkedCase() {
  const isNew = !history.state;
  if (!isNew) show(history.state);
  const item = cases.find(({ id }) => `#${id}` === location.hash);
  if (item?.hidden && isNew) show({ search: "", order: order.value, filters: [""] });
  if (item) item.open = true;
  remember();
  item?.scrollIntoView();
}

function measureBar() {
  const height = getComputedStyle(controls).position === "sticky" ? controls.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}

controls.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-filter]");
  if (button) chooseFilter(button);
});
list.addEventListener("click", (event) => {
  const item = event.target.closest(".case > summary")?.parentElement;
  if (!item) return;
  event.preventDefault();
  item.open = !item.open;
  remember(item.open ? `#${item.id}` : location.hash);
});
controls.addEventListener("input", () => {
  applyFilters();
  reorder();
  remember();
});
addEventListener("hashchange", openLinkedCase);
new ResizeObserver(measureBar).observe(controls);

applyFilters();
measureBar();
if (cases.length === 1) cases[0].open = true;
openLinkedCase();
