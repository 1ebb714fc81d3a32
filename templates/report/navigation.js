// Keyboard navigation, panning and zooming in the graph.

const MIN_AUTOMATIC_ZOOM = 0.88; // labels are then 11 px
const MIN_ZOOM = 0.05;
const MAX_ZOOM = 1.5;
const ZOOM_FACTOR = 1.25;
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let currentZoom = 1;
let hasManualZoom = false;

// The graph is a single stop for the Tab key, however many boxes it has.
const getFocusableGraphBox = () => graphViewport.querySelector('[tabindex="0"]');

function setFocusableGraphBox(activeBox) {
  for (const box of drawnBoxes) box.tabIndex = box === activeBox ? 0 : -1;
}

// Scrolls the graph, but not the page, until `box` is visible.
function scrollBoxIntoView(box) {
  if (!box) return;
  const [boxBounds, viewportBounds] = [box.getBoundingClientRect(), graphViewport.getBoundingClientRect()];
  const getOffset = (start, end, size) => {
    const isVisible = boxBounds[start] >= viewportBounds[start] && boxBounds[end] <= viewportBounds[end];
    return isVisible ? 0 : boxBounds[start] - viewportBounds[start] - (viewportBounds[size] - boxBounds[size]) / 2;
  };
  graphViewport.scrollBy(getOffset("left", "right", "width"), getOffset("top", "bottom", "height"));
}

// Focuses the box nearest to `currentBox` in the direction of the unit vector (dx, dy).
function moveFocus(currentBox, [dx, dy]) {
  const origin = currentBox.getBoundingClientRect();
  let nearestBox = null;
  let minDistance = Infinity;
  for (const box of drawnBoxes) {
    const { x, y } = box.getBoundingClientRect();
    const forwardDistance = (x - origin.x) * dx + (y - origin.y) * dy;
    const distance = forwardDistance + 2 * Math.abs((x - origin.x) * dy + (y - origin.y) * dx);
    if (forwardDistance > 1 && distance < minDistance) [nearestBox, minDistance] = [box, distance];
  }
  if (nearestBox) setFocusableGraphBox(nearestBox);
  nearestBox?.focus();
}

// Returns the largest zoom, up to 1, at which every component fits the viewport's "width" or "height".
function getFittingZoom(dimension) {
  const { paddingTop, maxHeight } = getComputedStyle(graphViewport);
  const [size, axis] = dimension === "width" ? [graphViewport.clientWidth, 0] : [parseFloat(maxHeight), 1];
  const availableSize = size - 2 * parseFloat(paddingTop) - 2;
  // Each connected component is an array that starts with its width and its height.
  return Math.min(1, ...graphViews[drawnSubgraphIndex].components.map((component) => availableSize / component[axis]));
}

function setZoom(requestedZoom) {
  const zoom = Math.min(Math.max(requestedZoom, MIN_ZOOM), MAX_ZOOM);
  const offsets = [graphViewport.scrollLeft, graphViewport.scrollTop].map((offset) => (offset * zoom) / currentZoom);
  currentZoom = zoom;
  graphViewport.style.setProperty("--zoom", zoom);
  graphViewport.scrollTo(...offsets);
}

// Until the reader zooms, the graph shrinks to the viewport's width if it stays readable, and scrolls otherwise.
function applyAutomaticZoom() {
  if (hasManualZoom) return;
  const zoom = getFittingZoom("width");
  setZoom(zoom >= MIN_AUTOMATIC_ZOOM ? zoom : 1);
}

function applyManualZoom(zoom) {
  hasManualZoom = true;
  setZoom(zoom);
  scrollBoxIntoView(getFocusableGraphBox());
}

getElement("zoom-out").addEventListener("click", () => applyManualZoom(currentZoom / ZOOM_FACTOR));
getElement("zoom-in").addEventListener("click", () => applyManualZoom(currentZoom * ZOOM_FACTOR));
getElement("zoom-to-fit").addEventListener("click", () =>
  applyManualZoom(Math.min(getFittingZoom("width"), getFittingZoom("height"))),
);
addEventListener("resize", applyAutomaticZoom);

graphViewport.addEventListener("keydown", (event) => {
  const direction = ARROW_DIRECTIONS[event.key];
  if (!direction || event.altKey || event.metaKey || !event.target.matches(".node")) return;
  event.preventDefault();
  moveFocus(event.target, direction);
});

// Dragging with the mouse pans the graph. Touch screens pan natively.
graphViewport.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1) graphViewport.scrollBy(-event.movementX, -event.movementY);
});
