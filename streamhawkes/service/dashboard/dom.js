// Building and updating the page. A string only ever becomes a text node or an attribute's value, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect"]);

export const byId = (id) => document.getElementById(id);

/** An element. Attributes and children that are null, undefined or false are left out. */
export function el(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (isShown(value)) node.setAttribute(name, value);
  node.append(...children.flat().filter(isShown));
  return node;
}

/** Give `parent` these children by changing only what differs, so that selections and the focus survive. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.focus;
  patchChildren(parent, el("div", {}, ...children));
  if (focused) parent.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function isShown(value) {
  return value != null && value !== false;
}

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, index) => (old.childNodes[index] ? patch(old.childNodes[index], node) : old.append(node)));
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType === Node.TEXT_NODE) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, fresh);
}
