// Plots are drawn when they first show, so a long list opens at once.
function draw(entry) {
  const plot = entry.querySelector(".why:not([hidden]) .plot");
  if (!entry.open || entry.hidden || plot.drawnAt === plot.offsetWidth) return;
  plot.drawnAt = plot.offsetWidth;
  const spec = { ...chart, width: plot.offsetWidth, padding: 0 };
  spec.autosize = { type: "fit-x", contains: "padding" };
  spec.datasets = { segments: JSON.parse(plot.dataset.segments) };
  window.vegaEmbed(plot, spec, { actions: false, renderer: "svg" });
}

const entries = [...document.querySelectorAll(".case")];
for (const entry of entries) {
  entry.addEventListener("toggle", () => draw(entry));
  entry.querySelector(".switch").addEventListener("click", ({ target }) => {
    if (!target.value) return;
    for (const button of entry.querySelectorAll(".switch button")) {
      button.setAttribute("aria-pressed", button === target);
    }
    for (const why of entry.querySelectorAll(".why")) {
      why.hidden = why.dataset.output !== target.value;
    }
    draw(entry);
  });
}

document.getElementById("search").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const entry of entries) {
    entry.hidden = !entry.querySelector(".who").textContent.toLowerCase().includes(wanted);
  }
  document.getElementById("nothing").hidden = entries.some((entry) => !entry.hidden);
  entries.forEach(draw);
});

window.addEventListener("resize", () => entries.forEach(draw));
entries.forEach(draw);
