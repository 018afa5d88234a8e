
// Writes numbers by the rules of text.rs.

const amounts = {
  /** @param {number} value @param {string[]} units Each is a thousand times the one before. */
  quantity(value, units) {
    const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(Math.abs(value) * 1.00005) / 3)));
    return `${Number((value / 1000 ** step).toPrecision(4))} ${units[step]}`.trim();
  },

  /** With every digit. @param {number} value @param {string[]} units */
  exact(value, units) {
    return `${value.toLocaleString("en-US")} ${units[0]}`.trim();
  },

  /** Before and after. @param {number[]} values @param {string[]} units */
  pair(values, units) {
    const brief = values.map((value) => this.quantity(value, units));
    const isHidden = brief[0] === brief[1] && values[0] !== values[1] && values.every(Number.isInteger);
    return isHidden ? values.map((value) => this.exact(value, units)) : brief;
  },

  /** `+64 B`. @param {number} value @param {string[]} units */
  difference(value, units) {
    return (value < 0 ? "−" : "+") + this.exact(Math.abs(value), units);
  },

  /** One ratio, or an interval's two. @param {number[]} ratios */
  ratio(...ratios) {
    const areLarge = ratios.every((ratio) => ratio >= 3);
    const written = ratios.map((ratio) => {
      const percent = (ratio - 1) * 100;
      if (areLarge) return `×${ratio >= 100 ? Number(ratio.toPrecision(4)) : ratio.toFixed(1)}`;
      return Math.abs(percent) < 0.05 ? "0.0%" : `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}%`;
    });
    return written.join(" to ");
  },
};
