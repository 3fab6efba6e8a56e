// Shows a static report inside the app. Its scripts are not run; its figures are drawn here.
import { byId, fill } from "./dom.js";

export function show(page) {
  const report = new DOMParser().parseFromString(page, "text/html");
  const plots = report.getElementById("plots");
  fill("report", report.querySelector("header"), [...report.querySelector("main").children]);
  if (!plots || !byId("report")) return;
  const { figures, config } = JSON.parse(plots.textContent);
  for (const [id, figure] of Object.entries(figures)) Plotly.newPlot(id, figure.data, figure.layout, config);
}
