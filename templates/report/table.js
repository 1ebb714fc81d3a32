// The table of all declarations. It draws `rowLimit` rows, so its cost does not grow with the project.

const searchInput = getElement("search");
const statusSelect = getElement("status-filter");
const tableBody = getElement("table").tBodies[0];
const compareText = new Intl.Collator("en", { numeric: true }).compare;
const statusOrder = Object.keys(statusStyles);
const COMPARATORS = {
  status: (a, b) => statusOrder.indexOf(a.status) - statusOrder.indexOf(b.status),
  name: (a, b) => compareText(formatDeclarationName(a), formatDeclarationName(b)),
  kind: (a, b) => compareText(a.kind, b.kind),
  source: (a, b) => compareText(files[a.file], files[b.file]) || a.line - b.line,
};
const sortedIndicesCache = new Map([["", [...declarations.keys()]]]);
let searchTexts = null;
let matchingIndices = [];

// Only a solution has `target`: the index or the name of the target that it attempts.
function formatDeclarationName({ name, target }) {
  return target === undefined ? name : `${name} of ${getReferenceName(target)}`;
}

// Returns all the text that the row of `declaration` shows.
function getSearchText(declaration) {
  const { status, title, mission, kind, file, line } = declaration;
  const cells = [status, formatDeclarationName(declaration), title, kind, mission, formatLocation(files[file], line)];
  return cells.join(" ").toLowerCase();
}

function getSortedIndices({ sortColumn, isDescending }) {
  if (!sortedIndicesCache.has(sortColumn)) {
    const compareDeclarations = COMPARATORS[sortColumn];
    sortedIndicesCache.set(
      sortColumn,
      [...declarations.keys()].sort((a, b) => compareDeclarations(declarations[a], declarations[b])),
    );
  }
  const indices = sortedIndicesCache.get(sortColumn);
  return sortColumn && isDescending ? indices.toReversed() : indices;
}

function createRow(index) {
  const { status, kind, file, line, target, title, titleHtml, mission } = declarations[index];
  const targetName = target !== undefined && insertLineBreaks(getReferenceName(target));
  const nameCell = [
    createDeclarationButton(index),
    targetName && createElement("span", { className: "location" }, " of ", ...targetName),
    title &&
      createElement("p", { className: "title muted" }, title.includes("$") ? createHtmlFragment(titleHtml) : title),
  ];
  const kindCell = [kind, mission && createElement("p", { className: "mission-name" }, mission)];
  const cells = [[createStatusLabel(status)], nameCell, kindCell, [createSourceLink(files[file], line)]];
  const row = createElement("tr", {}, ...cells.map((content) => createElement("td", {}, ...content)));
  row.dataset.index = index;
  observeOverflow(row);
  return row;
}

const getRowButton = (rowIndex) => tableBody.rows[rowIndex]?.querySelector("button");

function renderStatusOptions(indices) {
  const indicesByStatus = Map.groupBy(indices, (index) => declarations[index].status);
  for (const option of statusSelect.options) {
    const count = option.value ? (indicesByStatus.get(option.value)?.length ?? 0) : indices.length;
    option.text = `${option.value || "Any status"} (${formatNumber(count)})`;
  }
}

// Filters and sorts the declarations, updates the controls, and removes the rows that were drawn.
function applyFilters(state) {
  const terms = state.query.toLowerCase().split(/\s+/).filter(Boolean);
  if (terms.length) searchTexts ??= declarations.map(getSearchText);
  const searchResults = getSortedIndices(state).filter((index) =>
    terms.every((term) => searchTexts[index].includes(term)),
  );
  matchingIndices = searchResults.filter((index) => !state.status || declarations[index].status === state.status);
  if (searchInput.value !== state.query) searchInput.value = state.query; // an assignment would move the caret
  statusSelect.value = state.status;
  renderStatusOptions(searchResults);
  for (const button of document.querySelectorAll("[data-sort-column]")) {
    const direction = state.isDescending ? "descending" : "ascending";
    button.parentElement.ariaSort = button.dataset.sortColumn === state.sortColumn ? direction : null;
  }
  getElement("match-count").textContent =
    `${formatNumber(matchingIndices.length)} of ${formatNumber(declarations.length)}`;
  getElement("no-matches").hidden = matchingIndices.length > 0 || declarations.length === 0;
  tableBody.replaceChildren();
  clearScrollMinHeight();
}

// Rows that stay are not redrawn, so that they keep the focus. `previousState` is null for the first call.
function renderTable(state, previousState) {
  const keys = ["query", "status", "sortColumn", "isDescending"];
  if (keys.some((key) => state[key] !== previousState?.[key]) || state.rowLimit < previousState.rowLimit) {
    applyFilters(state);
  }
  for (const index of matchingIndices.slice(tableBody.rows.length, state.rowLimit)) tableBody.append(createRow(index));
  getElement("show-more").hidden = state.rowLimit >= matchingIndices.length;
  for (const row of tableBody.rows) row.ariaCurrent = Number(row.dataset.index) === state.selectedIndex ? "true" : null;
}
