// The view's state lives in the address, after the #, so that any view can be shared.

/** What the report's data files fill in. @type {{commits: Commit[], charts: Record<string, ChartData>}} */
var benchtrail = { commits: [], charts: {} };

const address = {
  /** @param {string} key */
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
  },

  /** An empty value removes its key. @param {Record<string, string>} changes */
  set(changes) {
    const all = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes };
    history.replaceState(null, "", `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`);
    dispatchEvent(new Event("hashchange"));
  },

  /** Calls `show` now, and whenever the address changes. @param {() => void} show */
  follow(show) {
    addEventListener("hashchange", show);
    show();
  },
};
