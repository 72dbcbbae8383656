// Elements are only ever built from nodes and strings, so users' text cannot become markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Leaves the page alone if the text is already there, which spares a layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
