// The view's state lives in the address, after the #, so that any view can be shared.

/**
 * What the report's data files fill in.
 * @type {{commits: Commit[], charts: Record<string, ChartData>, between: BetweenIndex?, results: Record<number, Record<number, (number | null)[]>>}}
 */
var benchtrail = { commits: [], charts: {}, between: null, results: {} };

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

  /** The index of the commit with this tag, or with a hash that starts so. @param {Commit[]} commits @param {string} name */
  commit(commits, name) {
    const page = `commit-${name.toLowerCase()}`;
    let index = commits.findIndex(([short, , , , tags]) => short === name || tags.includes(name));
    if (index < 0 && /^[\da-f]{4,}$/i.test(name)) {
      const starts = commits.flatMap((commit, place) => (commit[3].startsWith(page) ? [place] : []));
      if (starts.length === 1) index = starts[0];
    }
    return index < 0 ? null : index;
  },
};

// A link to a heading of this page would replace the whole state, so it joins it.
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isHere = link?.pathname === location.pathname && link.protocol === location.protocol;
  const target = isHere ? document.getElementById(link.hash.slice(1)) : null;
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  address.set({ heading: target.id });
  target.scrollIntoView();
});
addEventListener("load", () => document.getElementById(address.get("heading"))?.scrollIntoView());
