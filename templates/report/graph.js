// Draws one view of the dependency graph. The positions of its boxes were computed when the page was written.
// A box shows one declaration, or a cluster of them that opens as another view.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const graphViewport = getElement("graph-viewport");
let drawnSubgraphIndex = null;
let drawnBoxes = [];
let drawnEdges = [];

// Returns a function that shortens a name to the fewest trailing components that are unique in its mission.
function createNameShortener(visibleDeclarations) {
  const listSuffixes = ({ name }) => [1, 2].map((length) => name.split(".").slice(-length).join("."));
  const getKey = (declaration, suffix) => `${declaration.mission} ${suffix}`;
  const keys = visibleDeclarations.flatMap((declaration) =>
    [...new Set(listSuffixes(declaration))].map((suffix) => getKey(declaration, suffix)),
  );
  const occurrences = Map.groupBy(keys, (key) => key);
  return (declaration) =>
    listSuffixes(declaration).find((suffix) => occurrences.get(getKey(declaration, suffix)).length === 1) ??
    declaration.name;
}

function createBox(className, label, title, ariaLabel, ...caption) {
  return createElement(
    "button",
    { type: "button", className: `node ${className}`, title, ariaLabel },
    createElement("span", { className: "label" }, ...insertLineBreaks(label)),
    createElement("span", { className: "caption" }, ...caption),
  );
}

function createNodeBox(index, label) {
  const { name, status, kind, title } = declarations[index];
  const isGoal = kind === "goal";
  const box = createBox(
    statusStyles[status].colorClass + (isGoal ? " goal" : ""),
    label,
    title ? `${name}\n${title}` : name,
    `${name}, ${status}${isGoal ? ", goal" : ""}`,
    createStatusLabel(status),
    isGoal && createElement("b", {}, "goal"),
  );
  box.dataset.declaration = index;
  return box;
}

function createClusterBox({ view, status, counts }) {
  const { label } = graphViews[view];
  const summary = counts.map(([name, count]) => `${formatNumber(count)} ${name}`).join(", ");
  const caption = counts.map(([name, count]) => {
    const { colorClass, symbol } = statusStyles[name];
    return createElement("span", { className: `status ${colorClass}` }, `${symbol} ${formatNumber(count)}`);
  });
  const className = `cluster ${statusStyles[status].colorClass}`;
  const box = createBox(className, label, `${label}\n${summary}`, `Open ${label}: ${summary}`, ...caption);
  box.dataset.graphView = view;
  return box;
}

function drawComponent([width, height, positions, edges], boxes) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("width", width);
  svg.setAttribute("height", height);
  svg.ariaHidden = "true";
  // `isUnusedMilestone` marks an edge from a mission's goal to a milestone that no proof uses yet.
  for (const [dependent, dependency, isUnusedMilestone, pathData] of edges) {
    const path = svg.appendChild(document.createElementNS(SVG_NAMESPACE, "path"));
    path.setAttribute("class", isUnusedMilestone ? "edge unused-milestone" : "edge");
    path.setAttribute("d", pathData);
    drawnEdges.push({ path, endpoints: [drawnBoxes[dependent], drawnBoxes[dependency]] });
  }
  const canvas = createElement("div", { className: "component-canvas" }, svg);
  for (const [index, x, y] of positions.toSorted((a, b) => a[1] - b[1] || a[2] - b[2])) {
    Object.assign(canvas.appendChild(drawnBoxes[index]).style, { left: `${x}px`, top: `${y}px` });
  }
  const goals = positions
    .map(([index]) => declarations[boxes[index]])
    .filter((declaration) => declaration?.kind === "goal");
  const missions = document.querySelector(".missions") && goals.map((goal) => goal.mission).join(" · ");
  const caption = missions && createElement("p", {}, missions);
  const component = createElement("div", { className: "connected-component" }, caption, canvas);
  component.style.width = `${width}px`;
  return component;
}

function drawBreadcrumbs(currentView) {
  if (graphViews.length === 1) return;
  const getLabel = (view) => (view ? graphViews[view].label : "Everything");
  const breadcrumbs = [createElement("b", {}, getLabel(currentView))];
  for (let view = graphViews[currentView].parent; view !== null; view = graphViews[view].parent) {
    const button = createElement("button", { type: "button", className: "link-button" }, getLabel(view));
    button.dataset.graphView = view;
    breadcrumbs.unshift(button);
  }
  const hint = !graphViews[currentView].boxes.every(isDeclarationIndex) && "Stacked boxes open when selected.";
  getElement("breadcrumbs").replaceChildren(...breadcrumbs, createElement("span", { className: "muted" }, hint));
}

function drawGraphView(view) {
  const { boxes, components, omitsEdges } = graphViews[view];
  const shortenName = createNameShortener(boxes.filter(isDeclarationIndex).map((index) => declarations[index]));
  // After a return from a cluster, the box of that cluster is the tab stop.
  const previousBoxIndex = boxes.findIndex((box) => box.view === drawnSubgraphIndex);
  drawnSubgraphIndex = view;
  drawnEdges = [];
  drawnBoxes = boxes.map((box) =>
    isDeclarationIndex(box) ? createNodeBox(box, shortenName(declarations[box])) : createClusterBox(box),
  );
  graphViewport.replaceChildren(...components.map((component) => drawComponent(component, boxes)));
  const isolatedBoxes = drawnBoxes.filter((box) => !box.parentNode);
  if (isolatedBoxes.length) {
    graphViewport.append(createElement("div", { className: "isolated-nodes" }, ...isolatedBoxes));
  }
  graphViewport.style.setProperty("--box-width", `${boxSize[0]}px`);
  graphViewport.style.setProperty("--box-height", `${boxSize[1]}px`);
  graphViewport.scrollTo(0, 0);
  setFocusableGraphBox(drawnBoxes[previousBoxIndex] ?? graphViewport.querySelector(".node"));
  hasManualZoom = false;
  getElement("omitted-edges").hidden = !omitsEdges;
  drawBreadcrumbs(view);
}

function renderGraph({ graphView, selectedIndex }) {
  if (graphView !== drawnSubgraphIndex) drawGraphView(graphView);
  const selectedBox = drawnBoxes[graphViews[graphView].boxes.indexOf(selectedIndex)];
  for (const box of drawnBoxes) box.classList.toggle("selected", box === selectedBox);
  for (const { path, endpoints } of drawnEdges) path.classList.toggle("selected", endpoints.includes(selectedBox));
  if (selectedBox) setFocusableGraphBox(selectedBox);
  applyAutomaticZoom();
  scrollBoxIntoView(getFocusableGraphBox());
}
