// Classifies text as it is typed. The URL holds the text, and the `id` once the paper is published.

import { postJson } from "../api.js";
import { createEmptyState, createErrorMessage, createHeading } from "../components.js";
import { h } from "../dom.js";
import { createExplanation, createModelCards } from "../explanation.js";
import { createPublicationPanel } from "../publication.js";
import { getParameter, setParameters } from "../router.js";

const DEBOUNCE_MS = 250;
// A model-written example, not a real paper.
const EXAMPLE = {
  title: "Finding botnets in encrypted traffic with graph neural networks",
  abstract:
    "Intrusion detection systems that inspect packets are blind once network traffic is encrypted. We model the hosts " +
    "of a campus network as a graph, and train a graph neural network to spot the command channels of botnets from " +
    "timing alone. Federated learning lets several operators share the model without sharing their logs, and " +
    "differential privacy bounds what it reveals. The classifier finds more malware than random forests and " +
    "support vector machines, and warns of denial-of-service attacks earlier.",
};

export default function mountTryIt(main, signal) {
  const inputs = { title: h("input", { type: "text" }), abstract: h("textarea", { rows: 9 }), authors: h("input", { type: "text" }) };
  const [explanation, modelCards] = [h("div.explanation"), h("div.stack.model-cards")];
  const publication = createPublicationPanel(readPaper, signal);
  const createResetButton = (label, values) => h("button.button.quiet", { type: "button", onclick: () => startNewPaper(values) }, label);
  const form = h(
    "form.card.try",
    { onsubmit: onSubmit, oninput: onInput },
    h("label", "Title", inputs.title),
    h("label", "Abstract", inputs.abstract),
    h("label", h("span", "Authors ", h("span.note", "optional, separated by semicolons")), inputs.authors),
    h("div.tags", h("button.button.primary", "Classify"), createResetButton("Use an example", EXAMPLE), createResetButton("New paper", {})),
    publication.element,
  );
  main.append(createHeading("Try it", "The server stores nothing unless you publish the paper."), h("div.columns.narrow-first.try-layout", form, explanation, modelCards));

  let requestCount = 0;
  let debounceTimer;
  signal.addEventListener("abort", () => clearTimeout(debounceTimer));

  /** Return null if there is no text. */
  function readPaper() {
    const [title, abstract] = [inputs.title.value, inputs.abstract.value];
    const authors = inputs.authors.value.split(";").map((name) => name.trim()).filter(Boolean);
    return (title + abstract).trim() ? { title, abstract, authors } : null;
  }

  function saveText() {
    setParameters(Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value])));
    publication.update();
  }

  function startNewPaper(values) {
    for (const [name, input] of Object.entries(inputs)) input.value = values[name] ?? "";
    setParameters({ id: "" });
    classifyPaper();
  }

  function onSubmit(event) {
    event.preventDefault();
    classifyPaper();
  }

  function onInput() {
    saveText();
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(classifyPaper, DEBOUNCE_MS);
  }

  async function classifyPaper() {
    saveText();
    const [requestNumber, paper] = [++requestCount, readPaper()];
    const response = paper && (await postJson("explain", paper).catch((error) => error));
    if (requestNumber !== requestCount) return;
    const prompt = h("div.card", createEmptyState("Paste a title and an abstract", "Its topics appear here as you type, with the words that suggested them."));
    explanation.replaceChildren(...(response?.event ? createExplanation(response, paper) : [response ? createErrorMessage(response) : prompt]));
    modelCards.replaceChildren(...(response?.event ? createModelCards(response.event) : []));
  }

  for (const [name, input] of Object.entries(inputs)) input.value = getParameter(name);
  classifyPaper();
}
