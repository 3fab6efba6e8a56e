// The designer: every edit redraws the boards at once, then the views, then the estimate and the model.
import { Board, FRONT, SIDE } from "./board.js";
import { menu, momentRows, partRows } from "./controls.js";
import { byId, dot, element, fill } from "./dom.js";
import { Draft } from "./draft.js";
import { showChecks, showConfirmed, showEarlier, showQuick, showViews } from "./results.js";

const REST_MS = 60; // without an edit, before the estimate starts
const MODEL_WAIT_MS = 1200;
const PROGRESS_MS = 500;
const tab = crypto.randomUUID();
const confirmed = new Map(); // by question, for as long as the tab is open

async function ask(route, body) {
  try {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ tab, ...body }) };
    const response = await fetch(`/designer/${route}`, request);
    if (response.status === 403) return { error: "The dashboard was started again. Open its new address in another tab, then carry on here." };
    return response.ok ? await response.json() : { error: "The server failed on this. The terminal says why." };
  } catch {
    return { error: "The server does not answer. Is simeye dashboard still running?" };
  }
}

// Runs `work` one call at a time; calls that arrive meanwhile become a single later one.
function coalesced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

class Designer {
  constructor(start) {
    this.start = start;
    this.root = byId("parts");
    this.draft = new Draft(start, (edited) => this.changed(edited));
    this.conditions = start.conditions[0];
    this.population = start.populations[0].value;
    byId("frame").parentElement.hidden = !start.frames.length;
    byId("population").parentElement.hidden = start.populations.length < 2;
    this.moment = { wearer: 0, yaw_deg: 0, pitch_deg: 0, pupil_mm: 4, closure: 0, slip_mm: [0, 0, 0] };
    this.quick = new Map();
    this.boards = [["front-board", FRONT], ["side-board", SIDE]].map(
      ([id, view]) => new Board(byId(id), view, this.draft, () => byId("snap").checked),
    );
    this.preview = coalesced(() => this.fetchPreview());
    this.model = coalesced(() => this.fetchModel());
    this.momentRows = momentRows(this.moment, () => this.conditions.lux, () => (this.redraw(), this.preview()));
    fill("moment", this.momentRows);
    this.wire();
    this.changed(true);
  }

  get gone() {
    return !this.root.isConnected;
  }

  // All that an error depends on. A figure is shown only beside the question that it answers.
  get question() {
    return JSON.stringify({ layout: { ...this.draft.layout, name: undefined }, conditions: this.conditions.value, population: this.population });
  }

  wire() {
    const { draft, start } = this;
    const clicks = {
      "add-camera": () => draft.add("camera"),
      "add-light": () => this.withLights(() => draft.add("light")),
      remove: () => draft.remove(),
      centre: () => draft.edit(null, () => delete draft.part.look_at_mm),
      undo: () => draft.undo(),
      redo: () => draft.redo(),
      revert: () => draft.become(start.layout),
      paired: ({ target: { checked } }) => this.withLights(() => draft.pairLights(checked)),
      confirm: () => (this.confirming ? ask("stop", { effort: "confirm" }) : this.confirm()),
      save: () => this.save(false),
      replace: () => this.save(true),
    };
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
    byId("name").addEventListener("input", ({ target }) => draft.edit("name", (layout) => (layout.name = target.value)));
    const files = Object.entries(start.layouts).map(([name, value]) => ({ name, value }));
    this.menus = [
      menu(byId("open"), [{ name: "a layout…", value: "" }, ...files], () => "", ({ value }) => value && location.assign(value)),
      menu(byId("frame"), start.frames, () => draft.layout.frame, ({ value }) => draft.edit(null, (layout) => (layout.frame = value))),
      menu(byId("population"), start.populations, () => this.population, ({ value }) => {
        this.population = value;
        this.changed(true);
      }),
      menu(byId("conditions"), start.conditions, () => this.conditions.value, (choice) => {
        this.conditions = choice;
        this.changed(true);
      }),
    ];
    document.onkeydown = (event) => {
      const typing = ["text", "number"].includes(event.target.type);
      if (this.gone || typing || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      event.shiftKey ? draft.redo() : draft.undo();
    };
  }

  // The lights that follow cameras are the server's to place, and its last answer may be out of date.
  async withLights(action) {
    const { parts } = this.draft.layout.light ? { parts: this.draft.built } : await ask("preview", JSON.parse(this.question));
    if (this.gone) return;
    if (!parts) return this.redraw();
    this.draft.built = parts;
    action();
  }

  changed(edited) {
    this.redraw();
    if (!edited) return;
    fill("saved");
    byId("replace").hidden = true;
    if (this.question === this.asked) return;
    this.asked = this.question;
    this.edited = true;
    clearTimeout(this.resting);
    byId("quick").classList.add("stale");
    this.showConfirmations();
    this.preview();
  }

  redraw() {
    const { draft, start } = this;
    const { kind, index } = draft.selected;
    if (this.inspected !== kind + index) {
      this.inspected = kind + index;
      document.activeElement.closest("#inspector") && document.activeElement.blur();
      this.partRows = partRows(draft);
      fill("inspector", this.partRows);
    }
    [...this.partRows, ...this.momentRows].forEach((row) => row.refresh());
    this.menus.forEach((refresh) => refresh());
    this.boards.forEach((board) => board.draw());
    this.listParts();
    byId("name").value = draft.layout.name;
    byId("paired").checked = !draft.layout.light;
    byId("undo").disabled = !draft.past.length;
    byId("redo").disabled = !draft.future.length;
    byId("centre").disabled = !draft.part.look_at_mm;
    byId("remove").disabled = kind === "camera" && draft.layout.camera.length === 1;
    for (const each of ["camera", "light"]) byId(`add-${each}`).disabled = draft.layout[each]?.length >= start.most[each];
  }

  // The buttons are kept where they can be: one that is replaced under the pointer loses its click.
  listParts() {
    const { draft } = this;
    const names = JSON.stringify(draft.entries.map((entry) => [entry.kind, entry.part.name, draft.colour(entry)]));
    if (names !== this.listed) {
      this.listed = names;
      fill("parts", draft.entries.map((entry) =>
        element("button", { class: "chip", click: () => draft.select(entry) }, dot(draft.colour(entry)), entry.part.name)));
    }
    draft.entries.forEach((entry, place) => {
      const { classList } = this.root.children[place];
      classList.toggle("current", draft.isSelected(entry));
      classList.toggle("faulty", draft.built.some((part) => part.fault && part.kind === entry.kind && part.name === entry.part.name));
    });
  }

  async fetchPreview() {
    const { question, edited } = this;
    this.edited = false;
    const body = JSON.parse(question);
    const frame = JSON.stringify(body.layout.frame);
    if (frame !== this.outlined) {
      const outlines = await ask("board", body);
      if (outlines.seats) {
        [this.outlined, this.draft.seats] = [frame, outlines.seats];
        this.boards.forEach((board) => board.setOutlines(outlines));
      }
    }
    const answer = await ask("preview", { ...body, moment: this.moment, edited });
    if (this.gone) return;
    this.draft.built = answer.parts ?? this.draft.built;
    byId("live-views").classList.toggle("stale", !answer.views);
    if (answer.views) showViews(answer.views, this.start.colours);
    showChecks(answer);
    this.redraw();
    if (edited && !this.edited) this.resting = setTimeout(() => this.estimate(question), REST_MS);
  }

  async estimate(question) {
    if (this.gone) return;
    if (!this.shown) showQuick({});
    // Drawing in 3D competes with the estimate, so it waits for it, unless that takes long.
    const patience = setTimeout(this.model, MODEL_WAIT_MS);
    const answer = this.quick.get(question) ?? (await ask("estimate", JSON.parse(question)));
    clearTimeout(patience);
    if (answer.score) this.quick.set(question, answer);
    if (this.gone || answer.stopped || question !== this.question) return;
    const comparable = this.shown?.conditions === this.conditions && this.shown.population === this.population;
    showQuick(answer.error ? { skipped: "No estimate until the problem below is fixed." } : answer, comparable && this.shown);
    if (answer.error) showChecks({ error: answer.error });
    if (answer.score) this.shown = { ...answer, conditions: this.conditions, population: this.population };
    byId("quick").classList.remove("stale");
    this.model();
  }

  async fetchModel() {
    const { data, layout } = await ask("scene", JSON.parse(this.question));
    if (data && !this.gone) await Plotly.react("model", data, layout, this.start.config);
  }

  async confirm() {
    const { question, conditions, population } = this;
    const layout = structuredClone(this.draft.layout);
    const bar = byId("confirming");
    const timer = setInterval(async () => (bar.value = (await ask("progress", { effort: "confirm" })).share ?? 0), PROGRESS_MS);
    [this.confirming, bar.value] = [true, 0];
    this.showConfirmations();
    const answer = await ask("estimate", { ...JSON.parse(question), effort: "confirm" });
    clearInterval(timer);
    this.confirming = false;
    const label = `${confirmed.size + 1}. ${layout.name}, ${conditions.name}`;
    if (answer.score) confirmed.set(question, { ...answer, layout, conditions, population, label, question });
    if (this.gone) return;
    this.showConfirmations();
    if (answer.error) showConfirmed(answer);
  }

  showConfirmations() {
    const { question } = this;
    const button = byId("confirm");
    button.textContent = this.confirming ? "Training… click to stop" : "Confirm with the network";
    button.hidden = confirmed.has(question) && !this.confirming;
    byId("confirming").hidden = !this.confirming;
    showConfirmed(confirmed.get(question));
    const others = [...confirmed.values()].filter((record) => record.question !== question);
    showEarlier(others, (record) => {
      this.conditions = record.conditions;
      this.population = record.population;
      this.draft.become(record.layout);
    });
  }

  async save(replace) {
    const answer = await ask("save", { layout: this.draft.layout, replace });
    if (this.gone) return;
    byId("replace").hidden = !answer.taken;
    fill("saved", answer.error ?? `Saved as ${answer.saved}${answer.buildable ? "." : ", though it cannot be built."}`);
  }
}

export async function show(start) {
  const page = await (await fetch("/static/designer.html")).text();
  if (!byId("designer")) return;
  byId("designer").innerHTML = page;
  new Designer(start);
}
