// The page's controls and its table. What a host needs is in model.js.
import { decode, eventFinder, listen, load, pooled, windows } from "./model.js";

const MOST_LIVE_ROWS = 50;
const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
const marked = (text, familiar) => (familiar ? text : `${text}, unfamiliar`);
let model, stopListening;

function describe({ probabilities, familiar, silent }) {
  const best = Math.max(...probabilities);
  const label = `${model.classes[probabilities.indexOf(best)]} (${Math.round(100 * best)} %)`;
  return silent ? "silent" : marked(label, familiar);
}

/** Turns windows' verdicts into rows: a detector's events, or a classifier's windows. */
function rowMaker(onRow, clipSamples = Infinity) {
  if (model.thresholds) {
    const onEvent = ({ start, end, label, familiar }) =>
      onRow([start, end, marked(label, familiar)]);
    return eventFinder(model, onEvent, clipSamples);
  }
  const seconds = (samples) => Math.min(samples, clipSamples) / model.sample_rate;
  const add = (start, verdict) =>
    onRow([seconds(start), seconds(start + model.window_samples), describe(verdict)]);
  return { add, finish() {} };
}

function show([start, end, heard], place) {
  const row = element("rows").insertRow(place);
  for (const text of [`${start.toFixed(2)} s`, `${end.toFixed(2)} s`, heard]) {
    row.insertCell().textContent = text;
  }
}

async function reset() {
  await stopListening?.();
  element("rows").replaceChildren();
}

function handle(id, type, action) {
  element(id).addEventListener(type, async ({ target }) => {
    if (target.files?.length === 0) return;
    const file = target.files?.[0];
    // Or choosing the same recording again would do nothing.
    if (id !== "recording") element("recording").value = "";
    element("sources").disabled = element("model").disabled = true;
    await action(file).catch((error) => say(`${file?.name ?? "Microphone"}: ${error.message}`));
    element("sources").disabled = !model;
    element("model").disabled = false;
  });
}

handle("model", "change", async (file) => {
  await reset();
  model = null;
  model = await load(new Uint8Array(await file.arrayBuffer()));
  say(`Ready. The model knows: ${model.classes.join(", ")}.`);
});

handle("recording", "change", async (file) => {
  await reset();
  say(`Labelling ${file.name}…`);
  const samples = await decode(await file.arrayBuffer(), model.sample_rate);
  const [rows, verdicts] = [[], []];
  const maker = rowMaker((row) => rows.push(row), samples.length);
  for (const [start, window] of windows(samples, model)) {
    const verdict = await model.run(window);
    maker.add(start, verdict);
    if (!model.thresholds) verdicts.push(verdict);
    say(`Labelling ${file.name}… ${Math.round((100 * start) / samples.length)} %`);
    await new Promise((resolve) => setTimeout(resolve)); // Lets the browser draw.
  }
  maker.finish();
  for (const row of rows.sort(([a], [b]) => a - b)) show(row, -1);
  const events = `${rows.length} event${rows.length === 1 ? "" : "s"}`;
  say(`Labelled ${file.name}: ${model.thresholds ? events : describe(pooled(verdicts))}.`);
});

handle("microphone", "click", async () => {
  if (stopListening) return stopListening();
  await reset();
  const maker = rowMaker((row) => {
    show(row, 0);
    element("rows").rows[MOST_LIVE_ROWS]?.remove();
  });
  const stop = await listen(model, async (start, window) => {
    const verdict = await model.run(window);
    maker.add(start, verdict);
    if (!model.thresholds) return;
    const heard = model.classes.filter((_, i) => verdict.probabilities[i] >= model.thresholds[i]);
    say(`Listening. Now: ${heard.join(", ") || "none of the classes"}.`);
  });
  stopListening = async () => {
    stopListening = null;
    await stop();
    maker.finish();
    element("microphone").textContent = "Listen to the microphone";
    say("Stopped.");
  };
  element("microphone").textContent = "Stop";
  say(`Listening. A verdict needs ${(model.window_samples / model.sample_rate).toFixed(1)} s.`);
});
