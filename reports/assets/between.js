
// Compares any two commits, by the rules of level.rs and between.rs.

/**
 * @typedef {{previous: number, last: number, place: string, size: string, culprit: string?}} ChangeLine
 * @typedef {{name: string, file: string, testbed: string, units: string[], isMain: boolean, isHigherBetter: boolean,
 *   least: number, span: number[], unpaired: number[], provisional: number[], redefinitions: number[][], changes: ChangeLine[]}} Line
 * @typedef {{usual: number[], commitsInFile: number, commits: Commit[], series: Line[]}} BetweenIndex
 * @typedef {{value: number, margin: number}} Level
 * @typedef {{line: Line, verdict: string, values: string[], size: string, interval: string, worsening: number, hasRatio: boolean}} Movement
 */

class Between {
  /** Worst first. */
  static VERDICTS = ["regressed", "inconclusive", "removed", "improved", "added", "unchanged"];

  /** The most commits that are offered, and that are listed. */
  static MOST_COMMITS = 500;

  /** In one row. The benchmark's page has the others. */
  static MOST_CHANGES = 6;

  /** @param {HTMLFormElement} form @param {HTMLElement} outcome @param {BetweenIndex} index */
  constructor(form, outcome, index) {
    this.outcome = outcome;
    this.index = index;
    this.fields = [...form.querySelectorAll("input")];
    const newestFirst = [...index.commits].reverse();
    const tags = newestFirst.flatMap(([, subject, , , names]) => names.map((name) => new Option(subject, name)));
    const hashes = newestFirst.slice(0, Between.MOST_COMMITS).map(([short, subject]) => new Option(subject, short));
    form.querySelector("datalist")?.append(...tags, ...hashes);
    form.hidden = false;
    const choose = (/** @type {Event} */ event) => {
      event.preventDefault();
      address.set(Object.fromEntries(this.fields.map((field) => [field.name, field.value.trim()])));
    };
    form.addEventListener("change", choose);
    form.addEventListener("submit", choose);
    address.follow(() => this.show());
  }

  /** Without a choice, it goes from the last tag, or else the first commit, to the newest. */
  names() {
    const usual = this.index.usual.map((place) => this.index.commits[place]).map((commit) => commit[4][0] ?? commit[0]);
    return [address.get("from") || usual[0], address.get("to") || usual[1]];
  }

  show() {
    const [names, { commits, commitsInFile }] = [this.names(), this.index];
    for (const [place, field] of this.fields.entries()) field.value = names[place];
    const [from, to] = names.map((name) => address.commit(commits, name));
    if (from === null || to === null) {
      this.say(`No one commit with results is called “${names[from === null ? 0 : 1]}”`, "Choose one from the list, or measure it with cargo benchtrail run.");
    } else if (from >= to) {
      this.say(`${names[0]} is not older than ${names[1]}`, "The older one goes first.");
    } else {
      const missing = [from, to].map((place) => Math.floor(place / commitsInFile)).find((file) => !benchtrail.results[file]);
      if (missing === undefined) this.compare(from, to);
      else this.load(`results-${missing}.js`);
    }
  }

  /** A script, since a page from file:// may fetch nothing else. @param {string} src */
  load(src) {
    const script = document.head.appendChild(Object.assign(document.createElement("script"), { src }));
    script.addEventListener("load", () => this.show());
    script.addEventListener("error", () => this.say(`The report lacks ${src}`, "Write the report again."));
  }

  /** Clears the outcome, and starts it with a banner. @param {string} title @param {string[]} lines */
  say(title, ...lines) {
    this.outcome.replaceChildren();
    const banner = drawing.add(this.outcome, "div", "banner", "");
    drawing.add(banner, "b", "id", "", title);
    for (const line of lines) drawing.add(banner, "p", "", "", line);
    return banner;
  }

  /** @param {number} place @param {number} number @returns {Level?} */
  level(place, number) {
    const { commitsInFile } = this.index;
    const results = benchtrail.results[Math.floor(place / commitsInFile)][number] ?? [];
    const [value = null, margin] = results.slice(2 * (place % commitsInFile));
    return value === null ? null : { value, margin: (margin ?? Infinity) / 1e4 };
  }

  /** @param {Line} line @param {number[]} places @param {Level?} before @param {Level?} after @returns {Movement} */
  movement(line, [from, to], before, after) {
    const unknown = { line, verdict: "inconclusive", size: "", interval: "", worsening: NaN, hasRatio: false };
    if (!before || !after) {
      const verdict = line.span[0] > from ? "added" : line.span[1] < to ? "removed" : "inconclusive";
      return { ...unknown, verdict, values: [before, after].map((one) => (one ? amounts.quantity(one.value, line.units) : "no result")) };
    }
    const values = amounts.pair([before.value, after.value], line.units);
    const isInside = (/** @type {number} */ place) => place > from && place <= to;
    if (line.unpaired.some(isInside)) return { ...unknown, values, size: "not paired" };

    const redefined = line.redefinitions.reduce((all, [place, factor]) => all * (isInside(place) ? factor : 1), 1);
    const [difference, ratio] = [after.value - before.value, after.value / before.value / redefined];
    const rise = before.value > 0 ? Math.log(Math.max(ratio, 0)) : difference && difference * Infinity;
    const margin = Math.hypot(before.margin, after.margin);
    const isEstimate = margin > 0 && difference !== 0;
    const worsening = line.isHigherBetter ? -rise : rise;
    let verdict = worsening > 0 ? "regressed" : "improved";
    if (isEstimate && Math.abs(rise) <= margin) verdict = "inconclusive";
    if (Math.abs(rise) < (isEstimate ? line.least : 1e-12)) verdict = "unchanged";
    if (line.provisional.some(isInside)) verdict = "inconclusive";

    let size = before.value > 0 || difference === 0 ? amounts.ratio(before.value > 0 ? ratio : 1) : "from zero";
    if (!isEstimate && verdict !== "unchanged" && Math.abs(ratio - 1) < 0.01) size = amounts.difference(difference, line.units);
    if (before.value > 0 && line.redefinitions.some(([place]) => isInside(place))) size += " for the code alone";
    const hasInterval = isEstimate && Number.isFinite(rise + margin);
    const interval = hasInterval ? amounts.ratio(Math.exp(rise - margin), Math.exp(rise + margin)) : "";
    return { line, verdict, values, size, interval, worsening, hasRatio: before.value > 0 };
  }

  /** @param {number} from @param {number} to */
  compare(from, to) {
    const bare = [from, to].findIndex((place) => !this.index.series.some((_, number) => this.level(place, number)));
    if (bare >= 0) {
      this.say(`${this.names()[bare]} has no results`, "Its page says what failed.");
      return;
    }
    const all = this.index.series.flatMap((line, number) => {
      const [before, after] = [from, to].map((place) => this.level(place, number));
      return before || after ? [this.movement(line, [from, to], before, after)] : [];
    });
    const rank = (/** @type {Movement} */ one) => Between.VERDICTS.indexOf(one.verdict);
    all.sort((a, b) => rank(a) - rank(b) || b.worsening - a.worsening || 0);
    const testbeds = [...new Set(all.map((one) => one.line.testbed))].sort();
    const headlines = testbeds.map((testbed) => {
      const headline = Between.headline(all.filter(({ line }) => line.isMain && line.testbed === testbed));
      return testbeds.length > 1 ? `On ${testbed}: ${headline}` : headline;
    });
    const banner = this.say(this.names().join(" → "), ...headlines);
    banner.classList.toggle("bad", all.some((one) => one.verdict === "regressed"));

    const table = drawing.add(this.outcome, "table", "numbers between", "");
    const head = drawing.add(table, "tr", "", "");
    for (const title of ["Benchmark", "Before", "After", "Change and its 95% interval"]) drawing.add(head, "th", title.length < 7 ? "wide" : "", "", title);
    for (const one of all) this.addRow(drawing.add(table, "tr", "", ""), one, [from, to], testbeds.length > 1);
    this.addCommits(from, to);
  }

  /** @param {Movement[]} all */
  static headline(all) {
    const count = (/** @type {string} */ verdict) => all.filter((one) => one.verdict === verdict).length;
    const logs = all.filter((one) => one.hasRatio).map((one) => one.worsening).filter(Number.isFinite);
    const mean = amounts.ratio(Math.exp(logs.reduce((a, b) => a + b, 0) / logs.length));
    const ofAll = logs.length ? `; ${mean} in the geometric mean of ${logs.length} benchmark${logs.length === 1 ? "" : "s"}` : "";
    return `${count("regressed")} slower and ${count("improved")} faster${ofAll}`;
  }

  /** @param {HTMLElement} row @param {Movement} movement @param {number[]} places @param {boolean} withTestbed */
  addRow(row, { line, verdict, values, size, interval }, [from, to], withTestbed) {
    const first = drawing.add(row, "td", "", "");
    drawing.link(first, line.file, withTestbed ? `${line.name} on ${line.testbed}` : line.name);
    const changes = line.changes.filter(({ previous, last }) => previous < to && last > from);
    if (changes.length > Between.MOST_CHANGES) drawing.add(first, "small", "", "", `${changes.length - Between.MOST_CHANGES} older changes, and then:`);
    for (const change of changes.slice(-Between.MOST_CHANGES)) {
      const [, subject, , file] = this.index.commits[change.last];
      const note = drawing.add(first, "small", "", "", `${change.size} at `);
      drawing.link(note, file, change.place).className = "hash";
      note.append([change.place.includes("..") ? "" : ` ${subject}`, change.culprit].filter((text) => text !== null).join(" · "));
    }
    for (const value of values) drawing.add(row, "td", "wide", "", value);
    const last = drawing.add(row, "td", "", "");
    drawing.add(last, "b", { regressed: "worse", improved: "better" }[verdict] ?? "", "", `${size} ${verdict}`.trim());
    drawing.add(last, "small", "", "", interval);
  }

  /** @param {number} from @param {number} to */
  addCommits(from, to) {
    drawing.add(this.outcome, "h2", "", "", `Commits with results between them: ${to - from}`);
    const list = drawing.add(this.outcome, "ul", "id", "");
    const first = Math.max(from + 1, to + 1 - Between.MOST_COMMITS);
    for (const [short, subject, date, file] of this.index.commits.slice(first, to + 1).reverse()) {
      const item = drawing.add(list, "li", "", "");
      drawing.link(item, file, short).className = "hash";
      item.append(` ${subject} `);
      drawing.add(item, "span", "quiet", "", date);
    }
    if (first > from + 1) drawing.link(drawing.add(list, "li", "", ""), "commits.html", `and ${first - from - 1} older`);
  }
}

addEventListener("DOMContentLoaded", () => {
  const [form, outcome] = ["between", "outcome"].map((id) => document.getElementById(id));
  if (form instanceof HTMLFormElement && outcome && benchtrail.between?.commits.length) new Between(form, outcome, benchtrail.between);
});
