// Keeps the reader's scroll position across layout changes, and marks content that scrolls horizontally.

function isInViewport(element) {
  if (!element?.isConnected) return false;
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

// Returns the first of `candidates` that is in the viewport, else the first row or section that is.
function findScrollAnchor(...candidates) {
  const rows = document.querySelectorAll("main :is(tbody > tr, li)");
  return [...candidates, ...rows, ...document.querySelectorAll("main > *")].find(isInViewport);
}

// Calls `changeLayout`, and then scrolls `anchor` back to its position in the viewport.
function preserveScrollPosition(anchor, changeLayout) {
  const previousTop = anchor?.getBoundingClientRect().top;
  changeLayout();
  if (!anchor?.isConnected) return;
  const scrollTop = scrollY + anchor.getBoundingClientRect().top - previousTop;
  // Near its end, a page that became shorter could not scroll that far.
  document.body.style.minHeight = `${Math.ceil(scrollTop) + innerHeight}px`;
  scrollTo(scrollX, scrollTop);
}

function clearScrollMinHeight() {
  document.body.style.minHeight = "";
}

const overflowObserver = new ResizeObserver((records) => {
  // Marking an element changes its size, which must not happen during the notification.
  requestAnimationFrame(() => records.forEach(({ target }) => markOverflow(target)));
});

function markOverflow(element) {
  const overflows = element.scrollWidth > element.clientWidth + 1;
  element.classList.toggle("overflowing", overflows);
  if (overflows) element.tabIndex = 0;
  else element.removeAttribute("tabindex");
}

// Marks each formula container in `root` whenever its content is wider than it is.
function observeOverflow(root) {
  for (const element of root.querySelectorAll(".display-math, .description, .title")) overflowObserver.observe(element);
}
