// Builds and updates the page. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

const svgTags = new Set(["svg", "polyline", "polygon"]);

/**
 * @param {string} selector a tag and its classes, as in "p.note"
 * @param {Attributes} attributes
 * @param {...Child} children
 * @returns {Element}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(Infinity)) {
    if (child !== undefined && child !== null && child !== false && child !== "") element.append(child);
  }
  return element;
}

/**
 * Makes an element's content equal another's, and keeps the nodes that match,
 * so that focus and selection outlive a refresh.
 * @param {Element} shown
 * @param {Element} wanted
 * @returns {void}
 */
export function patch(shown, wanted) {
  const children = Array.from(wanted.childNodes);
  children.forEach((child, i) => {
    const old = shown.childNodes[i];
    if (!old) shown.append(child);
    else if (old.isEqualNode(child)) return;
    else if (!(old instanceof Element) || identity(old) !== identity(child)) old.replaceWith(child);
    else {
      for (const name of old.getAttributeNames()) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) old.setAttribute(name, value);
      patch(old, child);
    }
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

/**
 * A button that has the focus must never turn into another's.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return node.nodeName + (node instanceof HTMLElement ? (node.dataset.key ?? "") : "");
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} whenEmpty
 * @returns {Element}
 */
export function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return h("p.empty", {}, whenEmpty);
  return h("div.scroll", { tabindex: 0 }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));
}

/**
 * @param {Child} label
 * @param {...string} path
 * @returns {Element}
 */
export function link(label, ...path) {
  return h("a", { href: "#/" + path.map(encodeURIComponent).join("/") }, label);
}

/**
 * @param {string[]} path
 * @param {[string, string][]} entries each tab's name in the path, and its label
 * @param {string} current
 * @returns {Element}
 */
export function tabs(path, entries, current) {
  return h("nav.tabs", { "aria-label": "Sections" }, entries.map(([name, label]) => {
    const tab = link(label, ...path, name);
    if (name === current) tab.setAttribute("aria-current", "page");
    return tab;
  }));
}

/**
 * Shows a message of the daemon's, with what it puts in backquotes as code.
 * @param {string} text
 * @returns {Child[]}
 */
export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

/**
 * @param {string[] | undefined} texts
 * @param {(text: string) => Child} show
 * @returns {Child}
 */
export function notes(texts, show = prose) {
  return texts?.length > 0 && h("ul.notes", {}, texts.map((text) => h("li", {}, show(text))));
}
