// Handles events: each one changes the state, renders it, and moves the focus.

let currentState = null;
let openerButton = null; // the button that gets the focus back when the details panel closes

function renderState(state) {
  const previousState = currentState;
  currentState = state;
  const hasNewSelection = state.selectedIndex !== previousState?.selectedIndex;
  if (hasNewSelection) renderDetails(state);
  if (hasNewSelection || state.graphView !== previousState.graphView) renderGraph(state);
  renderTable(state, previousState);
}

// Applies `changes` as a new history entry, which Back undoes.
function navigateTo(changes) {
  const url = formatUrl({ ...currentState, ...changes });
  if (url !== location.href) history.pushState(null, "", url);
  renderState({ ...currentState, ...changes });
}

// Applies `changes` to the current history entry, so that typing does not fill the history.
function updateTable(changes) {
  renderState({ ...currentState, rowLimit: PAGE_SIZE, ...changes });
  history.replaceState(null, "", formatUrl(currentState));
}

// Returns the buttons outside the panel that can take the focus when it closes, the most suitable first.
function listFocusCandidates() {
  return [openerButton, graphViewport.querySelector(".selected.node"), tableBody.querySelector("[aria-current] button")];
}

function chooseFocusTarget(buttons) {
  return buttons.find(isInViewport) ?? buttons.find((button) => button?.isConnected) ?? getFocusableGraphBox();
}

function selectDeclaration(button) {
  const selectedIndex = Number(button.dataset.declaration);
  const graphView = graphViewByDeclaration.get(selectedIndex) ?? currentState.graphView;
  const isInPanel = detailsPanel.contains(button);
  if (!isInPanel) openerButton = button;
  preserveScrollPosition(findScrollAnchor(openerButton), () => navigateTo({ selectedIndex, graphView }));
  if (!isInPanel) button.scrollIntoView({ block: "nearest", inline: "nearest" }); // the panel may now cover it
  detailsBody.focus({ preventScroll: true });
}

function closeDetails() {
  const button = chooseFocusTarget(listFocusCandidates());
  const isFocusInPage = document.querySelector("main").contains(document.activeElement);
  const anchor = findScrollAnchor(isFocusInPage ? document.activeElement : null, button);
  preserveScrollPosition(anchor, () => navigateTo({ selectedIndex: null }));
  if (!isFocusInPage) button?.focus({ preventScroll: true });
}

function openGraphView(graphView) {
  navigateTo({ graphView });
  getFocusableGraphBox().focus();
}

function sortTable(sortColumn) {
  updateTable({ sortColumn, isDescending: sortColumn === currentState.sortColumn && !currentState.isDescending });
}

function showMoreRows() {
  const rowCount = tableBody.rows.length;
  updateTable({ rowLimit: rowCount + PAGE_SIZE });
  getRowButton(rowCount).focus();
}

function showFileRows(file) {
  navigateTo({ query: file, status: "", rowLimit: PAGE_SIZE });
  getElement("declarations").scrollIntoView();
  getRowButton(0).focus({ preventScroll: true });
}

// Following the link would replace the state in the URL fragment.
function jumpToSection(event, link) {
  event.preventDefault();
  const section = getElement(link.hash.slice(1));
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

// Restores the state after a page load, a `#name=` link, Back or Forward.
function restoreState() {
  const [previousState, state] = [currentState ?? DEFAULT_STATE, parseState(location.hash)];
  const focusCandidates = listFocusCandidates();
  renderState(state);
  if (state.selectedIndex !== null && state.selectedIndex !== previousState.selectedIndex) {
    detailsBody.focus({ preventScroll: true });
  } else if (state.selectedIndex !== previousState.selectedIndex) {
    chooseFocusTarget(focusCandidates)?.focus({ preventScroll: true });
  } else if (state.graphView !== previousState.graphView) {
    getFocusableGraphBox().focus({ preventScroll: true });
  }
}

document.addEventListener("click", (event) => {
  const control = event.target.closest('button, a[href^="#"]');
  const { declaration, graphView, sortColumn, filterFile } = control?.dataset ?? {};
  if (declaration !== undefined) selectDeclaration(control);
  else if (graphView !== undefined) openGraphView(Number(graphView));
  else if (sortColumn !== undefined) sortTable(sortColumn);
  else if (filterFile !== undefined) showFileRows(filterFile);
  else if (control?.hash) jumpToSection(event, control);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.isComposing) return;
  if (event.key === "Escape" && event.target === searchInput && searchInput.value) {
    event.preventDefault(); // only some browsers clear a search box on Escape
    updateTable({ query: "" });
  } else if (event.key === "Escape" && currentState.selectedIndex !== null) {
    closeDetails();
  } else if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    searchInput.focus();
  }
});

searchInput.addEventListener("input", () => updateTable({ query: searchInput.value }));
statusSelect.addEventListener("change", () => updateTable({ status: statusSelect.value }));
getElement("clear-filters").addEventListener("click", () => {
  updateTable({ query: "", status: "" });
  searchInput.focus();
});
getElement("show-more").addEventListener("click", showMoreRows);
getElement("close-details").addEventListener("click", closeDetails);
addEventListener("hashchange", restoreState);

for (const placeholder of document.querySelectorAll("[data-file]")) {
  placeholder.replaceWith(createSourceLink(placeholder.dataset.file, Number(placeholder.dataset.line)));
}
observeOverflow(document);
restoreState();
