// Drawing the server's state. Names are only ever set as text, never as markup.

export const BACKGROUND = "background";
export const $ = (selector, within = document) => within.querySelector(selector);
export const cardOf = (number) => $(`#windows [data-number="${number}"]`);

const COLOURS = 7;
const WIDE_INTERVAL = 0.35;
const ENOUGH_RECORDINGS = 2;

const percent = (share) => `${Math.round(100 * share)}\u00a0%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const keyed = (state) => state.classes.map((one) => one.name).filter((name) => name !== BACKGROUND);

export const classOfKey = (state, key) => (key === "0" ? BACKGROUND : keyed(state)[key - 1]);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function named(state, name, tag = "span") {
  const place = keyed(state).indexOf(name);
  return element(tag, `class colour-${place < 0 ? "none" : place % COLOURS}`, element("bdi", "", name));
}

// An element that would not change is kept, and so are its focus and a click under way.
function fill(parent, children) {
  const old = [...parent.childNodes];
  const isSame = old.length === children.length && old.every((one, i) => one.isEqualNode(children[i]));
  if (!isSame) parent.replaceChildren(...children);
}

export function draw(state) {
  document.title = `${state.table}: soundscene label`;
  drawHeading(state);
  const numbers = state.windows.map((one) => one.number).join();
  if ($("#windows").dataset.numbers !== numbers) {
    $("#windows").dataset.numbers = numbers;
    $("#windows").replaceChildren(...state.windows.map((one) => newCard(state, one)));
  }
  for (const one of state.windows) drawVerdict(state, one);
  $("#next").classList.toggle("main", state.windows.every((one) => one.classes.length || one.isSkipped));
  $("#next").hidden = !state.windows.length && !state.isGrowing;
  $("#undo").disabled = !state.canUndo;
  fill($("#known"), state.classes.map(({ name }) => new Option(name)));
  drawCounts(state);
  drawAccuracy(state);
}

export function drawChoice(state, chosen) {
  for (const card of $("#windows").children) card.ariaCurrent = card === cardOf(chosen?.number);
  fill($("#chips"), [...keyed(state), BACKGROUND].map((name, place) => {
    const chip = named(state, name, "button"), key = name === BACKGROUND ? 0 : place + 1;
    if (key < 10) chip.append(element("kbd", "", key));
    Object.assign(chip.dataset, { do: "toggle", name });
    chip.ariaPressed = Boolean(chosen?.classes.includes(name));
    return chip;
  }));
}

function drawHeading(state) {
  const source = `${state.isWhole ? "all" : "a sample of"} ${counted(state.sampled, "window")}`;
  let texts = ["What do you hear?", `Between them, these cover the sounds in ${source}. Play one, then name it.`];
  if (!state.windows.length) {
    const more = state.isGrowing ? "More are on their way." : "Run soundscene label again for a new sample.";
    texts = ["Every window has an answer", state.isWhole ? "The table is ready for soundscene train." : more];
  } else if (state.like !== null) texts = ["More like this one", `The first window, then those most like it among ${source}.`];
  else if (state.windows.some((one) => one.guess.length)) texts[1] = `Of ${source}, these would teach the model most.`;
  if (state.slowing > 1) texts[1] += ` Ultrasound is played ${state.slowing} times slower.`;
  [$("#heading").textContent, $("#purpose").textContent] = texts;
}

function newCard(state, { number, file, start, end, clock }) {
  const card = $("#card").content.firstElementChild.cloneNode(true);
  card.dataset.number = number;
  $("img", card).src = `picture/${number}`;
  $(".picture", card).ariaLabel = `Play ${file} from ${start} s`;
  $(".length", card).textContent = `${+(end - start).toFixed(2)} s`;
  $(".marks", card).append(...state.marks.map(([hertz, place]) => {
    const mark = element("span", "", hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`);
    mark.style.bottom = `${100 * place}%`;
    return mark;
  }));
  const [, day, time, offset] = clock.match(/(.*)T(.{8})(.*)/) ?? [];
  const style = { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };
  $(".when b", card).textContent = time ?? "";
  $(".when span", card).textContent = day
    ? `${new Date(day).toLocaleDateString("en-GB", style)}${offset && `, UTC${offset.replace("+00:00", "")}`}`
    : "No clock time";
  $(".file", card).textContent = `${file} at\u00a0${position(start)}`;
  return card;
}

function position(seconds) {
  const pad = (number) => String(number).padStart(2, "0"), minutes = Math.floor(seconds / 60);
  const whole = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${pad(minutes % 60)}`;
  return `${whole}:${pad(Math.floor(seconds % 60))}`;
}

function drawVerdict(state, { number, classes, isSkipped, guess }) {
  const card = cardOf(number);
  let parts = classes.map((name) => named(state, name));
  if (isSkipped) parts = [element("span", "aside", "Skipped")];
  else if (!classes.length && guess.length) {
    parts = [element("button", "guess", "Guess: ", element("bdi", "", guess.join(" + ")), element("kbd", "", "G"))];
    parts[0].dataset.do = "accept";
  } else if (!classes.length) parts = [element("span", "aside", "Not named yet")];
  fill($(".verdict", card), parts);
  card.classList.toggle("skipped", isSkipped);
}

function drawCounts(state) {
  const skipped = state.skipped ? `, ${state.skipped} skipped` : "";
  $("#saved").textContent = state.labelled
    ? `${counted(state.labelled, "window")} saved in ${state.table}${skipped}.`
    : `Each answer will be saved at once in ${state.table}.`;
  $("#counts").hidden = !state.classes.length;
  fill($("#counts tbody"), state.classes.map(({ name, windows }) => {
    const place = state.accuracy?.classes.indexOf(name);
    const shares = ["recall", "precision"].map((kind) => state.accuracy?.measured[kind][place]);
    const rename = element("button", "quiet", "Rename");
    rename.dataset.rename = name;
    rename.ariaLabel = `Rename ${name}`;
    const cells = [windows, ...shares.map((share) => (share == null ? "–" : percent(share))), rename];
    return element("tr", "", element("th", "", named(state, name)), ...cells.map((cell) => element("td", "", cell)));
  }));
  const few = state.classes.filter((one) => one.windows && one.recordings < ENOUGH_RECORDINGS);
  $("#advice").textContent = few.length && state.windows.some((one) => one.guess.length)
    ? `Heard in only one recording: ${few.map((one) => one.name).join(", ")}. “More like it” finds others.`
    : "";
}

function drawAccuracy({ accuracy, isMeasuring, problems, labelled }) {
  $("#accuracy").hidden = !labelled;
  $("#accuracy").ariaBusy = isMeasuring;
  const caveats = accuracy?.measured.caveats ?? [];
  $("#caveats").hidden = !caveats.length;
  $("#caveats summary").textContent = counted(caveats.length, "caveat");
  fill($("#caveats ul"), caveats.map((text) => element("li", "", text)));
  fill($("#problems"), problems.map((text) => element("li", "", text)));
  if (!accuracy) {
    $("#score").textContent = isMeasuring ? "Measuring the accuracy…" : "No accuracy yet";
    $("#meaning").textContent = "It takes two classes, each from two different recordings or more.";
    return;
  }
  const { measured, recordings } = accuracy;
  const [score, unit] = measured.accuracy === null
    ? [measured.mean_average_precision, "mean average precision"] : [measured.accuracy, "right"];
  const [low, high] = measured.interval ?? [];
  const isRough = high - low > WIDE_INTERVAL;
  const range = measured.interval
    ? `${isRough ? "Too early to rely on" : "95\u00a0% interval"}: ${percent(low)} to ${percent(high)}` : "";
  $("#score").classList.toggle("rough", isRough);
  $("#score").replaceChildren(element("strong", "", percent(score)), ` ${unit}`, element("span", "aside", range));
  $("#meaning").textContent =
    `Tested on ${counted(measured.clips, "window")} from ${counted(recordings, "separate recording")}, each by a model that had ` +
    "not heard its recording. Chosen windows are harder than usual ones, so the recordings as a whole will " +
    "often score higher.";
}
