// What the designer shows of the server's answers.
import { dot, element, fill, hint } from "./dom.js";

const MOST_LISTED = 6;
const fixed = (value) => value.toFixed(2);
const grouped = (value) => Math.round(value).toLocaleString("en");
const interval = ({ ci95 }) => (ci95 ? `95% interval ${ci95.map(fixed).join(" to ")}` : "no interval");
const faults = (messages) => element("ul", { class: "faults" }, messages.map((text) => element("li", {}, text)));
const flag = ({ flags }) => (flags ? element("span", { class: "badge fault" }, flags) : undefined);

export function showViews(views, colours) {
  fill("live-views", views.map((view) => {
    const burnt = view.saturated_share >= 0.02 && `, ${Math.round(100 * view.saturated_share)}% saturated`;
    return element("figure", { title: view.readout },
      element("img", { src: view.sharp, alt: "The camera's view" }),
      element("img", { src: view.true, alt: "Its output", class: "pixels" }),
      element("figcaption", {}, element("b", {}, dot(colours[view.camera % colours.length]), view.name),
        ` ${view.size_px.join("x")}, ${Number(view.exposure_ms.toPrecision(2))} ms`, burnt, view.lost && ", eye lost"));
  }));
}

export function showChecks({ cost, problems = [], notes = [], error }) {
  const fact = (value, label) => element("span", {}, element("b", {}, value ?? "unknown"), label);
  fill("cost", cost && [
    fact(String(cost.cameras), cost.cameras === 1 ? "camera" : "cameras"),
    fact(grouped(cost.pixels), "pixels"),
    fact(cost.power_mw?.toFixed(1), "mW"),
    fact(grouped(cost.data_rate_kbit_s), "kbit/s"),
  ]);
  const wrong = error ? [error] : problems;
  const more = wrong.length > MOST_LISTED ? [`And ${wrong.length - MOST_LISTED} more.`] : [];
  const brackets = notes.filter((note) => !note.startsWith("Assumed"));
  fill("problems",
    wrong.length ? faults([...wrong.slice(0, MOST_LISTED), ...more]) : hint("✓ Buildable: no constraint is broken."),
    brackets.map((note) => hint(note)));
  fill("notes", hint("Simulated errors have not been checked against built hardware. Power covers sensors and lights only."),
    notes.filter((note) => !brackets.includes(note)).map((note) => hint(note)));
}

export function showQuick(answer, before) {
  if (!answer.score) return fill("quick", hint(answer.skipped ?? "Working it out…"));
  const { mean, unit } = answer.score;
  const was = before && `was ${fixed(before.score.mean)}`;
  fill("quick",
    element("p", { class: "result", title: answer.protocol }, flag(answer), element("b", { class: "big rough" }, `${fixed(mean)} ${unit}`), was),
    answer.notes.map((note) => hint(note)),
    hint(`Kernel ridge from scratch, on ${answer.wearers} wearers. For comparing edits; confirm before you quote it.`));
}

export function showConfirmed(answer) {
  if (!answer?.score) return fill("confirmed", answer?.error && faults([answer.error]));
  const { score } = answer;
  fill("confirmed",
    answer.flags && faults(answer.warnings.slice(0, MOST_LISTED)),
    element("p", { class: "result" }, element("b", { class: "big" }, `${fixed(score.mean)} ${score.unit}`),
      flag(answer) ?? element("span", { class: "badge sure" }, "Confirmed")),
    hint(`${interval(score)}, over ${answer.wearers} other wearers who each calibrate on nine points.`),
    element("details", {}, element("summary", {}, "Protocol"),
      `${answer.protocol} Median ${fixed(score.median)}, 95th percentile ${fixed(score.p95)}; `,
      `always answering the mean would give ${fixed(answer.chance)}.`));
}

// Designs confirmed earlier, each of which can be brought back.
export function showEarlier(records, restore) {
  fill("confirmed-so-far", records.map((record) =>
    element("tr", { title: interval(record.score) },
      element("td", {}, element("button", { class: "link", click: () => restore(record) }, `Back to ${record.label}`)),
      element("td", {}, flag(record), `${fixed(record.score.mean)} ${record.score.unit}`))));
}
