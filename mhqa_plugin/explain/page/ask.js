
// Sends feedback. The page asks, and follows its links, without any script.

const ask = document.getElementById("ask");
ask?.addEventListener("submit", () => ask.setAttribute("aria-busy", true));
addEventListener("pageshow", () => {
  ask?.removeAttribute("aria-busy");
  ask?.reset();
});

const feedback = document.getElementById("feedback");
const span = document.getElementById("span");
let sent = "";
let marked = null;

async function send(answer, keepsEvidence) {
  const { question, paragraphs } = JSON.parse(feedback.dataset.record);
  const kept = keepsEvidence ? paragraphs : paragraphs.map(({ title, text }) => ({ title, text }));
  const paragraph = keepsEvidence ? JSON.parse(feedback.dataset.record).paragraph : marked;
  const body = JSON.stringify({ question, paragraphs: kept, answer, paragraph });
  if (body === sent) return;
  sent = body;
  const status = document.getElementById("saved");
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("feedback", { method: "POST", headers, body });
    if (!response.ok) throw new Error((await response.json()).error);
    status.textContent = answer ? `Saved the answer “${answer}”.` : "Saved that there is no answer.";
  } catch (error) {
    sent = "";
    status.textContent = `Not saved. ${error.message}`;
  }
}

feedback?.addEventListener("click", ({ target }) => {
  const { verdict } = target.dataset;
  if (verdict === "right") send(JSON.parse(feedback.dataset.record).answer, true);
  if (verdict === "none") send("", false);
});
feedback?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (span.value.trim()) send(span.value.trim(), false);
});
document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const text = selection.toString().replace(/\s+/g, " ").trim();
  const passage = selection.anchorNode?.parentElement?.closest("[data-passage]");
  if (!(span && text && passage)) return;
  span.value = text;
  marked = Number(passage.dataset.passage);
});
