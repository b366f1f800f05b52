// The page's controls and its table. What a host needs is in model.js.
import { decode, listen, load, windows } from "./model.js";

const MOST_LIVE_ROWS = 50;
const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
let model, stopListening;

function describe({ probabilities, familiar, silent }) {
  if (silent) return "silent";
  // A detector has a threshold per class. A classifier names its most probable one.
  const least = (index) => model.thresholds?.[index] ?? Math.max(...probabilities);
  const heard = probabilities.flatMap((p, index) =>
    p >= least(index) ? `${model.classes[index]} (${Math.round(100 * p)} %)` : [],
  );
  return (heard.join(", ") || "none of the classes") + (familiar ? "" : ", unfamiliar");
}

async function addRow(start, window, place) {
  const began = performance.now();
  const verdict = await model.run(window);
  const took = `${Math.round(performance.now() - began)} ms`;
  const row = element("windows").insertRow(place);
  row.dataset.probabilities = JSON.stringify(verdict.probabilities);
  for (const text of [`${(start / model.sample_rate).toFixed(1)} s`, describe(verdict), took]) {
    row.insertCell().textContent = text;
  }
}

async function stop() {
  await stopListening?.();
  stopListening = null;
  element("microphone").textContent = "Listen to the microphone";
}

function handle(id, type, action) {
  element(id).addEventListener(type, async ({ target }) => {
    if (target.files?.length === 0) return;
    const file = target.files?.[0];
    element("sources").disabled = element("model").disabled = true;
    await action(file).catch((error) => say(`${file?.name ?? "Microphone"}: ${error.message}`));
    element("sources").disabled = !model;
    element("model").disabled = false;
  });
}

handle("model", "change", async (file) => {
  await stop();
  element("windows").replaceChildren();
  model = null;
  model = await load(new Uint8Array(await file.arrayBuffer()));
  say(`Ready. The model knows: ${model.classes.join(", ")}.`);
});

handle("recording", "change", async (file) => {
  await stop();
  element("windows").replaceChildren();
  say(`Labelling ${file.name}…`);
  const samples = await decode(await file.arrayBuffer(), model.sample_rate);
  for (const [start, window] of windows(samples, model.window_samples)) {
    await addRow(start, window, -1);
    await new Promise((resolve) => setTimeout(resolve)); // Lets the browser draw the row.
  }
  say(`Labelled ${file.name}.`);
});

handle("microphone", "click", async () => {
  if (stopListening) return stop().then(() => say("Stopped."));
  element("windows").replaceChildren();
  stopListening = await listen(model.sample_rate, model.window_samples, async (start, window) => {
    await addRow(start, window, 0);
    element("windows").rows[MOST_LIVE_ROWS]?.remove();
  });
  element("microphone").textContent = "Stop";
  say(`Listening. A verdict needs ${(model.window_samples / model.sample_rate).toFixed(1)} s.`);
});
