// Building and updating the page. A string only ever becomes a text node or an attribute's value, never markup.

export const byId = (id) => document.getElementById(id);

/** An element. Attributes and children that are null, undefined or false are left out. */
export function el(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Users' text. <bdi> keeps right-to-left text from reordering its neighbours. */
export const isolated = (text) => el("bdi", {}, text);

/** Give `parent` these children by changing only what differs, so that a selection survives. */
export function fill(parent, ...children) {
  patchChildren(parent, el("div", {}, ...children));
}

/** `fill` reuses a link for another key, so after `redraw` the focus moves to the link with the same `data-focus`. */
export function keepFocus(redraw) {
  const focused = document.activeElement;
  const name = focused.dataset.focus;
  const section = focused.closest("section");
  redraw();
  if (!name || (focused.isConnected && focused.dataset.focus === name)) return;
  focused.blur();
  focusLink(section, name, { preventScroll: true });
}

export function focusLink(parent, name, options) {
  parent.querySelector(`[data-focus="${CSS.escape(name)}"]`)?.focus(options);
}

function build(node, attributes, children) {
  const isShown = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) if (isShown(value)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter(isShown));
  return node;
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
