// The view state. It is stored in the URL fragment, so that links, reloading and the Back button restore it.

const PAGE_SIZE = 100;
const SORT_COLUMNS = ["status", "name", "kind", "source"];
const DEFAULT_STATE = {
  selectedIndex: null, // the index of the declaration in the details panel
  graphView: 0,
  query: "",
  status: "",
  sortColumn: "",
  isDescending: false,
  rowLimit: PAGE_SIZE,
};

const graphViewByDeclaration = new Map(
  graphViews.flatMap(({ boxes }, view) => boxes.filter(isDeclarationIndex).map((index) => [index, view])),
);
const presentStatuses = new Set(declarations.map((declaration) => declaration.status));

function findDeclarationIndex(name, file = null) {
  const index = declarations.findIndex(
    (declaration) => declaration.name === name && (file === null || files[declaration.file] === file),
  );
  return index < 0 ? null : index;
}

// An invalid parameter gets its default, since a link can be older than the report.
function parseState(urlFragment) {
  const parameters = new URLSearchParams(urlFragment.slice(1));
  const parseCount = (key) => (/^\d+$/.test(parameters.get(key)) ? Number(parameters.get(key)) : null);
  const selectedIndex = findDeclarationIndex(parameters.get("name"), parameters.get("file"));
  const [view, status, sortColumn] = [parseCount("graph"), parameters.get("status"), parameters.get("sort")];
  return {
    selectedIndex,
    graphView: view !== null && view < graphViews.length ? view : (graphViewByDeclaration.get(selectedIndex) ?? 0),
    query: parameters.get("search") ?? "",
    status: presentStatuses.has(status) ? status : "",
    sortColumn: SORT_COLUMNS.includes(sortColumn) ? sortColumn : "",
    isDescending: parameters.get("order") === "descending",
    rowLimit: Math.max(parseCount("rows") ?? 0, PAGE_SIZE),
  };
}

// Returns the URL of `state`, without the parameters that have their default.
function formatUrl({ selectedIndex, graphView, query, status, sortColumn, isDescending, rowLimit }) {
  const parameters = new URLSearchParams();
  if (selectedIndex !== null) {
    const { name, file } = declarations[selectedIndex];
    parameters.set("name", name);
    if (findDeclarationIndex(name) !== selectedIndex) parameters.set("file", files[file]);
  }
  if (graphView !== (graphViewByDeclaration.get(selectedIndex) ?? 0)) parameters.set("graph", graphView);
  if (query) parameters.set("search", query);
  if (status) parameters.set("status", status);
  if (sortColumn) parameters.set("sort", sortColumn);
  if (sortColumn && isDescending) parameters.set("order", "descending");
  if (rowLimit > PAGE_SIZE) parameters.set("rows", rowLimit);
  return Object.assign(new URL(location.href), { hash: parameters }).href;
}
