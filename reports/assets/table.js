
// Searches, filters and sorts the overview's tree of benchmarks.

/** @param {HTMLFormElement} form @param {HTMLTableElement} table */
function steerTable(form, table) {
  const rows = [...table.tBodies[0].rows];
  const isLevel = (/** @type {HTMLElement} */ row) => row.classList.contains("level");
  const leaves = rows.filter((row) => !isLevel(row));
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);

  const headings = [...table.querySelectorAll("thead th")].filter((cell) => cell instanceof HTMLElement);
  for (const heading of headings) {
    const button = drawing.add(heading, "button", "", "", heading.textContent?.trim());
    heading.replaceChildren(button);
    const sort = heading.dataset.sort ?? "";
    button.addEventListener("click", () => address.set({ sort, reverse: address.get("sort") === sort && !address.get("reverse") ? "1" : "" }));
  }

  address.follow(() => {
    for (const field of fields) field.value = address.get(field.name);
    const [find, show, sort] = fields.map((field) => field.value);
    const words = find.toLowerCase().split(/\s+/);
    for (const row of leaves) {
      const id = row.querySelector("a")?.textContent?.toLowerCase() ?? "";
      row.hidden = !words.every((word) => id.includes(word)) || !row.dataset.states?.includes(show);
    }
    // A level shows if a row under it does. Going upwards, `needed` is the depth of the last row that showed.
    let needed = 0;
    for (const row of [...rows].reverse()) {
      const depth = Number(row.style.getPropertyValue("--depth"));
      if (isLevel(row)) row.hidden = sort !== "" || depth >= needed;
      if (!row.hidden) needed = depth;
    }
    // Names are in order already. Values of one unit stay together.
    const key = (/** @type {HTMLElement} */ row) => Number(row.dataset[sort] ?? 0);
    const unit = (/** @type {HTMLElement} */ row) => (sort === "value" && row.dataset.unit) || "";
    const sorted = [...leaves].sort((a, b) => unit(b).localeCompare(unit(a)) || key(b) - key(a));
    const isReversed = Boolean(address.get("reverse"));
    const order = isReversed === (sort === "name") ? "descending" : "ascending";
    for (const heading of headings) heading.ariaSort = heading.dataset.sort === sort ? order : null;
    table.classList.toggle("flat", sort !== "");
    table.tBodies[0].append(...(sort ? (isReversed ? sorted.reverse() : sorted) : rows));
    const shown = leaves.filter((row) => !row.hidden).length;
    form.querySelector("output")?.replaceChildren(shown ? `${shown} of ${leaves.length}` : "No benchmark matches");
  });

  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", (event) => {
    const reverse = event.target === fields[2] ? "" : address.get("reverse");
    address.set({ ...Object.fromEntries(fields.map((field) => [field.name, field.value])), reverse });
  });
  for (const link of document.querySelectorAll('[href^="#show"]')) link.addEventListener("click", () => form.scrollIntoView());
  addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
      event.preventDefault();
      fields[0].focus();
    }
  });
  if (fields.some((field) => field.value)) form.scrollIntoView();
}

addEventListener("DOMContentLoaded", () => {
  const [form, table] = [document.querySelector("form"), document.querySelector("table.tree")];
  if (form && table instanceof HTMLTableElement) steerTable(form, table);
});
