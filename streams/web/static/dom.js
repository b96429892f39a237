// Creating and updating elements. A string always becomes a text node, never markup.

const SVG_TAGS = new Set(["svg", "path"]);
const PATCHED_HANDLERS = ["onclick", "onchange", "onpointerenter", "onpointerleave", "onfocus", "onblur"];

/** Hyperscript: `h("a.tag.new", { href }, "text", child)`. Attributes are optional; false and null are dropped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...flattenChildren(children));
  return element;
}

/** Make the content of `element` equal to `children`. Existing nodes are patched, which preserves focus and selection. */
export function render(element, ...children) {
  const newNodes = flattenChildren(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const oldNodes = [...element.childNodes];
  newNodes.forEach((node, index) => (oldNodes[index] ? patchNode(oldNodes[index], node) : element.append(node)));
  oldNodes.slice(newNodes.length).forEach((node) => node.remove());
}

/** Return a link to `url`, or plain text if its scheme is not http or https. */
export function createExternalLink(url, text) {
  return /^https?:\/\//i.test(url) ? h("a", { href: url, rel: "noreferrer", title: url }, text) : text;
}

function flattenChildren(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}

function patchNode(oldNode, newNode) {
  if (oldNode.nodeName !== newNode.nodeName || oldNode.dataset?.key !== newNode.dataset?.key) {
    oldNode.replaceWith(newNode);
  } else if (oldNode instanceof Text) {
    if (oldNode.data !== newNode.data) oldNode.data = newNode.data;
  } else {
    for (const name of oldNode.getAttributeNames()) if (!newNode.hasAttribute(name)) oldNode.removeAttribute(name);
    for (const { name, value } of newNode.attributes) {
      if (name === "style") oldNode.style.cssText = value; // the Content-Security-Policy forbids setting the attribute
      else if (oldNode.getAttribute(name) !== value) oldNode.setAttribute(name, value);
    }
    for (const name of PATCHED_HANDLERS) oldNode[name] = newNode[name];
    render(oldNode, ...newNode.childNodes);
  }
}
