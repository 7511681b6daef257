{% include "plots.js" %}

const forces = {{ forces() | tojson }}[document.documentElement.lang];
const each = (selector, work) => document.querySelectorAll(selector).forEach(work);

each(".scores:has(.why)", (area) => showPlots(area, forces[Number(area.matches(".approximate"))]));
each("[data-chart]", (place) => embed(place, JSON.parse(place.dataset.chart)));
each(".filters select", (select) => select.addEventListener("change", () => select.form.submit()));
each("[data-back]", (button) => button.addEventListener("click", () => history.back()));
each("[data-sure]", (form) => form.addEventListener("submit", (event) => confirm(form.dataset.sure) || event.preventDefault()));

// From a case, go back to the same search and page.
if (document.querySelector(".work")) sessionStorage.worklist = location.href;
each("[data-list]", (link) => (link.href = sessionStorage.worklist ?? link.href));

// What is ticked but not yet sent outlives a reload.
each("[data-draft]", (form) => {
  const [key, ...kept] = JSON.parse(sessionStorage.draft ?? "[]");
  for (const [name, value] of key === form.dataset.draft ? kept : []) {
    for (const field of form.querySelectorAll(`[name="${name}"]`)) {
      if (["radio", "checkbox"].includes(field.type)) field.checked ||= field.value === value;
      else field.value = value;
    }
  }
  const keep = () => (sessionStorage.draft = JSON.stringify([form.dataset.draft, ...new FormData(form)]));
  form.addEventListener("input", keep);
  form.addEventListener("submit", () => sessionStorage.removeItem("draft"));
});

// Refuse a file that is too large before it is sent.
each("input[data-most]", (input) =>
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > Number(input.dataset.most) ? input.dataset.tooLarge : "");
  }),
);

each("[data-progress]", async (area) => {
  const bar = area.querySelector("progress");
  for (;;) {
    const now = await fetch(area.dataset.progress).then((it) => it.json()).catch(() => null);
    // A reload would forget a file that is chosen but not yet sent.
    const isBusy = document.querySelector("input[type=file]").files.length > 0;
    if (now && String(now.unfinished) !== area.dataset.unfinished && !isBusy) return location.reload();
    if (now && bar) {
      area.querySelector(".now").textContent = now.step;
      if (now.share < 0) bar.removeAttribute("value");
      else bar.value = now.share;
    }
    await new Promise((wake) => setTimeout(wake, 500));
  }
});
