// The layout being designed: its edits, their history, and which part is selected.

const UNDO_STEPS = 200;
const ONE_GESTURE_MS = 700; // edits of one thing, closer than this, undo together
const BESIDE_MM = 3;
const copy = structuredClone;
const distance = (a, b) => Math.hypot(...a.map((value, axis) => value - b[axis]));
export const rounded = (point) => point.map((value) => Math.round(value * 100) / 100);
export const mirrored = ([x, y, z]) => [-x, y, z];

export class Draft {
  // `changed(edited)` is called after every change; `edited` is false for a mere selection.
  constructor(start, changed) {
    Object.assign(this, { start, changed, past: [], future: [], last: {}, seats: [], built: [] });
    this.layout = JSON.parse(sessionStorage.getItem(start.key)) ?? copy(start.layout);
    this.selected = { kind: "camera", index: 0 };
  }

  get part() {
    return this.layout[this.selected.kind][this.selected.index];
  }

  get entries() {
    return ["camera", "light"].flatMap((kind) => (this.layout[kind] ?? []).map((part, index) => ({ kind, index, part })));
  }

  isSelected({ kind, index }) {
    return kind === this.selected.kind && index === this.selected.index;
  }

  // Twins take a colour of their own, as in every other figure.
  colour({ kind, index }, twin = false) {
    if (kind === "light") return "#F0E442";
    const before = this.layout.camera.slice(0, index).reduce((sum, camera) => sum + 1 + camera.mirror, 0);
    return this.start.colours[(before + twin) % this.start.colours.length];
  }

  aim(part) {
    const { usual_aim_mm, aim_follows } = this.start.board;
    const usual = part.position_mm[0] < 0 ? mirrored(usual_aim_mm) : usual_aim_mm;
    return part.look_at_mm ?? usual.map((value, axis) => value + aim_follows * part.position_mm[axis]);
  }

  select({ kind, index }) {
    this.selected = { kind, index };
    this.changed(false);
  }

  edit(gesture, change) {
    const now = performance.now();
    if (!gesture || gesture !== this.last.gesture || now - this.last.time > ONE_GESTURE_MS) {
      this.past = [...this.past.slice(-UNDO_STEPS), copy(this.layout)];
    }
    this.last = { gesture, time: now };
    this.future = [];
    change(this.layout);
    this.#settle();
  }

  become(layout) {
    this.edit(null, () => (this.layout = copy(layout)));
  }

  undo(from = this.past, to = this.future) {
    if (!from.length) return;
    to.push(this.layout);
    this.layout = from.pop();
    this.last = {};
    this.#settle();
  }

  redo() {
    this.undo(this.future, this.past);
  }

  #settle() {
    if (!this.layout[this.selected.kind]?.[this.selected.index]) this.selected = { kind: "camera", index: 0 };
    sessionStorage.setItem(this.start.key, JSON.stringify(this.layout));
    this.changed(true);
  }

  // A part that crosses the nose turns to the other eye. One that faces the whole user keeps its aim.
  place(part, position) {
    const crosses = position[0] < 0 !== part.position_mm[0] < 0;
    if (part.look_at_mm && crosses && !this.start.board.aim_follows) part.look_at_mm = mirrored(part.look_at_mm);
    part.position_mm = rounded(position);
  }

  // The place on the frame that is nearest to `point`, judged along the given axes.
  seat(point, axes = [0, 1]) {
    const fold = point[0] < 0 ? mirrored : (same) => same;
    const target = fold(point);
    const apart = (seat) => axes.reduce((sum, axis) => sum + (seat[axis] - target[axis]) ** 2, 0);
    return this.seats.length ? fold(this.seats.reduce((a, b) => (apart(b) < apart(a) ? b : a))) : point;
  }

  // As far as can be from the other parts, where the eyes are in sight: on a rim, below the brow, and
  // along the top edge of a mount whose parts face straight out.
  #freeSeat() {
    const taken = this.entries.map(({ part }) => part.position_mm);
    const room = (seat) => Math.min(...taken.map((place) => distance(place, seat)));
    const front = this.seats.reduce((most, seat) => Math.max(most, seat[2]), 0);
    const top = this.seats.reduce((most, seat) => Math.max(most, seat[1]), 0);
    const inSight = this.seats.filter(([x, y, z]) => (this.start.board.aim_follows ? y === top : y < 0 && x > 11 && z > front - 8));
    const seats = inSight.length ? inSight : this.seats;
    if (!seats.length) return [taken[0][0] + BESIDE_MM, ...taken[0].slice(1)];
    return seats.reduce((a, b) => (room(b) > room(a) ? b : a));
  }

  add(kind) {
    this.edit(null, (layout) => {
      if (kind === "light") this.#ownLights();
      const names = this.entries.map(({ part }) => part.name.toLowerCase());
      let number = layout[kind].length + 1;
      while (names.includes(`${kind}-${number}`)) number += 1;
      const { sensor, resolution_px, fov_deg, readout, band } = layout.camera.at(-1);
      const like = kind === "camera" ? { sensor, resolution_px, fov_deg, readout, band } : {};
      const part = { ...this.start.blank[kind], ...like, name: `${kind}-${number}`, position_mm: this.#freeSeat() };
      this.selected = { kind, index: layout[kind].push(copy(part)) - 1 };
    });
  }

  remove() {
    this.edit(null, (layout) => layout[this.selected.kind].splice(this.selected.index, 1));
  }

  pairLights(paired) {
    this.edit(null, (layout) => (paired ? delete layout.light : this.#ownLights()));
  }

  // The lights that followed the cameras stay where they are, as parts of their own.
  #ownLights() {
    this.layout.light ??= this.built
      .filter(({ kind }) => kind === "light")
      .map(({ table }) => ({ ...table, position_mm: rounded(table.position_mm) }));
  }
}
