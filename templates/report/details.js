// The panel that describes the selected target or declaration.
// A reference is an index into `declarations`, or the name of something that is not on the page.

const MAX_INITIAL_LIST_ITEMS = 30;
const detailsPanel = getElement("details");
const detailsBody = getElement("details-body");

const dependentsByDeclaration = declarations.map(() => []);
declarations.forEach(({ dependencies = [] }, index) => {
  for (const dependency of dependencies) dependentsByDeclaration[dependency].push(index);
});

function createSection(heading, ...content) {
  return createElement("section", {}, createElement("h3", {}, heading), ...content);
}

const createNote = (content) => createElement("p", { className: "muted" }, content);
const createReason = (text) => createElement("pre", { className: "reason" }, text);

// Returns the references that the declaration transitively waits on and that wait on nothing, nearest first.
function findLeafTargets(index) {
  const reachable = new Set(declarations[index].waitingOn);
  const listChildren = (reference) => (isDeclarationIndex(reference) && declarations[reference].waitingOn) || [];
  for (const reference of reachable) for (const child of listChildren(reference)) reachable.add(child);
  return [...reachable].filter((reference) => !listChildren(reference).length);
}

function createReferenceItem(reference) {
  if (!isDeclarationIndex(reference)) return createElement("li", {}, createElement("code", {}, reference));
  return createElement("li", {}, createDeclarationButton(reference), createStatusLabel(declarations[reference].status));
}

function createReferenceSection(heading, references = [], omittedCount = 0) {
  if (!references.length) return null;
  const initialItems = references.slice(0, MAX_INITIAL_LIST_ITEMS).map(createReferenceItem);
  const list = createElement("ul", { className: "rows" }, ...initialItems);
  const label = `Show all ${formatNumber(references.length)}`;
  const showAllButton = createElement("button", { type: "button", className: "control" }, label);
  showAllButton.addEventListener("click", () => {
    for (const reference of references.slice(MAX_INITIAL_LIST_ITEMS)) list.append(createReferenceItem(reference));
    (list.children[MAX_INITIAL_LIST_ITEMS].querySelector("button") ?? detailsBody).focus();
    showAllButton.remove();
  });
  return createSection(
    heading,
    list,
    references.length > MAX_INITIAL_LIST_ITEMS && showAllButton,
    omittedCount && createNote(`and ${formatNumber(omittedCount)} more`),
  );
}

function createSolutionItem({ file, line, verdict, disproof, reason, compile_seconds: compileSeconds }) {
  const annotations = [
    disproof && "a disproof",
    verdict === "refused" && statusStyles[verdict].meaning,
    typeof compileSeconds === "number" && `compiled in ${compileSeconds.toFixed(1)} s`,
  ];
  const summary = createElement("span", { className: "muted" }, annotations.filter(Boolean).join(" · "));
  const heading = createElement("p", {}, createStatusLabel(verdict), " ", summary);
  return createElement("li", {}, heading, createSourceLink(file, line), reason && createReason(reason));
}

function createSolutionSection({ solutions, target }) {
  const list = createElement("ul", { className: "messages" }, ...solutions.map(createSolutionItem));
  return createSection(target === undefined ? "Solutions" : "Verdict", list);
}

function createSorrySection({ file, sorryLines }) {
  const items = sorryLines.map((line) => createElement("li", {}, createSourceLink(files[file], line)));
  return createSection("Sorries", createElement("ul", {}, ...items));
}

function createSourceSection({ file, line, platformStatus, platformUrl }) {
  const label = platformStatus ? `Listed as ${platformStatus} on Prove2Me` : platformUrl && "On Prove2Me";
  const note = label && createNote(platformUrl ? createElement("a", { href: platformUrl }, label) : label);
  return createSection("Source", createSourceLink(files[file], line), note);
}

function createDetails(index) {
  const declaration = declarations[index];
  const { waitingOn = [], rootCauses = [], dependencies = [] } = declaration;
  const axioms = axiomLists[declaration.axioms];
  const hasTitle = declaration.titleHtml !== undefined;
  const listedReferences = new Set([...waitingOn, ...rootCauses]);
  const hasIndirectDependencies = waitingOn.some(
    (reference) => isDeclarationIndex(reference) && declarations[reference].waitingOn,
  );
  return createElement(
    "div",
    {},
    hasTitle && createElement("h2", { className: "title" }, createHtmlFragment(declaration.titleHtml)),
    createElement(hasTitle ? "p" : "h2", { className: "full-name" }, ...insertLineBreaks(declaration.name)),
    declaration.mission && createNote(declaration.mission),
    declaration.descriptionHtml !== undefined &&
      createElement("div", { className: "description" }, createHtmlFragment(declaration.descriptionHtml)),
    declaration.code && createSection("In Lean", createElement("pre", {}, declaration.code)),
    declaration.reason && createSection("Why", createReason(declaration.reason)),
    createReferenceSection("Waits on", waitingOn),
    hasIndirectDependencies && createReferenceSection("Ultimately waits on", findLeafTargets(index)),
    declaration.solutions && createSolutionSection(declaration),
    declaration.target !== undefined && createReferenceSection("Its target", [declaration.target]),
    declaration.sorryLines && createSorrySection(declaration),
    createReferenceSection("Blocked by", rootCauses, declaration.omittedRootCauseCount),
    createReferenceSection(
      listedReferences.size ? "Also uses" : "Uses",
      dependencies.filter((dependency) => !listedReferences.has(dependency)),
    ),
    createReferenceSection("Used by", dependentsByDeclaration[index]),
    axioms && createSection("Axioms", createElement("code", {}, axioms.join(", "))),
    createSourceSection(declaration),
  );
}

function renderDetails({ selectedIndex }) {
  detailsPanel.hidden = selectedIndex === null;
  document.documentElement.classList.toggle("with-details", selectedIndex !== null);
  if (selectedIndex === null) return;
  const { status, kind } = declarations[selectedIndex];
  const kindLabel = createElement("span", { className: "muted" }, kind);
  getElement("details-status").replaceChildren(createStatusLabel(status), " ", kindLabel);
  detailsBody.replaceChildren(createDetails(selectedIndex));
  detailsBody.scrollTo(0, 0);
  observeOverflow(detailsBody);
}
