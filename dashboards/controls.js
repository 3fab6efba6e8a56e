// Rows of controls. Each is made from a getter and a setter, and has a `refresh` that reads the getter.
import { element } from "./dom.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function row(label, inputs, refresh) {
  inputs.forEach((input) => input.setAttribute("aria-label", label + (input.type === "range" ? " slider" : "")));
  return Object.assign(element("div", { class: "row" }, element("span", {}, label), inputs), { refresh });
}

const heading = (words) => Object.assign(element("h3", {}, words), { refresh() {} });

// The box takes any value; the slider covers the usual ones, on a logarithmic scale if asked.
function slider(label, [min, max, step], get, set, { log = false, off = () => false } = {}) {
  const [to, from] = log ? [Math.log, (value) => Number(Math.exp(value).toPrecision(2))] : [Number, Number];
  const whole = (value) => (step === 1 ? Math.round(value) : value);
  const range = element("input", {
    type: "range", min: to(min), max: to(max), step: log ? "any" : step,
    input: () => set(whole(from(range.valueAsNumber))),
  });
  const box = element("input", {
    type: "number", step,
    change: () => (Number.isFinite(box.valueAsNumber) ? set(whole(box.valueAsNumber)) : show()),
  });
  const show = () => (box.value = Math.round(get() * 100) / 100);
  let shown;
  return row(label, [range, box], () => {
    range.disabled = box.disabled = off();
    if (get() === shown) return; // or an answer from the server would wipe what is being typed
    range.value = to((shown = get()));
    show();
  });
}

// `choices` are {name, value}; `select` may be an element that is already on the page.
export function menu(select, choices, get, set) {
  select.replaceChildren(...choices.map(({ name }) => element("option", {}, name)));
  select.addEventListener("change", () => set(choices[select.selectedIndex]));
  return () => (select.selectedIndex = choices.findIndex(({ value }) => same(value, get())));
}

function choice(label, choices, get, set) {
  const select = element("select");
  return row(label, [select], menu(select, choices, get, set));
}

function entry(label, type, get, set) {
  const key = type === "checkbox" ? "checked" : "value";
  const input = element("input", { type, change: () => set(input[key]) });
  return row(label, [input], () => (type === "text" && input === document.activeElement) || (input[key] = get()));
}

const plain = (...values) => values.map((value) => ({ name: value, value }));
const withAxis = (point, axis, value) => point.with(axis, value);

export function partRows(draft) {
  const { kind, index } = draft.selected;
  // These rows may outlive the selection by one event, such as a box's change on losing focus.
  const part = () => draft.layout[kind]?.[index] ?? draft.part;
  const edit = (what, change) => (value) => draft.edit(`${kind} ${index} ${what}`, () => change(part(), value));
  const key = (name) => [() => part()[name], edit(name, (own, value) => (own[name] = value))];
  const axes = (name, ranges, get, put) =>
    ranges.map((range, axis) =>
      slider(`${name}${"xyz"[axis]} (mm)`, [...range, 0.1], () => get(part())[axis],
        edit(name + axis, (own, value) => put(own, withAxis(get(own), axis, value)))));
  const place = [
    entry("Name", "text", ...key("name")),
    entry("Mirrored twin", "checkbox", ...key("mirror")),
    heading("Position and aim"),
    ...axes("Position ", draft.start.board.position_mm, (own) => own.position_mm, (own, point) => draft.place(own, point)),
    ...axes("Aim ", draft.start.board.aim_mm, (own) => draft.aim(own), (own, point) => (own.look_at_mm = point)),
  ];
  if (kind === "light") {
    return [
      ...place,
      heading("LED"),
      slider("Current (mA)", [1, 200, 1], ...key("current_ma"), { log: true }),
      slider("Beam (deg)", [10, 170, 1], ...key("beam_deg")),
      slider("Duty (share)", [0.05, 1, 0.05], ...key("duty")),
      slider("Colour (nm)", [400, 1000, 10], ...key("wavelength_nm")),
    ];
  }
  return [...place, slider("Roll (deg)", [-180, 180, 1], ...key("roll_deg")), ...opticsRows(draft, part, edit, key)];
}

function opticsRows(draft, part, edit, key) {
  const { sensors } = draft.start;
  const sensor = () => sensors.find(({ value }) => same(value, part().sensor));
  const diode = { off: () => Boolean(sensor()?.photodiode) };
  const wholeImage = { crop: [0, 0, 1, 1], lens: undefined };
  const fov = () => part().fov_deg ?? draft.built.find(({ name, cone }) => cone && name === part().name)?.fov_deg ?? 0;
  // A lens, a calibration and a frame rate belong to the sensor that they were chosen for.
  const setSensor = edit("sensor", (own, { value, photodiode, widest_deg }) => {
    const fresh = draft.start.blank.camera;
    const usual = draft.start.layout.camera.find(({ resolution_px }) => resolution_px[0] > 1) ?? fresh;
    const resolution_px = photodiode ? [1, 1] : sensor()?.photodiode ? usual.resolution_px : own.resolution_px;
    const fov_deg = photodiode ? undefined : Math.min(own.fov_deg ?? fresh.fov_deg, widest_deg);
    Object.assign(own, wholeImage, { calibration: undefined, fps: undefined, exposure_ms: undefined });
    Object.assign(own, { sensor: value, resolution_px, fov_deg });
  });
  const setSide = edit("side", (own, side) => {
    const [width, height] = own.resolution_px;
    own.resolution_px = [side, Math.max(Math.round((side * height) / width), 1)];
  });
  const word = (label, name, ...values) =>
    choice(label, plain(...values), key(name)[0], ({ value }) => key(name)[1](value));
  return [
    heading("Sensor"),
    choice("Sensor", sensors, () => part().sensor, setSensor),
    slider("Width (px)", [...draft.start.board.width_px, 1], () => part().resolution_px[0], setSide, { log: true, ...diode }),
    slider("View (deg)", [10, 120, 1], fov, edit("fov", (own, fov_deg) => Object.assign(own, wholeImage, { fov_deg })), diode),
    word("Band", "band", "infrared", "visible", "colour"),
    word("Readout", "readout", "binned", "native"),
  ];
}

export function momentRows(moment, usualLux, changed) {
  const key = (name) => [() => moment[name], (value) => changed((moment[name] = value))];
  const slip = (axis) => [() => moment.slip_mm[axis], (value) => changed((moment.slip_mm[axis] = value))];
  const wearers = Array.from({ length: 17 }, (_, value) => ({ name: value ? `wearer ${value}` : "nominal", value }));
  return [
    choice("Wearer", wearers, key("wearer")[0], ({ value }) => key("wearer")[1](value)),
    slider("Gaze left (deg)", [-40, 40, 1], ...key("yaw_deg")),
    slider("Gaze up (deg)", [-35, 35, 1], ...key("pitch_deg")),
    slider("Pupil (mm)", [2, 8, 0.1], ...key("pupil_mm")),
    slider("Blink (share)", [0, 1, 0.05], ...key("closure")),
    ...["left", "up", "out"].map((way, axis) => slider(`Slip ${way} (mm)`, [-5, 5, 0.1], ...slip(axis))),
    slider("Light (lux)", [1, 100000, 1], () => moment.ambient_lux ?? Math.round(usualLux()), key("ambient_lux")[1], { log: true }),
  ];
}
