// What the keys and buttons do. The server holds the answers; the page only knows which window is
// chosen. Actions run one after another, so that quick typing cannot label the wrong window.

import { $, BACKGROUND, cardOf, classOfKey, draw, drawChoice } from "./draw.js";

const POLL_MILLISECONDS = 1500;
const STOPPED = "The server has stopped. All that is marked here was saved. " +
  "Run soundscene label again, and open its new address.";

const player = new Audio();
let state, chosen, playing, isPollError, queue = Promise.resolve();

const current = () => state.windows.find((one) => one.number === chosen);
const isOpen = (one) => !one.classes.length && !one.isSkipped;

function enqueue(action, isPoll = false) {
  queue = queue.then(action).then(
    () => { if (!isPoll || isPollError) complain(""); },
    (error) => { complain(error.message); isPollError = isPoll; },
  );
}

function complain(message) {
  $("#error").textContent = message.replace(/^(\p{Ll})(?=\p{Ll}* )/u, (c) => c.toUpperCase());
  $("#error").hidden = !message;
  if (message) $("aside").scrollTo(0, 0);
  isPollError = false;
}

async function ask(action) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(action) };
  const response = await fetch("state", action ? post : {}).catch(() => { throw new Error(STOPPED); });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  if (JSON.stringify(reply) === JSON.stringify(state)) return;
  state = reply;
  draw(state);
  if (!current()) chosen = (state.windows.find(isOpen) ?? state.windows[0])?.number;
  drawChoice(state, current());
}

function choose(number, { play = $("#autoplay").checked } = {}) {
  chosen = number;
  drawChoice(state, current());
  const card = cardOf(number);
  if (!document.activeElement.matches("input:not([type=checkbox])")) card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
  if (card && play) start(); else player.pause();
}

function move(step) {
  const next = state.windows[state.windows.indexOf(current()) + step];
  if (next) choose(next.number);
}

function advance() {
  const later = state.windows.slice(state.windows.indexOf(current()) + 1);
  const next = later.find(isOpen) ?? state.windows.find(isOpen);
  if (next) return choose(next.number);
  player.pause();
  $("#next").scrollIntoView({ block: "nearest" });
}

function start() {
  playing?.classList.remove("playing");
  playing = cardOf(chosen);
  player.src = `sound/${chosen}`;
  player.play().catch((error) => {
    if (error.name === "NotSupportedError") complain("This window's sound could not be loaded.");
  });
}

function followPlayer() {
  playing?.classList.toggle("playing", !player.paused);
  playing?.style.setProperty("--played", player.currentTime / player.duration || 0);
  if (!player.paused) requestAnimationFrame(followPlayer);
}

// Background means none of the classes, so it and they exclude each other.
function joined(classes, added) {
  const kept = added.includes(BACKGROUND) ? [] : classes.filter((name) => name !== BACKGROUND);
  return [...kept, ...added];
}

async function newScreen(action) {
  document.body.classList.add("waiting");
  await ask(action).finally(() => document.body.classList.remove("waiting"));
  scrollTo(0, 0);
  choose((state.windows[action.do === "like" ? 1 : 0] ?? state.windows[0])?.number);
}

const answer = (classes) => ask({ do: "answer", number: chosen, classes });
const actions = {
  async only(classes) { await answer(classes); advance(); },
  add: (classes) => actions.only(joined(current().classes, classes)),
  toggle(name) {
    const { classes } = current();
    return answer(classes.includes(name) ? classes.filter((one) => one !== name) : joined(classes, [name]));
  },
  accept: () => !current().isSkipped && current().guess.length && actions.only(current().guess),
  async skip() { await ask({ do: "skip", number: chosen }); advance(); },
  like: () => newScreen({ do: "like", number: chosen }),
  suggest: () => newScreen({ do: "suggest" }),
  async undo() { await ask({ do: "undo" }); choose(state.undone ?? chosen, { play: false }); },
  play: () => (player.paused || playing !== cardOf(chosen) ? start() : player.pause()),
  previous: () => move(-1),
  next: () => move(1),
  up: () => move(-columnCount()),
  down: () => move(columnCount()),
};
const KEYS = {
  " ": "play", g: "accept", s: "skip", m: "like", n: "suggest", u: "undo",
  arrowleft: "previous", arrowright: "next", arrowup: "up", arrowdown: "down",
};

function columnCount() {
  return getComputedStyle($("#windows")).gridTemplateColumns.split(" ").length;
}

function run(name, ...values) {
  enqueue(() => (current() || ["undo", "suggest"].includes(name)) && actions[name](...values));
}

function pressDigit(key, isAdded) {
  enqueue(() => {
    const name = classOfKey(state, key);
    if (name && current()) return isAdded ? actions.toggle(name) : actions.only([name]);
  });
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  if (event.target === $("#name") && key === "escape") return event.target.blur();
  if (event.target.closest("dialog, input:not([type=checkbox])") || event.altKey) return;
  if ([" ", "enter"].includes(key) && event.target.matches("button, summary, input")) return;
  if (event.repeat && !key.startsWith("arrow")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z") return;
    run("undo");
  } else if (key === "enter") $("#name").focus();
  else if (Object.hasOwn(KEYS, key)) run(KEYS[key]);
  else if (digit) pressDigit(digit, event.shiftKey);
  else return;
  event.preventDefault();
});

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button"), number = target.closest("#windows li")?.dataset.number;
  if (detail) button?.blur();  // After a mouse click, the space bar should play and not click again.
  if (number) enqueue(() => Number(number) !== chosen && choose(Number(number), { play: false }));
  if (button?.matches(".picture")) run("play");
  if (button?.dataset.do) run(button.dataset.do, button.dataset.name);
  if (button?.dataset.rename) {
    $("#old-name").textContent = $("#new-name").value = button.dataset.rename;
    $("#renaming").showModal();
    $("#new-name").select();
  }
});

$("#naming").addEventListener("submit", (event) => {
  event.preventDefault();
  const classes = $("#name").value.split(";").filter((name) => name.trim());
  $("#name").value = "";
  $("#name").blur();
  if (classes.length) run("add", classes);
});

$("#renaming form").addEventListener("submit", (event) => {
  event.preventDefault();
  const action = { do: "rename", old: $("#old-name").textContent, new: $("#new-name").value };
  $("#renaming").close();
  enqueue(() => ask(action));
});
$("#cancel").addEventListener("click", () => $("#renaming").close());
player.addEventListener("play", followPlayer);

// This shows edits that were made to the table by hand, and the accuracy once it is measured.
function poll() {
  if (!state || !document.hidden) enqueue(() => ask(), true);
  queue.then(() => setTimeout(poll, POLL_MILLISECONDS));
}
poll();
