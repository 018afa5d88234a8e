
// Draws a chart again from all of its numbers, for a zoomed view. It makes the elements of charts.html.

/**
 * @typedef {[name: string, subject: string, date: string, file: string, tags: string[]]} Commit
 * @typedef {{kind: string, way: string, x: number, until: number?, value: number?, label: string, note: string}} Pin
 * @typedef {{label: string, steps: number[], values: number[], margins: number[]?, raw: number[]?, apart: number[]}} Trace
 * @typedef {{units: string[], stacked: boolean, exact: boolean, limit: number?, span: Span, traces: Trace[], pins: Pin[]}} ChartData
 * @typedef {{x: number, own: number, value: number, low: number, high: number, margin: number, raw: number?, apart: boolean}} Dot
 * @typedef {{first: number, last: number}} Span
 */

const drawing = {
  /** Each trace's dots. A stacked one lies on those before it. @param {ChartData} data @returns {Dot[][]} */
  dots(data) {
    /** @type {number[]} */
    const floors = [];
    return data.traces.map((trace) => {
      const apart = new Set(trace.apart);
      let x = 0;
      return trace.values.map((own, index) => {
        x += trace.steps[index] ?? 1;
        const margin = trace.margins?.[index] ?? 0;
        const low = data.stacked ? (floors[x] ?? 0) : own / (1 + margin / 100);
        const high = data.stacked ? low + own : own * (1 + margin / 100);
        floors[x] = high;
        const raw = trace.raw?.[index] ?? null;
        return { x, own, value: data.stacked ? high : own, low, high, margin, raw, apart: apart.has(x) };
      });
    });
  },

  /** The rules of scale.rs. @param {number[]} values @param {boolean} fromZero */
  scale(values, fromZero) {
    const least = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
    const most = values.reduce((a, b) => Math.max(a, b), least);
    const isLog = !fromZero && least > 0 && most / least > 20;
    const middle = (least + most) / 2;
    const half = Math.max((most - middle) * 1.35, 0.12 * Math.abs(middle)) || 1;
    let [low, high] = [Math.max(middle - half, least >= 0 ? -0.08 * half : -Infinity), middle + half];
    if (isLog) [low, high] = [Math.log10(least / 1.6), Math.log10(most * 1.6)];
    if (fromZero && most > 0) [low, high] = [0, most * 1.05];

    const rough = (high - low) / 6;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = isLog ? Math.ceil(rough) : decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
    const ticks = [0, 1, 2, 3, 4, 5, 6].map((index) => (Math.ceil(low / step) + index) * step).filter((tick) => tick <= high);
    return {
      isLog,
      ticks: isLog ? ticks.map((tick) => 10 ** tick) : ticks,
      /** In percent. @param {number} value */
      height: (value) => (100 * ((isLog ? Math.log10(Math.max(value, 1e-300)) : value) - low)) / (high - low),
    };
  },

  /** A commit's place across the chart, in percent. @param {number} x @param {Span} span */
  across(x, span) {
    return (100 * (x - span.first + 0.5)) / (span.last - span.first + 1);
  },

  /** @param {Element} parent @param {string} tag @param {string} name @param {string} style */
  add(parent, tag, name, style, text = "") {
    const element = parent.appendChild(document.createElement(tag));
    Object.assign(element, { className: name, textContent: text }).style.cssText = style;
    return element;
  },

  /** @param {Element} parent @param {string} href @param {string} text */
  link(parent, href, text) {
    return Object.assign(this.add(parent, "a", "", "", text), { href });
  },

  /**
   * Fills a copy of the page's own drawing anew.
   * @param {Element} original @param {ChartData} data @param {Dot[][]} all @param {Span} span @param {boolean} withRaw
   */
  redraw(original, data, all, span, withRaw) {
    const layers = /** @type {Element} */ (original.cloneNode(true));
    for (const old of layers.querySelectorAll(".value, .pin, .part, .ticks > *, g > *")) old.remove();
    const isIn = (/** @type {{x: number}} */ { x }) => x >= span.first && x <= span.last;
    const shown = all.flat().filter(isIn);
    const values = shown.flatMap((dot) => [dot.value, (withRaw && dot.raw) || dot.value]);
    const scale = this.scale(values.concat(data.limit ?? []), data.stacked);
    layers.querySelector(".allowed")?.setAttribute("style", `bottom:${scale.height(data.limit ?? 0)}%`);
    layers.classList.toggle("is-log", scale.isLog);
    if (shown.length === 0) {
      this.add(layers, "span", "part", "bottom:50%", "No results in this range");
      return layers;
    }
    const at = (/** @type {number} */ x, /** @type {number} */ value) =>
      `${(20 * this.across(x, span)).toFixed(1)},${(2000 - 20 * scale.height(value)).toFixed(1)}`;

    for (const tick of scale.ticks) {
      const line = this.add(layers, "div", "value", `bottom:${scale.height(tick)}%`);
      layers.prepend(line);
      this.add(line, "span", "", "", amounts.quantity(tick, data.units));
    }
    for (const [index, group] of layers.querySelectorAll("g").entries()) {
      // One dot past each edge, so that the line runs out of the chart.
      const near = all[index].filter((dot, place, dots) => [dots[place - 1] ?? dot, dot, dots[place + 1] ?? dot].some(isIn));
      const starts = near.flatMap((dot, place) => (place === 0 || dot.apart ? [place] : []));
      const dotAt = (/** @type {string} */ point, name = "") => `<polyline class="${name}" stroke="#0000FF" points="${point} ${point}"/>`;
      const shapes = starts.map((start, number) => {
        const run = near.slice(start, starts[number + 1]);
        const band = [...run.map((dot) => at(dot.x, dot.low)), ...run.map((dot) => at(dot.x, dot.high)).reverse()];
        const line = run.map((dot) => at(dot.x, dot.value));
        const dots = span.last - span.first < 100 || run.length === 1 ? line.map((point) => dotAt(point)) : [];
        return `<polygon points="${band.join(" ")}"/><polyline points="${line.join(" ")}"/>${dots.join("")}`;
      });
      const raw = near.flatMap((dot) => (withRaw && dot.raw !== null ? [dotAt(at(dot.x, dot.raw), "raw")] : []));
      // These hold numbers alone.
      group.innerHTML = [...raw, ...shapes].join("");
    }
    this.addPins(layers, data.pins, span, scale.height);
    this.addTicks(layers.querySelector(".ticks") ?? layers, span);
    return layers;
  },

  /** @param {Element} layers @param {Pin[]} pins @param {Span} span @param {(value: number) => number} height */
  addPins(layers, pins, span, height) {
    /** @type {Pin[]} */
    const labelled = [];
    for (const pin of pins.filter(({ x, until }) => (until ?? x) >= span.first && x <= span.last)) {
      const [left, right] = [pin.x, pin.until ?? pin.x].map((x) => Math.max(0, Math.min(100, this.across(x, span))));
      const bottom = pin.value === null ? "" : `bottom:${Math.max(0, Math.min(100, height(pin.value)))}%`;
      const element = this.add(layers, "a", `pin ${pin.kind} ${pin.way}`, `left:${left}%;width:${right - left}%;${bottom}`);
      const isNear = (/** @type {Pin} */ other) =>
        (other.value === null) === (pin.value === null) && Math.abs(this.across(other.x, span) - left) < 7.5;
      if (pin.label && !labelled.some(isNear)) {
        labelled.push(pin);
        this.add(element, "span", "", "", pin.label);
      }
    }
  },

  /** @param {Element} ticks @param {Span} span */
  addTicks(ticks, span) {
    const length = span.last - span.first + 1;
    const stride = Math.ceil(length / 8);
    for (let x = span.first + Math.floor(stride / 2); x <= span.last; x += stride) {
      const [name, , date] = benchtrail.commits[x];
      this.add(ticks, "span", "", `left:${this.across(x, span)}%`, ((length > 40 && date) || name).slice(0, 12));
    }
  },
};
