// Elements are built from nodes and never from markup, so that users' text stays text.

export const find = (selector) => document.querySelector(selector);

/** An element with these properties. Children that are false, null or empty are left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const keycap = (key) => make("kbd", {}, key.length === 1 ? key.toUpperCase() : key);

export const buttonFor = (action) => find(`button[data-action="${action}"]`);

/** Show this text in the element, or hide the element if there is none. */
export function say(element, text) {
  // A screen reader would announce the same text again.
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}
