
// Zooms and searches a flame graph, and saves it as folded stacks.

/** @param {Element} graph */
function steerFlame(graph) {
  const frames = /** @type {HTMLButtonElement[]} */ ([...graph.querySelectorAll(".frames button")]);
  const [input, output] = [graph.querySelector("input"), graph.querySelector("output")];
  if (!input || !output) return;
  // A frame is the first child of its box, and its callees' boxes follow it.
  const frameOf = (/** @type {Element | null | undefined} */ box) => {
    const first = box?.firstElementChild;
    return first instanceof HTMLButtonElement ? first : undefined;
  };
  /** @param {HTMLButtonElement | undefined} frame @returns {HTMLButtonElement[]} */
  const stack = (frame) => (frame ? [...stack(frameOf(frame.parentElement?.parentElement)), frame] : []);
  const cost = (/** @type {HTMLElement[]} */ all, /** @type {string} */ side) =>
    all.reduce((sum, frame) => sum + Number(frame.dataset[side]), 0);

  /** @param {HTMLButtonElement} frame */
  function select(frame) {
    for (const other of frames) other.tabIndex = other === frame ? 0 : -1;
    output?.replaceChildren(frame.title);
  }

  /** @param {HTMLButtonElement} frame */
  function zoom(frame) {
    const above = stack(frame);
    for (const other of frames) other.parentElement?.classList.toggle("zoomed", above.includes(other));
    select(frame);
  }

  /** @param {string} side */
  function save(side) {
    const lines = frames.map((frame) => {
      const callees = [...(frame.parentElement?.children ?? [])].flatMap((box) => frameOf(box) ?? []);
      const own = Math.round(cost([frame], side) - cost(callees, side));
      const names = stack(frame).map((one) => one.value.replace(/[;\n]/g, ","));
      return own > 0 ? `${names.join(";")} ${own}\n` : "";
    });
    const link = document.createElement("a");
    link.download = side === "from" ? "base.folded" : "head.folded";
    link.href = URL.createObjectURL(new Blob(lines, { type: "text/plain" }));
    link.click();
  }

  for (const frame of frames) {
    frame.addEventListener("click", () => zoom(frame));
    frame.addEventListener("focus", () => select(frame));
    frame.addEventListener("pointerenter", () => output.replaceChildren(frame.title));
    frame.addEventListener("keydown", (event) => {
      const box = frame.parentElement;
      /** @type {Record<string, Element | null | undefined>} */
      const boxes = {
        ArrowUp: box?.parentElement,
        ArrowDown: [...(box?.children ?? [])].slice(1).find((callee) => callee.checkVisibility()),
        ArrowLeft: box?.previousElementSibling,
        ArrowRight: box?.nextElementSibling,
      };
      if (event.key === "Escape") {
        zoom(frames[0]);
        select(frame);
      } else if (event.key === "/") input.focus();
      else if (event.key in boxes) frameOf(boxes[event.key])?.focus();
      else return;
      event.preventDefault();
    });
  }
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    const found = frames.filter((frame) => wanted && frame.value.toLowerCase().includes(wanted));
    for (const frame of frames) frame.classList.toggle("found", found.includes(frame));
    const outermost = found.filter((frame) => stack(frame).find((one) => found.includes(one)) === frame);
    const [base, head] = ["from", "to"].map((side) => (100 * cost(outermost, side)) / (cost([frames[0]], side) || 1));
    const shares = `${found.length} found, with ${base.toFixed(1)}% of the base and ${head.toFixed(1)}% of head`;
    output.replaceChildren(wanted ? (found.length ? shares : "No function matches") : frames[0].title);
  });
  for (const button of graph.querySelectorAll(".controls button")) {
    const action = button.getAttribute("data-do") ?? "";
    button.addEventListener("click", () => (action === "reset" ? zoom(frames[0]) : save(action)));
  }
  graph.querySelector(".controls")?.removeAttribute("hidden");
  select(frames[0]);
}

addEventListener("DOMContentLoaded", () => document.querySelectorAll(".flame").forEach(steerFlame));
