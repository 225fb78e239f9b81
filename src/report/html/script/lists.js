// The lists under the filters: files, functions, and the tests that a search finds.

const WORST_FIRST = ["unchecked", "partly-checked", "not-covered", "checked", "skipped"];
const ROWS_AT_A_TIME = 200;
/** The functions that pass the filters. @type {Row[]} */
let matches = [];

/** What the menu Show asks for. @returns {Row[]} */
function shownRows() {
  const [type, shown] = [testType(), CONTROLS.show.value];
  const { findings, elsewhere } = lists[type];
  if (shown === "findings") return findings;
  if (shown === "elsewhere") return elsewhere;
  const places = new Map(findings.map((row, at) => [row.id, at]));
  /** @type {(each: Func) => number} */
  const rank = (each) => (places.has(each.id) ? -1 : WORST_FIRST.indexOf(each.views[type].verdict));
  return functions
    .filter((each) => !shown || each.views[type].groups.includes(shown))
    .sort((a, b) => rank(a) - rank(b) || (places.get(a.id) ?? a.rank) - (places.get(b.id) ?? b.rank))
    .map(({ id }) => ({ id, type }));
}

/** @param {number} leastRows */
function showLists(leastRows) {
  const words = searchWords();
  matches = shownRows().filter((row) => words.every((word) => isFunctionFound(functionOf(row), word)));
  const found = words.length ? tests.filter((test) => words.every((word) => isTestFound(test, word))) : [];
  one("#count").textContent = `${matches.length} of ${functions.length}`;
  one("#functions tbody").replaceChildren();
  listFunctions(Math.max(leastRows, ROWS_AT_A_TIME));
  listFiles();
  listTests(found);
  for (const table of all("#files, #functions")) table.closest("section").hidden = !matches.length;
  one("#nothing").hidden = Boolean(matches.length || found.length);
  one("#nothing").textContent = whyNothing();
}

/** @returns {string} */
function whyNothing() {
  const { show, find, type } = CONTROLS;
  const under = show.value ? ` under “${show.selectedOptions[0].text}”, for ${type.value} tests` : "";
  return find.value.trim() ? `No function or test matches “${find.value}”${under}.` : `There is no function${under}.`;
}

/** @type {(count: number) => HTMLElement | undefined} Adds rows, and returns the first. */
function listFunctions(count) {
  const body = one("#functions tbody");
  const rows = matches.slice(body.rows.length, body.rows.length + count).map(functionRow);
  body.append(...rows);
  updateLinks(body);
  one("#more").hidden = body.rows.length === matches.length;
  return rows[0];
}

/** @type {(row: Row) => HTMLElement} */
function functionRow(row) {
  const { id, name, file, line, views } = functionOf(row);
  const { verdict, reason } = views[row.type];
  const whose = row.type === testType() ? "" : ` by ${CONTROLS.type.options[row.type].value}`;
  return element(
    "tr",
    {},
    element("td", {}, setVerdict(element("span", { className: "badge" }), verdict), whose),
    element("td", {}, element("a", { className: "name", href: addressOf({ fn: id }) }, element("code", {}, name))),
    element("td", { className: "dim" }, `${file}:${line}`),
    element("td", { innerHTML: reason + views[testType()].survivors }),
  );
}

/** Lists the files that hold a match. Their figures are always those of the whole file. */
function listFiles() {
  const [key, descending] = [sorting.replace("-", ""), sorting.startsWith("-")];
  const headings = all("#files th");
  /** @type {(a: SourceFile, b: SourceFile) => number} */
  const compare = (a, b) => {
    const sign = descending ? -1 : 1;
    if (key === "path") return sign * a.path.localeCompare(b.path);
    const [x, y] = [a, b].map((file) => file.summaries[testType()][key] ?? null);
    // A file without a ratio comes last either way.
    return x === null || y === null ? Number(x === null) - Number(y === null) : sign * (x - y);
  };
  const paths = new Set(matches.map((row) => functionOf(row).file));
  const shown = files.filter((file) => paths.has(file.path)).sort(compare);
  const rows = shown.map((file) => element("tr", {}, ...headings.map((heading) => fileCell(file, heading))));
  one("#files tbody").replaceChildren(...rows);
  for (const each of headings) {
    each.ariaSort = each.dataset.sort !== key ? null : descending ? "descending" : "ascending";
  }
}

/** @type {(file: SourceFile, heading: HTMLElement) => HTMLElement} */
function fileCell(file, { className, dataset: { sort: key = "" } }) {
  if (key === "path") return element("td", {}, element("a", { href: addressOf({ file: file.path }) }, file.path));
  const value = file.summaries[testType()][key] ?? 0;
  const tone = !value ? "dim" : key === "unchecked" ? "bad" : "";
  return element("td", { className: `${className} ${tone}` }, key === "ratio" ? file.percentages[testType()] : `${value}`);
}

/** @param {Test[]} found */
function listTests(found) {
  const items = found.slice(0, ROWS_AT_A_TIME).map((test) => {
    const item = element("li", {}, ...testLabel(test), element("span", { className: "dim" }, ` ${test.type}`));
    if (test.source && found.length === 1) item.append(element("pre", { tabIndex: 0 }, test.source));
    return item;
  });
  one("#found-tests").replaceChildren(...items);
  one("#found-tests").closest("section").hidden = !found.length;
  one("#test-count").textContent = items.length < found.length ? `the first ${items.length} of ${found.length}` : "";
}

/** A second click on a heading turns the order round. @param {string} key */
function sortBy(key) {
  const descending = sorting.replace("-", "") === key ? !sorting.startsWith("-") : key !== "path" && key !== "ratio";
  sorting = (descending ? "-" : "") + key;
}

one("#more").addEventListener("click", () => one("a", listFunctions(ROWS_AT_A_TIME)).focus());

