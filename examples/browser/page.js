// The page's controls and its table. What a host needs is in model.js.
import { decode, eventFinder, joined, listen, load, windows } from "./model.js";

const MOST_LIVE_ROWS = 50;
const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
let model, stopListening, findEvents;
let hearing = []; // The windows that hear the newest moment, each with its end.

function describe({ probabilities, familiar, silent, found }) {
  if (silent) return "silent";
  const heard = found.map((i) => `${model.classes[i]} (${Math.round(100 * probabilities[i])} %)`);
  return (heard.join(", ") || "none of the classes") + (familiar ? "" : ", unfamiliar");
}

function addClass(verdict, index) {
  verdict.found.push(index);
  verdict.row.cells[1].textContent = describe(verdict);
}

async function hear(start, window, place) {
  const began = performance.now();
  hearing.push({ ...(await model.run(window)), end: start + window.length });
  addRow(start, place, `${Math.round(performance.now() - began)} ms`);
}

function addRow(start, place, took = "") {
  hearing = hearing.filter(({ end }) => end > start + model.hop_samples / 2);
  const row = element("windows").insertRow(place);
  const verdict = { ...(findEvents ? joined(hearing) : hearing.at(-1)), row, found: [] };
  row.dataset.probabilities = JSON.stringify(verdict.probabilities);
  for (const text of [`${(start / model.sample_rate).toFixed(1)} s`, describe(verdict), took]) {
    row.insertCell().textContent = text;
  }
  if (findEvents) findEvents(verdict);
  else addClass(verdict, verdict.probabilities.indexOf(Math.max(...verdict.probabilities)));
}

function clear() {
  hearing = [];
  findEvents = model?.thresholds && eventFinder(model, addClass);
  element("windows").replaceChildren();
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
  clear();
  element("recording").value = ""; // Or choosing the same recording again would do nothing.
  model = null;
  model = await load(new Uint8Array(await file.arrayBuffer()));
  say(`Ready. The model knows: ${model.classes.join(", ")}.`);
});

handle("recording", "change", async (file) => {
  await stop();
  clear();
  say(`Labelling ${file.name}…`);
  const samples = await decode(await file.arrayBuffer(), model.sample_rate);
  const { window_samples: length, hop_samples: hop } = model;
  for (const [start, window] of windows(samples, length, hop)) {
    await hear(start, window, -1);
    await new Promise((resolve) => setTimeout(resolve)); // Lets the browser draw the row.
  }
  // A detector's last window also hears the moments after its first hop.
  const lastStart = Math.max(0, samples.length - length);
  for (let start = lastStart + hop; start + hop / 2 < samples.length; start += hop) addRow(start, -1);
  say(`Labelled ${file.name}.`);
});

handle("microphone", "click", async () => {
  if (stopListening) return stop().then(() => say("Stopped."));
  clear();
  const { sample_rate: rate, window_samples: length, hop_samples: hop } = model;
  stopListening = await listen(rate, length, hop, async (start, window) => {
    await hear(start, window, 0);
    element("windows").rows[MOST_LIVE_ROWS]?.remove();
  });
  element("microphone").textContent = "Stop";
  say(`Listening. A verdict needs ${(length / rate).toFixed(1)} s.`);
});
