// All that a host does for a model from `soundscene export`: mix down, resample and cut windows.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";

ort.env.wasm.numThreads = 1;
const logit = (p) => Math.log((p + 1e-30) / (1 - p + 1e-8));

/** The model in an ONNX file's bytes: its metadata, and `run` for one window of samples. */
export async function load(bytes) {
  const session = await ort.InferenceSession.create(bytes);
  const metadata = metadataOf(bytes);
  if (!metadata.window_samples) throw new Error("this file was not written by soundscene export");
  async function run(window) {
    const waveform = new ort.Tensor("float32", window, [1, window.length]);
    const { probabilities, familiar, silent } = await session.run({ waveform });
    return {
      probabilities: [...probabilities.data],
      familiar: Boolean(familiar.data[0]),
      silent: Boolean(silent.data[0]),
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

/** [start, window] every `hop`, the last aligned with the end. A short clip is repeated. */
export function* windows(samples, length, hop) {
  const last = Math.max(0, samples.length - length);
  for (let next = 0; next < last + hop; next += hop) {
    const start = Math.min(next, last);
    yield [start, Float32Array.from({ length }, (_, i) => samples[(start + i) % samples.length])];
  }
}

/** A detector's verdict on a moment, from the mean logits of the windows that hear it. */
export function joined(verdicts) {
  const meanLogit = (index) =>
    verdicts.reduce((sum, one) => sum + logit(one.probabilities[index]), 0) / verdicts.length;
  return {
    probabilities: verdicts[0].probabilities.map((_, i) => 1 / (1 + Math.exp(-meanLogit(i)))),
    familiar: verdicts.some((one) => one.familiar),
    silent: verdicts.some((one) => one.silent),
  };
}

/**
 * Takes a detector's joined verdicts in turn, and calls `onFound(verdict, index)` for each that is in
 * an event of that class. An event's faint beginning is found only once it reaches the threshold.
 */
export function eventFinder({ thresholds, release }, onFound) {
  const runs = thresholds.map(() => ({ waiting: [], isEvent: false }));
  return (verdict) =>
    thresholds.forEach((threshold, index) => {
      const [p, run] = [verdict.probabilities[index], runs[index]];
      if (verdict.silent || logit(p) < logit(threshold) - release) {
        runs[index] = { waiting: [], isEvent: false };
        return;
      }
      run.waiting.push(verdict);
      run.isEvent ||= p >= threshold;
      if (run.isEvent) for (const one of run.waiting.splice(0)) onFound(one, index);
    });
}

/** Calls `onWindow(start, window)` every `hop` samples of the microphone. Returns what stops it. */
export async function listen(rate, length, hop, onWindow) {
  // The model was trained on plain recordings, which a browser's voice processing would alter.
  const plain = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio: plain });
  const context = new AudioContext({ sampleRate: rate });
  await context.audioWorklet.addModule(new URL("windower.js", import.meta.url));
  const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
  const processorOptions = { length, hop };
  const node = new AudioWorkletNode(context, "windower", { ...mono, processorOptions });
  node.port.onmessage = ({ data }) => onWindow(...data);
  context.createMediaStreamSource(stream).connect(node);
  return () => {
    stream.getTracks().forEach((track) => track.stop());
    return context.close();
  };
}

// onnxruntime-web does not give a model's metadata, which is field 14 of the protobuf message.
function metadataOf(bytes) {
  const text = new TextDecoder();
  const entries = fields(bytes)
    .filter(([number]) => number === 14)
    .map(([, entry]) => fields(entry).map(([, value]) => text.decode(value)));
  return Object.fromEntries(entries.map(([key, value]) => [key, JSON.parse(value)]));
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
