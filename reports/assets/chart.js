
// Makes each chart answer the pointer and the keyboard. All of a page's charts zoom together.

class Chart {
  /** @param {HTMLElement} figure @param {HTMLElement} plot @param {ChartData} data */
  constructor(figure, plot, data) {
    this.plot = plot;
    this.data = data;
    this.dots = drawing.dots(data);
    this.original = plot.children[0];
    this.cursor = drawing.add(plot, "div", "cursor", "");
    this.tip = drawing.add(plot, "div", "tip", "");
    this.tip.role = "status";
    this.raw = figure.querySelector("input");
    this.reset = figure.querySelector("button");
    this.span = data.span;
    /** The commit under the cursor. @type {number?} */
    this.x = null;
    /** Where a drag began, and whether that commit's tip was showing. @type {{x: number, pixel: number, wasShown: boolean}?} */
    this.press = null;

    Object.assign(plot, { tabIndex: 0, role: "group" });
    plot.ariaLabel = "Chart. Arrows move, plus and minus zoom, and Enter opens the commit";
    this.raw?.parentElement?.removeAttribute("hidden");
    this.raw?.addEventListener("change", () => address.set({ raw: this.raw?.checked ? "1" : "" }));
    this.reset?.addEventListener("click", () => this.zoom(0, Infinity));
    plot.addEventListener("pointerdown", (event) => this.onPress(event));
    plot.addEventListener("pointermove", (event) => this.point(this.under(event)));
    plot.addEventListener("pointerup", (event) => this.onRelease(event));
    plot.addEventListener("pointercancel", () => this.rest());
    plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.rest());
    plot.addEventListener("focus", () => this.point(this.x ?? this.marked() ?? this.span.last));
    plot.addEventListener("blur", () => this.rest());
    plot.addEventListener("keydown", (event) => this.onKey(event));
    address.follow(() => this.show());
  }

  /** The commit that a key of the address names. @param {string} key */
  static named(key) {
    const name = address.get(key);
    const x = benchtrail.commits.findIndex((commit) => commit[0] === name);
    return x < 0 ? null : x;
  }

  /** The commit that a link pointed at, if it is in view. */
  marked() {
    const x = Chart.named("at");
    return x !== null && x >= this.span.first && x <= this.span.last ? x : null;
  }

  show() {
    const [from, to] = [Chart.named("from"), Chart.named("to")];
    const [first, last] = [from ?? this.data.span.first, to ?? this.data.span.last].sort((a, b) => a - b);
    const [isZoomed, withRaw] = [from !== null || to !== null, Boolean(this.raw && address.get("raw"))];
    this.span = { first, last };
    const layers = isZoomed || withRaw ? drawing.redraw(this.original, this.data, this.dots, this.span, withRaw) : this.original;
    this.plot.children[0].replaceWith(layers);
    this.plot.parentElement?.querySelector(".logarithmic")?.toggleAttribute("hidden", !layers.classList.contains("is-log"));
    if (this.raw) this.raw.checked = withRaw;
    if (this.reset) this.reset.hidden = !isZoomed;
    if (this.x === null) this.rest();
    else this.point(this.x);
  }

  /** @param {number} first @param {number} last */
  zoom(first, last) {
    const name = (/** @type {number} */ x) => (x > this.data.span.first && x < this.data.span.last ? benchtrail.commits[x][0] : "");
    address.set({ from: name(first), to: name(last) });
  }

  /** @param {PointerEvent} event */
  under(event) {
    const box = this.plot.getBoundingClientRect();
    return this.span.first + Math.floor(((event.clientX - box.left) / box.width) * (this.span.last - this.span.first + 1));
  }

  /** Hides the tip, and leaves the cursor only at a commit that a link pointed at. */
  rest() {
    const marked = this.marked();
    [this.x, this.press, this.tip.hidden, this.cursor.hidden] = [null, null, true, marked === null];
    this.cursor.style.cssText = `left:${drawing.across(marked ?? 0, this.span)}%`;
  }

  /** @param {number} wanted */
  point(wanted) {
    const x = Math.max(this.span.first, Math.min(this.span.last, wanted));
    const [here, start] = [x, this.press?.x ?? x].map((place) => drawing.across(place, this.span));
    [this.x, this.tip.hidden, this.cursor.hidden] = [x, false, false];
    this.cursor.style.cssText = `left:${Math.min(here, start)}%;width:${Math.abs(here - start)}%`;
    this.tip.replaceChildren();
    for (const line of this.describe(x)) drawing.add(this.tip, "div", "", "", line);
    const [pixel, width] = [(here / 100) * this.plot.clientWidth, this.tip.offsetWidth];
    this.tip.style.left = `${Math.max(-50, pixel + width + 12 > this.plot.clientWidth ? pixel - width - 12 : pixel + 12)}px`;
  }

  /** @param {number} x */
  describe(x) {
    const [name, subject, date] = benchtrail.commits[x];
    const amount = (/** @type {number} */ value) => drawing.quantity(value, this.data.units);
    const values = this.dots.flatMap((dots, trace) => {
      const index = dots.findIndex((dot) => dot.x === x);
      if (index < 0) return [];
      const [dot, before] = [dots[index], dots[index - 1]];
      const percent = before?.own > 0 && !dot.apart ? (dot.own / before.own - 1) * 100 : null;
      const margin = dot.margin ? ` ±${dot.margin}%` : "";
      const change = percent === null ? "" : ` (${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}% since ${benchtrail.commits[before.x][0]})`;
      const raw = dot.raw !== null && this.raw?.checked ? `, read as ${amount(dot.raw)}` : "";
      return [`${this.data.traces[trace].label}: ${amount(dot.own)}${margin}${change}${raw}`];
    });
    if (this.data.stacked) values.reverse();
    const notes = this.data.pins.filter((pin) => pin.x === x && pin.note).map((pin) => pin.note);
    return [`${name} ${subject}`, date, ...(values.length ? values : ["no result"]), ...notes];
  }

  open() {
    if (this.x !== null) location.href = benchtrail.commits[this.x][3];
  }

  /** @param {PointerEvent} event */
  onPress(event) {
    if (event.button !== 0) return;
    const before = this.x;
    this.point(this.under(event));
    const wasShown = before !== null && Math.abs(before - (this.x ?? 0)) * 30 <= this.span.last - this.span.first;
    if (wasShown && event.pointerType === "touch") this.point(before);
    this.press = { x: this.x ?? 0, pixel: event.clientX, wasShown };
    this.plot.setPointerCapture(event.pointerId);
  }

  /** A finger has no hover, so its first tap shows the tip and its second opens. @param {PointerEvent} event */
  onRelease(event) {
    const [press, x] = [this.press, this.x];
    this.press = null;
    if (!press || x === null) return;
    if (Math.abs(event.clientX - press.pixel) < 6) {
      if (press.wasShown || event.pointerType !== "touch") this.open();
    } else if (x !== press.x) {
      this.zoom(Math.min(x, press.x), Math.max(x, press.x));
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { first, last } = this.span;
    const [x, stride] = [this.x ?? last, event.shiftKey ? Math.ceil((last - first) / 10) : 1];
    const around = (/** @type {number} */ reach) => this.zoom(x - Math.max(1, reach), x + Math.max(1, reach));
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.point(x - stride),
      ArrowRight: () => this.point(x + stride),
      Home: () => this.point(first),
      End: () => this.point(last),
      "+": () => around(Math.floor((last - first) / 4)),
      "-": () => around(2 * (last - first)),
      Escape: () => this.zoom(0, Infinity),
      Enter: () => this.open(),
    };
    const action = actions[event.key === "=" ? "+" : event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }
}

// The data files come after this one.
addEventListener("DOMContentLoaded", () => {
  for (const figure of document.querySelectorAll("figure")) {
    const [plot, data] = [figure.querySelector(".plot"), benchtrail.charts[figure.id]];
    if (plot instanceof HTMLElement && data) new Chart(figure, plot, data);
  }
  document.querySelector(".scripted")?.removeAttribute("hidden");
});
