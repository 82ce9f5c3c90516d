// Fetches example questions, and sends feedback. Asking and all links work without any script.

const ask = document.getElementById("ask");
ask?.addEventListener("submit", () => ask.setAttribute("aria-busy", true));
addEventListener("pageshow", ({ persisted }) => {
  // A page that the browser kept may quote a document that has since been deleted.
  if (persisted) location.reload();
  ask?.reset();
});

async function call(method, path, value) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(value) }).catch(() => {
    throw new Error("The server cannot be reached. Try again when it is running.");
  });
  const reply = await response.json().catch(() => ({ error: "The server failed." }));
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const examples = document.querySelector("#examples[data-pending]");
if (examples) {
  const show = ({ questions }) => {
    const link = (q) => element("a", { href: `./?${new URLSearchParams({ q })}`, dir: "auto" }, q);
    examples.lastElementChild.append(...questions.map((q) => element("li", {}, link(q))));
    examples.hidden = !questions.length;
  };
  call("GET", "examples").then(show, () => {});
}

const feedback = document.getElementById("feedback");
const [correction, span, places, saved, undo] = ["correction", "span", "places", "saved", "undo"].map(
  (id) => document.getElementById(id),
);
const record = feedback && JSON.parse(feedback.dataset.record);
const unjudged = () => record.paragraphs.map(({ title, text }) => ({ title, text }));
// The server counts in code points, and JavaScript in halves of some.
const lengthOf = (text) => [...text].length;
let marked = null;

async function reporting(failure, action) {
  try {
    saved.textContent = await action();
  } catch (error) {
    saved.textContent = `${failure} ${error.message}`;
  }
}

async function save(verdict) {
  const body = { question: record.question, paragraphs: unjudged(), ...verdict };
  const { id, answer } = await call("POST", "feedback", body);
  places.replaceChildren();
  undo.dataset.id = id;
  undo.hidden = false;
  return answer ? `Saved the answer “${answer}”.` : "Saved that there is no answer.";
}

function occurrences(words, paragraphs) {
  const escaped = words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  const pattern = new RegExp(`(?<![\\p{sc=Latin}\\p{N}])${escaped}(?![\\p{sc=Latin}\\p{N}])`, "giu");
  return paragraphs.flatMap((own) => [...own.text.matchAll(pattern)].map((match) => ({ own, match })));
}

// A passage that the search missed joins those that were shown.
function saveAt({ own, match }) {
  const place = record.paragraphs.indexOf(own);
  const paragraphs = [...unjudged(), ...(place < 0 ? [{ title: own.title, text: own.text }] : [])];
  const start = lengthOf(own.text.slice(0, match.index));
  return save({ answer: match[0], paragraphs, paragraph: place < 0 ? paragraphs.length - 1 : place, start });
}

// Typed words may stand in several places, and only the reader knows which is meant.
async function saveTyped(words) {
  if (/^(yes|no)$/i.test(words)) return save({ answer: words });
  const shown = occurrences(words, record.paragraphs);
  const searches = [`${words} ${record.question}`, words].map((question) => call("POST", "search", { question }));
  const texts = new Set(record.paragraphs.map(({ text }) => text));
  const passages = (await Promise.all(searches)).flatMap(({ passages }) => passages);
  const missed = passages.filter(({ text }) => !texts.has(text) && texts.add(text));
  const found = [...shown, ...occurrences(words, missed)].slice(0, 20);
  if (!found.length) return save({ answer: words });
  if (found.length === 1) return saveAt(found[0]);
  const button = (place) => {
    const { own: { source, text }, match } = place;
    const end = match.index + match[0].length;
    const around = [text.slice(Math.max(match.index - 50, 0), match.index), text.slice(end, end + 50)];
    const onclick = () => reporting("Not saved.", () => saveAt(place)).then(() => undo.focus());
    const words = element("mark", {}, match[0]);
    return element("button", { type: "button", onclick }, `${source}: …${around[0]}`, words, `${around[1]}…`);
  };
  places.replaceChildren(...found.map(button));
  places.firstChild.focus();
  return "These words stand in several places. Choose the right one.";
}

feedback?.addEventListener("click", ({ target }) => {
  const { verdict } = target.dataset;
  if (!verdict) return;
  const { answer, paragraph, start } = record;
  const paragraphs = record.paragraphs.map(({ source, ...rest }) => rest);
  const other = { answer: verdict === "none" ? "" : verdict };
  correction.classList.remove("marking");
  reporting("Not saved.", () => save(verdict === "right" ? { answer, paragraphs, paragraph, start } : other));
});
feedback?.addEventListener("submit", (event) => {
  event.preventDefault();
  const words = span.value.trim();
  if (words) reporting("Not saved.", () => (marked?.shown === words ? save(marked.verdict) : saveTyped(words)));
});
undo?.addEventListener("click", () =>
  reporting("Not undone.", async () => {
    await call("DELETE", `feedback/${undo.dataset.id}`);
    span.focus();
    undo.hidden = true;
    return "Undone. No verdict on this question is saved.";
  }),
);
document.addEventListener("keydown", ({ key }) => key === "Escape" && correction?.classList.remove("marking"));
document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  if (!feedback || selection.isCollapsed) return;
  const range = selection.getRangeAt(0).cloneRange();
  const node = range.startContainer;
  const quote = (node.closest ? node : node.parentElement).closest("[data-passage]");
  if (!quote) return;
  if (!quote.contains(range.endContainer)) range.setEnd(quote, quote.childNodes.length);
  const answer = range.toString();
  range.setEnd(node, range.startOffset);
  range.setStart(quote, 0);
  const start = Number(quote.dataset.start) + lengthOf(range.toString());
  span.value = answer.replace(/\s+/g, " ").trim();
  marked = { shown: span.value, verdict: { answer, paragraph: Number(quote.dataset.passage), start } };
  correction.classList.add("marking");
});
