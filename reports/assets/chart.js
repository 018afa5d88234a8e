
// Makes each chart answer the pointer and the keyboard. All of a page's charts zoom together.

class Chart {
  /** In pixels, how near the pointer must be for a mark to draw it. */
  static PULL = 14;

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
    const [reset, csv] = figure.querySelectorAll("button");
    this.reset = reset;
    /** The commits that the pointer can rest on, and those of them that have a mark. */
    this.marks = data.pins.filter((pin) => pin.note).map((pin) => pin.x);
    this.places = [...new Set([...this.dots.flat().map((dot) => dot.x), ...this.marks])];
    this.span = data.span;
    /** The commit under the cursor. @type {number?} */
    this.x = null;
    /** Where a drag began, and whether that commit's tip was showing. @type {{x: number, pixel: number, wasShown: boolean}?} */
    this.press = null;

    Object.assign(plot, { tabIndex: 0, role: "group" });
    plot.ariaLabel = "Chart. Arrows move, plus and minus zoom, and Enter opens the commit";
    this.raw?.parentElement?.removeAttribute("hidden");
    this.raw?.addEventListener("change", () => address.set({ raw: this.raw?.checked ? "1" : "" }));
    reset.addEventListener("click", () => this.zoom(0, Infinity));
    csv.hidden = false;
    csv.addEventListener("click", () => downloadChart(figure.id, data, this.dots));
    plot.addEventListener("pointerdown", (event) => this.onPress(event));
    plot.addEventListener("pointermove", (event) => this.onMove(event));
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
    return address.commit(benchtrail.commits, address.get(key));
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
    this.reset.hidden = !isZoomed;
    if (this.x === null) this.rest();
    else this.point(this.x);
  }

  /** Both ends are named, since other charts may reach further than this one. @param {number} first @param {number} last */
  zoom(first, last) {
    const whole = this.data.span;
    const [from, to] = [Math.max(first, whole.first), Math.min(last, whole.last)].map((x) => benchtrail.commits[x][0]);
    address.set(first <= whole.first && last >= whole.last ? { from: "", to: "" } : { from, to });
  }

  /** The commit in whose column the pointer is. @param {PointerEvent} event */
  under(event) {
    return Math.round(this.across(event));
  }

  /** The pointer's place on the axis, between commits too. @param {PointerEvent} event */
  across(event) {
    const box = this.plot.getBoundingClientRect();
    return this.span.first - 0.5 + ((event.clientX - box.left) / box.width) * (this.span.last - this.span.first + 1);
  }

  /** A mark that is close by, or else the nearest commit with a result. @param {PointerEvent} event */
  nearest(event) {
    const [at, { first, last }] = [this.across(event), this.span];
    const closest = (/** @type {number[]} */ places) =>
      places.filter((x) => x >= first && x <= last).reduce((best, x) => (Math.abs(x - at) < Math.abs(best - at) ? x : best), Infinity);
    const mark = closest(this.marks);
    if ((Math.abs(mark - at) * this.plot.clientWidth) / (last - first + 1) <= Chart.PULL) return mark;
    const place = closest(this.places);
    return Number.isFinite(place) ? place : this.under(event);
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
    const amount = (/** @type {number} */ value) => (this.data.exact ? amounts.exact(value, this.data.units) : amounts.quantity(value, this.data.units));
    const values = this.dots.flatMap((dots, trace) => {
      const index = dots.findIndex((dot) => dot.x === x);
      if (index < 0) return [];
      const [dot, before] = [dots[index], dots[index - 1]];
      const margin = dot.margin ? ` ±${dot.margin}%` : "";
      let size = before?.own > 0 && !dot.apart ? amounts.ratio(dot.own / before.own) : "";
      if (this.data.exact && before && before.own !== dot.own) size = amounts.difference(dot.own - before.own, this.data.units);
      const change = size && ` (${size} since ${benchtrail.commits[before.x][0]})`;
      const raw = dot.raw !== null && this.raw?.checked ? `, read as ${amount(dot.raw)}` : "";
      return [`${this.data.traces[trace].label}: ${amount(dot.own)}${margin}${change}${raw}`];
    });
    if (this.data.stacked) values.reverse();
    const notes = this.data.pins.filter((pin) => pin.x === x && pin.note).map((pin) => pin.note);
    return [`${name} ${subject}`, date, ...(values.length ? values : ["no result"]), ...notes];
  }

  /** @param {PointerEvent | KeyboardEvent} event */
  open(event) {
    if (this.x === null) return;
    const file = benchtrail.commits[this.x][3];
    if (event.ctrlKey || event.metaKey || ("button" in event && event.button === 1)) window.open(file, "_blank", "noopener");
    else location.href = file;
  }

  /** @param {PointerEvent} event */
  onPress(event) {
    if (event.button > 1) return;
    const x = this.nearest(event);
    this.press = { x: this.under(event), pixel: event.clientX, wasShown: x === this.x };
    this.point(x);
    this.plot.setPointerCapture(event.pointerId);
  }

  /** A drag's ends go where they are put. @param {PointerEvent} event */
  isDrag(event) {
    return this.press !== null && Math.abs(event.clientX - this.press.pixel) >= 6;
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    if (this.isDrag(event)) this.point(this.under(event));
    else if (!this.press) this.point(this.nearest(event));
  }

  /** A finger has no hover, so its first tap on a commit shows the tip and its second opens. @param {PointerEvent} event */
  onRelease(event) {
    const [press, x, isDrag] = [this.press, this.x, this.isDrag(event)];
    this.press = null;
    if (!press || x === null) return;
    if (!isDrag) {
      this.point(x);
      if (press.wasShown || event.pointerType !== "touch") this.open(event);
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
      Enter: () => this.open(event),
    };
    const action = actions[event.key === "=" ? "+" : event.key];
    if (action && (event.key === "Enter" || !(event.ctrlKey || event.metaKey || event.altKey))) {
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

  const first = document.querySelector("figure.chart");
  if (!first) return;
  const notice = Object.assign(document.createElement("p"), { className: "banner", role: "status" });
  first.before(notice);
  address.follow(() => {
    const unknown = ["at", "from", "to"].filter((key) => address.get(key) && Chart.named(key) === null).map(address.get);
    notice.hidden = unknown.length === 0;
    notice.textContent = `The link names ${unknown.join(" and ")}, which these charts don't have. It may have no results of its own, or be gone after a force push.`;
  });
});
