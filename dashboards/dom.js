// Building elements. Strings become text nodes, so a user's names are never read as markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const fill = (id, ...children) => byId(id)?.replaceChildren(...children.flat().filter(Boolean));

export const hint = (...children) => element("p", { class: "hint" }, children);

export const dot = (colour) => element("i", { style: `background: ${colour}` });
