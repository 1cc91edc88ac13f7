// Adds sorting, a filter and more to click on. The page is whole without them.
const collator = new Intl.Collator(undefined, { numeric: true });
const FEWEST_FILTERED = 16;

function addSorting(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    if (!heading.textContent) return;
    const numeric = heading.classList.contains("number");
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !numeric;
      const keyed = rows.map((row) => {
        const cell = row.cells[column];
        return { row, blank: !cell.textContent, text: cell.textContent, value: +cell.dataset.value };
      });
      const order = (a, b) => (numeric ? a.value - b.value : collator.compare(a.text, b.text));
      keyed.sort((a, b) => a.blank - b.blank || (ascending ? order(a, b) : order(b, a)) || 0);
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      table.tBodies[0].append(...keyed.map(({ row }) => row));
    });
  });
}

function addFilter(anchor, items, textOf) {
  if (items.length < FEWEST_FILTERED) return;
  const box = Object.assign(document.createElement("p"), { className: "filter" });
  const input = Object.assign(document.createElement("input"), { type: "search" });
  const label = document.createElement("label");
  const count = document.createElement("output");
  label.append("Filter by name ", input);
  box.append(label, count);
  anchor.before(box);
  const texts = items.map((item) => textOf(item).toLowerCase());
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    items.forEach((item, k) => item.classList.toggle("filtered", !texts[k].includes(wanted)));
    const shown = texts.filter((text) => text.includes(wanted)).length;
    count.textContent = wanted ? `${shown} of ${items.length} shown` : "";
  });
}

for (const table of document.querySelectorAll("table.numbers")) {
  addSorting(table);
  const words = (row) => [...row.querySelectorAll("bdi")].map((each) => each.textContent).join(" ");
  addFilter(table.parentElement, [...table.tBodies[0].rows], words);
}

for (const table of document.querySelectorAll("table.ranking")) {
  const features = [...table.tBodies];
  addFilter(table, features, (feature) => feature.querySelector("th bdi").textContent);
  for (const feature of features) {
    const details = feature.querySelector("details");
    if (!details) continue;
    feature.rows[0].addEventListener("click", () => {
      if (getSelection().isCollapsed) details.open = !details.open;
    });
  }
}
