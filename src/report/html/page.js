// Filters, sorts and navigates. Text from the report only ever enters the page as a text node, or
// within markup that was escaped when the page was written.

/**
 * A list in these types has one entry for each test type, in the order of the menu.
 * @typedef {{path: string, summaries: Record<string, number | null>[], percentages: string[]}} SourceFile
 * @typedef {{id: string, name: string, file: string, line: number, end: number,
 *            verdicts: string[], reasons: string[]}} Func
 */

/** @type {(selector: string, within?: ParentNode) => any} */
const one = (selector, within = document) => within.querySelector(selector);
/** @type {(selector: string, within?: ParentNode) => any[]} */
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** @type {{files: SourceFile[], functions: Func[], tests: string[]}} */
const { files, functions, tests } = JSON.parse(one("#index").textContent);
const WORST_FIRST = ["unchecked", "partly-checked", "not-covered", "checked", "skipped"];
const ROWS_AT_A_TIME = 200;
const source = one("#source");
const sorting = { key: "unchecked", descending: true };
/** The functions that pass the filters. @type {Func[]} */
let matches = [];
/** The file in `source`. @type {string | undefined} */
let loaded;
/** Where the reader left the overview. @type {{scroll: number, focus: any} | undefined} */
let departure;

/** @returns {number} */
const testType = () => one("#type").selectedIndex;

/** @type {(target: Record<string, string>) => string} */
const fragment = (target) => "#" + String(new URLSearchParams(target)).replace(/%2F|%3A/g, decodeURIComponent);

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(badge: HTMLElement, verdict?: string) => HTMLElement} */
function setVerdict(badge, verdict = "") {
  badge.dataset.verdict = verdict;
  badge.textContent = verdict.replace("-", " ");
  return badge;
}

function filter() {
  const type = testType();
  const verdict = one("#verdict").value;
  /** @type {string[]} */
  const words = one("#text").value.toLowerCase().split(/\s+/);
  /** @param {Func} each */
  const rank = (each) => WORST_FIRST.indexOf(each.verdicts[type]);
  matches = functions
    .filter((each) => !verdict || each.verdicts[type] === verdict)
    .filter((each) => words.every((word) => `${each.name} ${each.file}`.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b));
  one("#count").textContent = `${matches.length} of ${functions.length} functions`;
  one("#functions tbody").replaceChildren();
  listMoreFunctions();
  listFiles();
}

/** @returns {HTMLElement | undefined} The first new row. */
function listMoreFunctions() {
  const type = testType();
  const body = one("#functions tbody");
  const rows = matches.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME).map((each) => {
    const cells = [
      setVerdict(element("span", { className: "badge" }), each.verdicts[type]),
      element("a", { href: fragment({ fn: each.id }) }, element("code", {}, each.name)),
      element("span", { className: "dim" }, `${each.file}:${each.line}`),
      each.reasons[type] ?? "",
    ];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  body.append(...rows);
  one("#more").hidden = body.rows.length === matches.length;
  return rows[0];
}

/** Lists the files that hold a match. Their figures are always those of the whole file. */
function listFiles() {
  const type = testType();
  const { key, descending } = sorting;
  const headings = all("#files th");
  /** @type {(file: SourceFile, key: string) => number | null} */
  const figure = (file, key) => file.summaries[type]?.[key] ?? null;
  /** @type {(a: SourceFile, b: SourceFile) => number} */
  const compare = (a, b) => {
    const sign = descending ? -1 : 1;
    if (key === "path") return sign * a.path.localeCompare(b.path);
    const [x, y] = [figure(a, key), figure(b, key)];
    // A file without a ratio comes last either way.
    return x === null || y === null ? Number(x === null) - Number(y === null) : sign * (x - y);
  };
  /** @type {(file: SourceFile, key: string) => HTMLElement} */
  const cell = (file, key) => {
    if (key === "path") return element("td", {}, element("a", { href: fragment({ file: file.path }) }, file.path));
    const value = figure(file, key);
    const tone = !value ? "dim" : key === "unchecked" ? "bad" : "";
    return element("td", { className: `number ${tone}` }, String(key === "ratio" ? file.percentages[type] : value));
  };
  const paths = new Set(matches.map((each) => each.file));
  const shown = files.filter((file) => paths.has(file.path)).sort(compare);
  const rows = shown.map((file) => element("tr", {}, ...headings.map((each) => cell(file, each.dataset.sort))));
  one("#files tbody").replaceChildren(...rows);
  for (const each of headings) {
    each.ariaSort = each.dataset.sort !== key ? null : descending ? "descending" : "ascending";
  }
}

/** @param {SourceFile} file */
function load(file) {
  if (loaded === file.path) return;
  loaded = file.path;
  one("#path").textContent = file.path;
  source.innerHTML = one(`#source-${files.indexOf(file)}`).textContent;
  for (const link of all("a[data-file]", source)) {
    link.href = fragment({ file: link.dataset.file, line: link.dataset.at });
  }
  for (const card of all(".card", source)) {
    one(".permalink", card).href = fragment({ fn: functions[card.dataset.function].id });
  }
  paint();
}

/** Marks the open file with the chosen test type's verdicts. An inner function comes later, and so wins. */
function paint() {
  const type = testType();
  const lines = all(".line", source);
  for (const card of all(".card", source)) {
    const { verdicts, reasons, line, end } = functions[card.dataset.function];
    setVerdict(one(".badge", card), verdicts[type]);
    one(".reason", card).textContent = reasons[type];
    for (const each of [card, ...lines.slice(line - 1, end)]) each.dataset.verdict = verdicts[type];
  }
}

/** Shows what the fragment names: `fn=ID`, `file=PATH` with an optional `line=N`, or else the overview. */
function navigate() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const position = functions.findIndex((each) => each.id === wanted.get("fn"));
  const path = functions[position]?.file ?? wanted.get("file");
  const file = files.find((each) => each.path === path);
  if (file && source.hidden) departure = { scroll: scrollY, focus: document.activeElement };
  for (const each of all(".overview")) each.hidden = Boolean(file);
  source.hidden = one("#path").hidden = one("#back").hidden = !file;
  one("#lost").hidden = Boolean(file) || !(wanted.has("fn") || wanted.has("file"));
  if (!file) {
    departure?.focus?.focus();
    scrollTo(0, departure?.scroll ?? 0);
    return;
  }
  load(file);
  const card = one(`[data-function="${position}"]`, source);
  const line = one(`[data-line="${Number(wanted.get("line"))}"]`, source);
  if (card) card.open = true;
  if (line) line.tabIndex = -1;
  const target = card?.firstElementChild ?? line;
  (target ?? one("#path")).focus({ preventScroll: true });
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
}

/** @param {any} event */
function listTests({ target }) {
  if (!target.dataset.tests || target.children.length > 1) return;
  for (const position of target.dataset.tests.split(" ")) target.append(element("div", {}, tests[position] ?? ""));
}

for (const heading of all("#files th")) {
  heading.addEventListener("click", () => {
    const key = heading.dataset.sort;
    sorting.descending = key === sorting.key ? !sorting.descending : key !== "path" && key !== "ratio";
    sorting.key = key;
    listFiles();
  });
}
one("#filters").addEventListener("input", filter);
one("#type").addEventListener("input", paint);
one("#more").addEventListener("click", () => one("a", listMoreFunctions()).focus());
// This event does not bubble, so it is caught on its way down.
source.addEventListener("toggle", listTests, true);
addEventListener("hashchange", navigate);
history.scrollRestoration = "manual";
filter();
navigate();
