// Whatever is about some entries lists their numbers in `data-entries`, and shows while any of them passes the filters.
const form = document.getElementById("filters");
const rows = [...document.querySelectorAll("#entries tbody tr")];

function passes(row) {
  const [suite, , arch, flavor] = row.dataset.id.split("/");
  const facets = { suite, arch, flavor, verdict: row.dataset.verdict };
  return (
    Object.entries(facets).every(([facet, value]) => ["", value].includes(form.elements[facet].value)) &&
    row.dataset.id.toLowerCase().includes(form.elements.search.value.trim().toLowerCase()) &&
    (!form.elements.hurt.checked || row.querySelector(".hurt div") !== null)
  );
}

function filter() {
  const shown = rows.map(passes);
  for (const element of document.querySelectorAll("[data-entries]")) {
    const numbers = element.dataset.entries.trim().split(" ");
    element.classList.toggle("filtered", !numbers.some((number) => shown[number]));
  }
  form.elements.shown.value = `${shown.filter(Boolean).length} of ${rows.length} shown`;
}

if (form) {
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}
