// A scale drawing of the glasses, on which parts and their aims are dragged. Its units are millimetres.
import { shape } from "./dom.js";
import { mirrored, rounded } from "./draft.js";

const RULE_MM = 10;
const IRIS_MM = 5.9;
const TOP_MM = 30;
const BOTTOM_MM = -38;
export const FRONT = { axes: [0, 1], from: -82, to: 82, title: "Front: x and y (mm)" };
export const SIDE = { axes: [2, 1], from: -8, to: 50, title: "Side: z (mm)" };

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
    this.upright = shape("g", { transform: "scale(1 -1)" }, this.backdrop, this.marks);
    svg.setAttribute("viewBox", `${view.from} ${-TOP_MM} ${view.to - view.from} ${TOP_MM - BOTTOM_MM}`);
    svg.replaceChildren(this.upright, ...this.#labels());
    svg.addEventListener("pointermove", (event) => this.held && this.#drag(event));
    svg.addEventListener("lostpointercapture", () => (this.held = null));
  }

  #rules(from, to) {
    const first = Math.ceil(from / RULE_MM);
    return Array.from({ length: Math.ceil(to / RULE_MM) - first }, (_, step) => (first + step) * RULE_MM);
  }

  #labels() {
    const { from, to, title } = this.view;
    const text = (x, y, anchor, words) => shape("text", { x, y: -y, "text-anchor": anchor }, String(words));
    const even = (at) => at % (2 * RULE_MM) === 0;
    const front = this.view === FRONT;
    return [
      text(front ? from + 2 : to - 2, TOP_MM - 4.5, front ? "start" : "end", title),
      ...this.#rules(from + 4, to - 4).filter(even).map((x) => text(x, BOTTOM_MM + 1.5, "middle", x)),
      ...(front ? this.#rules(BOTTOM_MM, TOP_MM).filter((y) => y && even(y)).map((y) => text(from + 7, y - 1, "end", y)) : []),
      ...(front ? [text(to - 2, TOP_MM - 4.5, "end", "dashed: keep clear, at this part's depth")] : []),
    ];
  }

  #flat(point) {
    return this.view.axes.map((axis) => point[axis]);
  }

  // The radius that the wearer's view needs clear, at this depth.
  #clearMm(z) {
    const { pupil_mm, clear_view_deg } = this.draft.start;
    return Math.max(z - pupil_mm[2], 0) * Math.tan((clear_view_deg * Math.PI) / 180);
  }

  setOutlines(outlines) {
    const { from, to } = this.view;
    const pupil = this.draft.start.pupil_mm;
    const path = (kind, d) => shape("path", { class: kind, d });
    const circle = (kind, cx, r, more) => shape("circle", { class: kind, cx, cy: pupil[1], r, ...more });
    const clear = this.#clearMm(to);
    const anatomy =
      this.view === FRONT
        ? [
            shape("clipPath", { id: "lids" }, path("", outlines.eyes_front)),
            path("eye", outlines.eyes_front),
            ...[pupil[0], -pupil[0]].flatMap((x) => [
              circle("iris", x, IRIS_MM, { "clip-path": "url(#lids)" }),
              circle("frame", x, 2),
            ]),
            path("frame", outlines.frame_front),
          ]
        : [
            path("face", outlines.face_side),
            circle("eye", 0, 12),
            path("clear", `M${to},${clear}L${pupil[2]},0L${to},${-clear}`),
            shape("path", { class: "frame", d: outlines.frame_side, opacity: 0.6 }),
          ];
    this.backdrop.replaceChildren(
      ...this.#rules(from, to).map((x) => path("rule", `M${x},${BOTTOM_MM + 5}V${TOP_MM - 6}`)),
      ...this.#rules(BOTTOM_MM, TOP_MM).map((y) => path("rule", `M${from},${y}H${to}`)),
      ...anatomy,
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
    const pupils = this.view === FRONT ? [draft.start.pupil_mm, mirrored(draft.start.pupil_mm)] : [];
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
    const aim = at(
      draft.aim(draft.part),
      { "data-aim": "", pointerdown: (event) => this.#hold(event, draft.selected, "look_at_mm") },
      shape("path", { class: "aim", d: "M-3.4,0H3.4M0,-3.4V3.4" }), ring("aim", 2.1), ring("grip", 3.4),
    );
    this.marks.replaceChildren(
      shape("g", {}, clear, cones, draft.built.filter((part) => part.fault).map((part) => at(part.position_mm, {}, ring("alarm", 4.6))),
        aim, handles,
        followers.map((light) => at(light.position_mm, { "pointer-events": "none" }, body("light", draft.colour(light))))),
    );
  }

  #pointer(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.upright.getScreenCTM().inverse());
    return [Math.min(Math.max(x, this.view.from), this.view.to), Math.min(Math.max(y, BOTTOM_MM), TOP_MM)];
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
