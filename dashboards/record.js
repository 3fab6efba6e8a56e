// Shows the steps that the recorder lists, and reports when each was on the screen.

const CIRCLE_PX = [300, 8]; // device pixels, on the paper's screen of 2560 across
const ANSWER_MS = 3000;
const STALL_MS = 250; // a longer wait for a display frame spoils the step
const ANSWERS = { ArrowLeft: "L", ArrowRight: "R" };
const element = (id) => document.getElementById(id);
const [dot, letter, panel, go] = ["dot", "letter", "panel", "go"].map(element);

class Paused extends Error {}
class Stalled extends Error {}

let clockOffset = 0; // from this page's clock to the recorder's, in seconds
let lastFrame = 0;
let answer = null;
let sizeAtStart = "";
let reports = Promise.resolve();
let problem = null;

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const reply = await fetch(path, body && { ...post, body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ problem: "The recorder has stopped. What it recorded is saved." }));
  if (reply.problem) throw new Error(reply.problem);
  return reply;
}

// The quickest of several round trips bounds the error best.
async function setClock() {
  let quickest = Infinity;
  for (let trip = 0; trip < 8; trip++) {
    const sent = performance.now();
    const { now_s } = await call("clock");
    const taken = performance.now() - sent;
    if (taken < quickest) [quickest, clockOffset] = [taken, now_s - (sent + taken / 2) / 1000];
  }
}

const size = () => [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));

async function frame() {
  const previous = lastFrame;
  lastFrame = await new Promise(requestAnimationFrame);
  if (problem) throw problem;
  if (usesScreen && (!document.fullscreenElement || `${size()}` !== sizeAtStart)) {
    throw new Paused("The page must fill the screen.");
  }
  if (lastFrame - previous > STALL_MS) throw new Stalled();
}

// From the present display frame to the first that is `ms` later, in the recorder's time.
async function hold(ms, draw = () => {}) {
  const start = lastFrame;
  while (lastFrame - start < ms) {
    if (draw((lastFrame - start) / ms)) break;
    await frame();
  }
  return { start_s: start / 1000 + clockOffset, end_s: lastFrame / 1000 + clockOffset };
}

function clear() {
  dot.hidden = letter.hidden = panel.hidden = true;
  document.body.className = "showing";
}

function place(shape, [x, y]) {
  Object.assign(shape.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  shape.hidden = false;
}

function say(title, message = "") {
  clear();
  document.body.className = "";
  element("title").textContent = title;
  element("message").textContent = message;
  panel.hidden = false;
}

async function ask(title, message) {
  say(title, message);
  go.hidden = false;
  go.focus();
  await new Promise((resolve) => (go.onclick = resolve));
  go.hidden = true;
  go.textContent = "Continue (Space)";
  if (usesScreen && !document.fullscreenElement) {
    await document.documentElement.requestFullscreen();
    await new Promise((resolve) => setTimeout(resolve, 1000)); // the window takes time to grow
  }
  await setClock();
  lastFrame = await new Promise(requestAnimationFrame);
}

const SHOW = {
  async target(step) {
    const large = (CIRCLE_PX[0] * size()[0]) / 2560;
    const shrink = (share) => {
      const diameter = large + (CIRCLE_PX[1] - large) * share;
      dot.style.width = dot.style.height = `${diameter / devicePixelRatio}px`;
    };
    place(dot, step.place);
    await hold(step.before_ms, shrink);
    shrink(1);
    return hold(step.show_ms);
  },
  async letter(step) {
    answer = null;
    letter.textContent = step.text;
    place(letter, step.place);
    const times = await hold(step.show_ms);
    clear();
    await hold(ANSWER_MS, () => answer);
    return { ...times, answer };
  },
  flash(step) {
    document.body.classList.add("flash");
    return hold(step.show_ms);
  },
  sweep(step) {
    say(step.text, "Keep looking at the marker.");
    return hold(step.show_ms);
  },
  async prompt(step) {
    await ask("Ready?", step.text);
    return hold(0);
  },
};

// A step that the browser stalled in is shown again, since nobody knows what was on the screen.
async function show(step) {
  for (;;) {
    clear();
    try {
      return await SHOW[step.kind](step);
    } catch (error) {
      if (!(error instanceof Stalled)) throw error;
    }
  }
}

async function run() {
  await reports;
  problem = null;
  sizeAtStart = `${size()}`;
  const { next } = await call("start", { size_px: size() });
  await show({ kind: "rest", show_ms: usesScreen ? 500 : 0 });
  for (let index = next; index < steps.length; index++) {
    const shown = { index, ...(await show(steps[index])) };
    // In order, and without holding up the display.
    reports = reports.then(() => problem || call("shown", shown)).catch((e) => (problem = e));
    if (steps[index].after_ms) await show({ kind: "rest", show_ms: steps[index].after_ms });
  }
  await reports;
  if (problem) throw problem;
}

SHOW.rest = (step) => hold(step.show_ms);
addEventListener("keydown", (event) => (answer ??= ANSWERS[event.key] ?? null));

const { steps } = await call("steps");
const has = (kind) => steps.some((step) => step.kind === kind);
const usesScreen = has("target");
const ms = steps.reduce((sum, step) => sum + step.before_ms + step.show_ms + step.after_ms, 0);
const minutes = Math.max(Math.round(ms / 60000), 1);
for (const kind of ["target", "sweep", "flash"]) element(`for-${kind}`).hidden = !has(kind);

let waiting = [`About ${minutes} minute${minutes > 1 ? "s" : ""} of recording`];
while (waiting) {
  try {
    await ask(...waiting);
    await run();
    waiting = null;
  } catch (error) {
    waiting = [error instanceof Paused ? "Paused" : "Stopped", error.message];
  }
}
for (const advice of panel.querySelectorAll("[id^=for-]")) advice.hidden = true;
say("Finished", "The recording is saved. You can close this page.");
if (document.fullscreenElement) document.exitFullscreen();
