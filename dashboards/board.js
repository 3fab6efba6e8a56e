// A scale drawing of the mount, on which parts and their aims are dragged. A unit is `mm_per_unit`.
import { shape } from "./dom.js";
import { mirrored, rounded } from "./draft.js";

const RULE = 10;
export const FRONT = { name: "front", axes: [0, 1], from: -82, to: 82, title: "Front: x and y (mm)" };
export const SIDE = { name: "side", axes: [2, 1], from: -8, to: 50, title: "Side: z (mm)" };

// Andrew's monotone chain.
function hull(points) {
  const half = (ordered) =>
    ordered.reduce((kept, [x, y]) => {
      while (kept.length > 1) {
        const [[ax, ay], [bx, by]] = kept.slice(-2);
        if ((bx - ax) * (y - ay) > (by - ay) * (x - ax)) break;
        kept.pop();
      }
      return [...kept, [x, y]];
    }, []);
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(sorted), ...half(sorted.toReversed())];
}

export class Board {
  constructor(svg, view, draft, snaps) {
    Object.assign(this, { svg, view, draft, snaps, backdrop: shape("g"), marks: shape("g") });
    [this.bottom, this.top] = draft.start.board.height_units;
    this.scale = draft.start.board.mm_per_unit;
    this.upright = shape("g", { transform: "scale(1 -1)" }, this.backdrop, this.marks);
    svg.setAttribute("viewBox", `${view.from} ${-this.top} ${view.to - view.from} ${this.top - this.bottom}`);
    svg.replaceChildren(this.upright, ...this.#labels());
    svg.addEventListener("pointermove", (event) => this.held && this.#drag(event));
    svg.addEventListener("lostpointercapture", () => (this.held = null));
  }

  #rules(from, to) {
    const first = Math.ceil(from / RULE);
    return Array.from({ length: Math.ceil(to / RULE) - first }, (_, step) => (first + step) * RULE);
  }

  #labels() {
    const { from, to, title } = this.view;
    const text = (x, y, anchor, words) => shape("text", { x, y: -y, "text-anchor": anchor }, String(words));
    const even = (at) => at % (2 * RULE) === 0;
    const front = this.view === FRONT;
    return [
      text(front ? from + 2 : to - 2, this.top - 4.5, front ? "start" : "end", title),
      ...this.#rules(from + 4, to - 4).filter(even).map((x) => text(x, this.bottom + 1.5, "middle", x * this.scale)),
      ...(front ? this.#rules(this.bottom, this.top).filter((y) => y && even(y)).map((y) => text(from + 7, y - 1, "end", y * this.scale)) : []),
      ...(front && this.draft.start.board.clear_view_deg ? [text(to - 2, this.top - 4.5, "end", "dashed: keep clear, at this part's depth")] : []),
    ];
  }

  #flat(point) {
    return this.view.axes.map((axis) => point[axis] / this.scale);
  }

  // The radius that the wearer's view needs clear, at this depth.
  #clearMm(z) {
    const { usual_aim_mm, clear_view_deg } = this.draft.start.board;
    return Math.max(z - usual_aim_mm[2], 0) * Math.tan((clear_view_deg * Math.PI) / 180);
  }

  setOutlines(outlines) {
    const { from, to } = this.view;
    const { usual_aim_mm, clear_view_deg } = this.draft.start.board;
    const path = (kind, d, more) => shape("path", { class: kind, d, ...more });
    const clear = this.#clearMm(to);
    const drawn = outlines[this.view.name].map(([kind, d]) => [
      kind === "eye" && this.view === FRONT && shape("clipPath", { id: "lids" }, path("", d)),
      path(kind, d, kind === "iris" ? { "clip-path": "url(#lids)" } : { opacity: kind === "frame" && this.view === SIDE ? 0.6 : 1 }),
    ]);
    const cone = clear_view_deg && this.view === SIDE && path("clear", `M${to},${clear}L${usual_aim_mm[2]},0L${to},${-clear}`);
    this.backdrop.replaceChildren(
      ...this.#rules(from, to).map((x) => path("rule", `M${x},${this.bottom + 5}V${this.top - 6}`)),
      ...this.#rules(this.bottom, this.top).map((y) => path("rule", `M${from},${y}H${to}`)),
      shape("g", { transform: `scale(${1 / this.scale})` }, drawn, cone),
    );
  }

  // Parts are drawn from the draft, at once; cones and faults from the server's last answer.
  draw() {
    const { draft } = this;
    const at = (point, attributes, ...children) =>
      shape("g", { transform: `translate(${this.#flat(point)})`, ...attributes }, children);
    const ring = (kind, r) => shape("circle", { class: kind, r });
    const body = (kind, fill) =>
      kind === "camera"
        ? shape("circle", { class: "part", r: 1.7, fill })
        : shape("path", { class: "part light", d: "M-1.3,0L0,1.3L1.3,0L0,-1.3Z", fill });
    const cones = draft.built
      .filter((part) => part.cone)
      .map(({ cone }, index) => {
        const colour = draft.start.colours[index % draft.start.colours.length];
        return shape("polygon", { class: "cone", points: hull(cone.map((p) => this.#flat(p))).join(" "), fill: colour, stroke: colour });
      });
    const { usual_aim_mm, aim_follows, clear_view_deg } = draft.start.board;
    const pupils = clear_view_deg && this.view === FRONT ? [usual_aim_mm, mirrored(usual_aim_mm)] : [];
    const clear = pupils.map((pupil) => at(pupil, {}, ring("clear", this.#clearMm(draft.part.position_mm[2]))));
    const followers = draft.layout.light ? [] : draft.built.filter(({ kind }) => kind === "light");
    const handles = draft.entries.map((entry) => {
      const { kind, part } = entry;
      const grip = { "data-part": part.name, pointerdown: (event) => this.#hold(event, entry, "position_mm") };
      return [
        part.mirror && at(mirrored(part.position_mm), { opacity: 0.55 }, body(kind, draft.colour(entry, true))),
        at(part.position_mm, grip, shape("title", {}, part.name), body(kind, draft.colour(entry)),
          draft.isSelected(entry) && ring("ring", 2.7), ring("grip", kind === "camera" ? 2.7 : 1.6)),
      ];
    });
    // An aim that follows its part starts behind it, so it must reach out around the part to be held.
    const reach = aim_follows ? 6 : 3.4;
    const aim = at(
      draft.aim(draft.part),
      { "data-aim": "", pointerdown: (event) => this.#hold(event, draft.selected, "look_at_mm") },
      shape("path", { class: "aim", d: `M${-reach},0H${reach}M0,${-reach}V${reach}` }), ring("aim", reach - 1.3), ring("grip", reach),
    );
    this.marks.replaceChildren(
      shape("g", {}, clear, cones, draft.built.filter((part) => part.fault).map((part) => at(part.position_mm, {}, ring("alarm", 4.6))),
        aim, handles,
        followers.map((light) => at(light.position_mm, { "pointer-events": "none" }, body("light", draft.colour(light))))),
    );
  }

  #pointer(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.upright.getScreenCTM().inverse());
    return [Math.min(Math.max(x, this.view.from), this.view.to), Math.min(Math.max(y, this.bottom), this.top)].map((at) => at * this.scale);
  }

  #hold(event, entry, key) {
    event.preventDefault();
    this.svg.setPointerCapture(event.pointerId);
    this.draft.select(entry);
    const from = key === "position_mm" ? this.draft.part.position_mm : this.draft.aim(this.draft.part);
    this.held = { key, from, grabbed: this.#pointer(event), gesture: `drag ${event.timeStamp}` };
  }

  #drag(event) {
    const { draft, view, held } = this;
    const point = [...held.from];
    this.#pointer(event).forEach((value, i) => (point[view.axes[i]] += value - held.grabbed[i]));
    if (point.every((value, axis) => value === held.from[axis])) return;
    draft.edit(held.gesture, () => {
      if (held.key === "look_at_mm") draft.part.look_at_mm = rounded(point);
      else draft.place(draft.part, view === FRONT && this.snaps() ? draft.seat(point) : point);
    });
  }
}
