// Builds elements, and words numbers. Every string becomes a text node, so nothing from a box is ever markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} tag
 * @param {string} className
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/**
 * @param {number} bytes
 * @returns {string}
 */
export function fileSize(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return power === 0 ? `${bytes} bytes` : `${(bytes / 1000 ** power).toFixed(1)} ${["kB", "MB", "GB"][power - 1]}`;
}

/**
 * Returns a time that tickClocks keeps current between polls.
 * @param {number} seconds
 * @param {1 | -1} direction
 * @returns {HTMLElement}
 */
export function clock(seconds, direction) {
  const element = el("span", "", duration(seconds));
  Object.assign(element.dataset, { seconds, direction, since: Date.now() });
  return element;
}

/** @returns {void} */
export function tickClocks() {
  for (const element of document.querySelectorAll("span")) {
    const { seconds, direction, since } = element.dataset;
    if (since) element.textContent = duration(Number(seconds) + (Number(direction) * (Date.now() - Number(since))) / 1000);
  }
}

/**
 * Replaces an element's children, unless only their clocks differ: then a reader's selection stays.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 * @returns {void}
 */
export function update(parent, children) {
  const fresh = el("div", "", ...children);
  const [were, are] = [parent, fresh].map((root) => [...root.querySelectorAll("span")].filter((span) => span.dataset.since));
  if (were.length === are.length) were.forEach((old, i) => old.replaceWith(are[i].cloneNode(true)));
  const same = parent.childNodes.length === fresh.childNodes.length && [...fresh.childNodes].every((node, i) => node.isEqualNode(parent.childNodes[i]));
  if (!same) parent.replaceChildren(...fresh.childNodes);
}
