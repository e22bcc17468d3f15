const form = document.getElementById("filters");
const causes = [...document.querySelectorAll(".cause")];
// Not the lines around a finding, which hold its neighbours' names.
const parts = "summary, .cause > pre, caption, .missed, .caller, dd > code";
const texts = causes.map((cause) => [...cause.querySelectorAll(parts)].map((part) => part.textContent).join("\n").toLowerCase());

function filter() {
  const { search, kind, shown } = form.elements;
  const wanted = search.value.trim().toLowerCase();
  const passing = causes.map((cause, index) => ["", cause.dataset.kind].includes(kind.value) && texts[index].includes(wanted));
  causes.forEach((cause, index) => cause.classList.toggle("filtered", !passing[index]));
  shown.value = `${passing.filter(Boolean).length} of ${causes.length} shown`;
}

if (form) {
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.open.addEventListener("input", ({ target }) => causes.forEach((cause) => (cause.open = target.checked)));
  filter();
}
