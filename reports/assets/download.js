
// Saves all of a chart's numbers as CSV.

/** @param {string} name @param {ChartData} data @param {Dot[][]} all */
function downloadChart(name, data, all) {
  // A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
  const text = (/** @type {string} */ cell) => `"${cell.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const rows = all.flatMap((dots, trace) =>
    dots.map(({ x, own, margin }) => {
      const [commit, subject, date, , tags] = benchtrail.commits[x];
      const words = [commit, date, subject, tags.join(" "), data.traces[trace].label, data.units[0]];
      return [...words.map(text), own, margin].join(",");
    }),
  );
  const file = new Blob([["commit,date,subject,tags,line,unit,value,margin in percent", ...rows, ""].join("\n")], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}
