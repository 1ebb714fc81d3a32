// The page's data and the DOM helpers. The scripts of this directory are concatenated into one module.
// User text enters the page as text nodes, except for the HTML fragments, which were escaped when the page was written.

const getElement = (id) => document.getElementById(id);
// `declarations` includes the targets and the solutions. `boxSize` is that of a node in the graph.
const { declarations, files, axiomLists, graphViews, boxSize, statusStyles, dependencyPrefix, sourceUrl } = JSON.parse(
  getElement("data").textContent,
);
const formatNumber = (value) => value.toLocaleString("en");

// A reference is the index of a declaration, or the name of something that is not on the page.
const isDeclarationIndex = (reference) => typeof reference === "number";
const getReferenceName = (reference) => (isDeclarationIndex(reference) ? declarations[reference].name : reference);

// Falsy children are skipped.
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function createStatusLabel(status) {
  const { colorClass, symbol } = statusStyles[status];
  const icon = createElement("span", { ariaHidden: "true" }, symbol);
  return createElement("span", { className: `status ${colorClass}` }, icon, ` ${status}`);
}

// Returns nodes that allow a line break after each dot, underscore and slash of `name`, except in `.lean`.
function insertLineBreaks(name) {
  return name.split(/(?<=[._/])(?!lean\b)/).flatMap((segment) => [segment, createElement("wbr")]);
}

function createDeclarationButton(index) {
  const label = insertLineBreaks(declarations[index].name);
  const button = createElement("button", { type: "button", className: "link-button" }, ...label);
  button.dataset.declaration = index;
  return button;
}

const formatLocation = (file, line) => (line ? `${file}:${line}` : file);

function createSourceLink(file, line) {
  const label = insertLineBreaks(formatLocation(file, line));
  if (file.startsWith(dependencyPrefix)) return createElement("span", { className: "location" }, ...label);
  const href = (sourceUrl || "./") + file.split("/").map(encodeURIComponent).join("/") + (line ? `#L${line}` : "");
  return createElement("a", { className: "location", href }, ...label);
}

// The fragments are parsed on first use, because that would delay the first paint of a large page.
let htmlFragments = null;
const trustedTypesRules = {
  createHTML: (index) => (htmlFragments ??= JSON.parse(getElement("html-fragments").textContent))[index],
};
const trustedTypesPolicy = globalThis.trustedTypes?.createPolicy("fragments", trustedTypesRules) ?? trustedTypesRules;

function createHtmlFragment(index) {
  return createElement("template", { innerHTML: trustedTypesPolicy.createHTML(index) }).content;
}
