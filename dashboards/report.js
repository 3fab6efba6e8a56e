const rows = [...document.querySelectorAll("#designs tbody tr")];

function select(index) {
  rows.forEach((row, i) => row.classList.toggle("selected", i === index));
  for (const part of document.querySelectorAll("[data-design]")) {
    part.hidden = Number(part.dataset.design) !== index;
  }
  if (figures.scene) {
    const visible = figures.scene.data.map((trace) => !trace.meta || trace.meta.includes(index));
    Plotly.restyle("scene", { visible });
  }
}

drawn.then(() => {
  rows.forEach((row, index) => row.addEventListener("focus", () => select(index)));
  document.getElementById("front").on("plotly_click", ({ points }) => {
    const index = rows.findIndex((row) => Number(row.dataset.number) === points[0].customdata[0]);
    if (index >= 0) select(index);
  });
  const errors = rows.map((row) => Number(row.dataset.error));
  select(errors.indexOf(Math.min(...errors)));
});
