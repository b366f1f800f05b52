// All that a host does for a model from `soundscene export`: prepare windows, and join verdicts.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";

ort.env.wasm.numThreads = 1;

/** The model in an ONNX file's bytes: its metadata, and `run` for one window of samples. */
export async function load(bytes) {
  const metadata = metadataOf(bytes);
  if (!metadata.window_samples) {
    throw new Error("is not an export. Make one with: soundscene export MODEL.scene -o MODEL.onnx");
  }
  const session = await ort.InferenceSession.create(bytes);
  if (metadata.thresholds && !session.outputNames.includes("levels")) {
    throw new Error("is an older detector. For its events, train it again and export it.");
  }
  async function run(window) {
    const waveform = new ort.Tensor("float32", window, [1, window.length]);
    const { probabilities, familiar, silent, levels } = await session.run({ waveform });
    return {
      probabilities: [...probabilities.data],
      familiar: Boolean(familiar.data[0]),
      silent: Boolean(silent.data[0]),
      levels: levels?.data,
      weight: metadata.weigh_by_power ? variance(window) : 1,
    };
  }
  return { ...metadata, run };
}

/** An audio file's bytes as mono samples at `rate`. The browser resamples as it decodes. */
export async function decode(buffer, rate) {
  const audio = await new OfflineAudioContext(1, 1, rate).decodeAudioData(buffer);
  const mono = new Float32Array(audio.length);
  for (let channel = 0; channel < audio.numberOfChannels; channel++) {
    audio.getChannelData(channel).forEach((x, i) => (mono[i] += x / audio.numberOfChannels));
  }
  return mono;
}

/** [start, window] every hop, and a last one at the end if it adds over 0.05 s. */
export function* windows(samples, { window_samples: length, hop_samples: hop, sample_rate: rate }) {
  const at = (start) =>
    Float32Array.from({ length }, (_, i) => samples[(start + i) % samples.length]);
  const last = Math.max(0, samples.length - length); // A short clip is repeated.
  for (let start = 0; start <= last; start += hop) yield [start, at(start)];
  if (last % hop > 0.05 * rate) yield [last, at(last)];
}

/** A classifier's verdict on a whole clip: the weighted geometric mean of its windows of sound. */
export function pooled(verdicts) {
  const heard = verdicts.filter((one) => !one.silent);
  if (!heard.length) return verdicts[0];
  const mean = (of) =>
    sum(heard.map((one) => one.weight * of(one))) / sum(heard.map((one) => one.weight));
  const odds = heard[0].probabilities.map((_, i) =>
    Math.exp(mean((one) => Math.log(one.probabilities[i] + 1e-45))),
  );
  const probabilities = odds.map((own) => own / sum(odds));
  return { probabilities, familiar: mean((one) => one.familiar) >= 0.5, silent: false };
}

/**
 * Calls `onEvent({ label, start, end, familiar })`, in seconds, as each of a detector's events ends.
 * `add` each window's start and verdict in turn, and then `finish`.
 */
export function eventFinder(model, onEvent, clipSamples = Infinity) {
  const { classes, window_samples: length, sample_rate: rate } = model;
  const runs = new Map();
  let latest,
    reached = 0;

  function step(levels, familiar) {
    classes.forEach((label, index) => {
      const { start = reached, peak = 0, votes = 0 } = runs.get(label) ?? {};
      runs.delete(label);
      if (levels[index]) {
        runs.set(label, {
          start,
          peak: Math.max(peak, levels[index]),
          votes: votes + (familiar ? 1 : -1),
        });
      } else if (peak === 2) {
        onEvent({ label, start: start / rate, end: reached / rate, familiar: votes >= 0 });
      }
    });
  }

  function decide({ start, levels, familiar }, until) {
    const frames = levels.length / classes.length;
    for (let frame = 0; frame < frames; frame++) {
      const end = Math.min(start + ((frame + 1) * length) / frames, until, clipSamples);
      if (end <= reached) continue;
      step(levels.subarray(frame * classes.length), familiar);
      reached = end;
    }
  }

  return {
    add: (start, verdict) => decide((latest = { ...verdict, start }), start + 0.75 * length),
    finish() {
      if (latest) decide(latest, Infinity);
      step([]);
    },
  };
}

/** Calls `onWindow(start, window)` for every hop of the microphone. Returns what stops it. */
export async function listen(model, onWindow) {
  // The model was trained on plain recordings, which a browser's voice processing would alter.
  const plain = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio: plain });
  const context = new AudioContext({ sampleRate: model.sample_rate });
  await context.audioWorklet.addModule(new URL("windower.js", import.meta.url));
  const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
  const processorOptions = { length: model.window_samples, hop: model.hop_samples };
  const node = new AudioWorkletNode(context, "windower", { ...mono, processorOptions });
  node.port.onmessage = ({ data }) => onWindow(...data);
  context.createMediaStreamSource(stream).connect(node);
  return () => {
    node.port.onmessage = null;
    stream.getTracks().forEach((track) => track.stop());
    return context.close();
  };
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

function variance(samples) {
  const mean = sum(samples) / samples.length;
  return sum(samples.map((x) => (x - mean) ** 2)) / samples.length;
}

// onnxruntime-web does not give a model's metadata, which is field 14 of the protobuf message.
function metadataOf(bytes) {
  const text = new TextDecoder();
  try {
    const entries = fields(bytes)
      .filter(([number]) => number === 14)
      .map(([, entry]) => fields(entry).map(([, value]) => text.decode(value)));
    return Object.fromEntries(entries.map(([key, value]) => [key, JSON.parse(value)]));
  } catch {
    return {}; // It is some other file.
  }
}

function fields(bytes) {
  let at = 0;
  const varint = () => (bytes[at] & 128 ? (bytes[at++] & 127) + 128 * varint() : bytes[at++]);
  const found = [];
  while (at < bytes.length) {
    const [tag, value] = [varint(), varint()];
    if ((tag & 7) === 2) found.push([tag >> 3, bytes.subarray(at, (at += value))]);
  }
  return found;
}
