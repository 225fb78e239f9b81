// Filters, sorts and navigates. Text from the report only ever enters the page as a text node, or
// within markup that was escaped when the page was written.

/**
 * A list in these types has one entry for each test type, in the order of the menu.
 * @typedef {{path: string, summaries: Record<string, number | null>[], percentages: string[]}} SourceFile
 * @typedef {{id: string, name: string, alias: string, file: string, line: number, end: number, rank: number,
 *            verdicts: string[], reasons: string[], accepted: string[], survives: string}} Func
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
/** The fragment holds the whole view, so that a link or a reload gives the same one. These are its keys for the filters. */
const CONTROLS = { type: one("#type"), show: one("#verdict"), find: one("#text") };
const DEFAULTS = { type: one("#type").value, show: "", find: "", sort: "-unchecked" };
let sorting = DEFAULTS.sort;
/** The functions that pass the filters. @type {Func[]} */
let matches = [];
/** The file in `source`. @type {string | undefined} */
let loaded;

/** @returns {number} */
const testType = () => CONTROLS.type.selectedIndex;
/** @type {(types: string) => boolean} */
const hasChosenType = (types) => types.split(" ").includes(CONTROLS.type.value);
const wanted = () => new URLSearchParams(location.hash.slice(1));

/** The address of a place, under the present filters. @type {(target: Record<string, string>) => string} */
function fragment(target) {
  const filters = { type: CONTROLS.type.value, show: CONTROLS.show.value, find: CONTROLS.find.value, sort: sorting };
  const changed = Object.entries(filters).filter(([key, value]) => value !== Reflect.get(DEFAULTS, key));
  const all = new URLSearchParams({ ...Object.fromEntries(changed), ...target });
  return "#" + String(all).replace(/%2F|%3A/g, decodeURIComponent);
}

/** Text with code between backticks. @type {(text?: string) => (Node | string)[]} */
const prose = (text = "") => text.split("`").map((piece, at) => (at % 2 ? element("code", {}, piece) : piece));

/** Under `all`, what any one type misses is a finding too. @type {(each: Func) => boolean} */
function isFinding({ verdicts, accepted }) {
  const isOpen = (/** @type {HTMLOptionElement} */ { index, value }) =>
    verdicts[index] === "unchecked" && !accepted.includes(value);
  return [...(CONTROLS.type.value === "all" ? CONTROLS.type.options : CONTROLS.type.selectedOptions)].some(isOpen);
}

/** By its name, with or without its trait, by its file, or by `FILE:LINE`. @type {(each: Func, word: string) => boolean} */
function isFound(each, word) {
  const [, file, line] = word.match(/^(?:\.\/)?([^:]+):(\d+)(?::\d+)?$/) ?? [];
  const path = each.file.toLowerCase();
  if (file) return path.endsWith(file) && each.line <= Number(line) && Number(line) <= each.end;
  return `${each.name} ${each.alias} ${path}`.toLowerCase().includes(word);
}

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
  const [type, shown] = [testType(), CONTROLS.show.value];
  /** @type {string[]} */
  const words = CONTROLS.find.value.toLowerCase().split(/\s+/);
  /** @param {Func} each */
  const rank = (each) => WORST_FIRST.indexOf(each.verdicts[type]);
  /** @param {Func} each */
  const isShown = (each) => {
    if (shown === "findings") return isFinding(each);
    return shown === "survivors" ? hasChosenType(each.survives) : !shown || each.verdicts[type] === shown;
  };
  matches = functions
    .filter((each) => isShown(each) && words.every((word) => isFound(each, word)))
    .sort((a, b) => rank(a) - rank(b) || a.rank - b.rank);
  one("#count").textContent = `${matches.length} of ${functions.length} functions`;
  one("#functions tbody").replaceChildren();
  do listMoreFunctions();
  while (one("#functions tbody").rows.length < Math.min(history.state?.rows ?? 0, matches.length));
  listFiles();
  paint();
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
      element("span", {}, ...prose(each.reasons[type])),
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
  const [key, descending] = [sorting.replace("-", ""), sorting.startsWith("-")];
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
  source.innerHTML = one(`#source-${files.indexOf(file)}`).textContent;
  paint();
}

/** Brings the open file, and every link, in line with the filters. An inner function comes later, and so wins. */
function paint() {
  const type = testType();
  const lines = all(".line", source);
  for (const card of all(".card", source)) {
    const { id, verdicts, reasons, line, end } = functions[card.dataset.function];
    setVerdict(one(".badge", card), verdicts[type]);
    one(".reason", card).replaceChildren(...prose(reasons[type]));
    one(".permalink", card).href = fragment({ fn: id });
    for (const each of [card, ...lines.slice(line - 1, end)]) each.dataset.verdict = verdicts[type];
  }
  for (const each of all("[data-types]", source)) each.hidden = !hasChosenType(each.dataset.types);
  for (const each of all("[data-survives]", source)) each.classList.toggle("survivor", hasChosenType(each.dataset.survives));
  for (const link of all("a[data-file]")) link.href = fragment({ file: link.dataset.file, line: link.dataset.at });
  for (const link of all("a[data-show]")) link.href = fragment({ show: link.dataset.show, view: "functions" });
  for (const link of all("#to-tests")) link.href = fragment({ view: "tests" });
  one("#back").href = fragment({});
}

/** Shows what the fragment names: `fn=ID`, `file=PATH` with an optional `line=N`, `view=tests`, or else the overview. */
function navigate() {
  const asked = wanted();
  for (const [key, control] of Object.entries(CONTROLS)) {
    control.value = asked.get(key) ?? Reflect.get(DEFAULTS, key);
    if (control.selectedIndex === -1) control.value = Reflect.get(DEFAULTS, key);
  }
  sorting = asked.get("sort") ?? DEFAULTS.sort;
  filter();

  const position = functions.findIndex((each) => each.id === asked.get("fn"));
  const file = files.find((each) => each.path === (functions[position]?.file ?? asked.get("file")));
  const tests = !file && asked.get("view") === "tests" ? one("#tests") : null;
  for (const each of all(".overview")) each.hidden = Boolean(file || tests);
  for (const each of all("#tests")) each.hidden = !tests;
  source.hidden = !file;
  one("#path").hidden = one("#back").hidden = !file && !tests;
  one("#path").textContent = file?.path ?? "The tests";
  one("#lost").hidden = Boolean(file) || !(asked.has("fn") || asked.has("file"));
  if (file) load(file);

  const card = file && one(`[data-function="${position}"]`, source);
  const line = file && one(`[data-line="${Number(asked.get("line"))}"]`, source);
  const { scroll, open, link } = history.state ?? {};
  for (const each of all(".card", source)) each.open = open ? open.includes(each.dataset.function) : each === card;
  if (line) line.tabIndex = -1;
  const list = asked.get("view") === "functions" ? one("#functions a") : null;
  const target = card?.firstElementChild ?? line ?? list;
  const left = all(".overview a").find((each) => each.hash === link && !file);
  (left ?? target ?? one("#path")).focus({ preventScroll: true });
  if (scroll === undefined && target) target.scrollIntoView();
  else scrollTo(0, scroll ?? 0);
}

/** Notes where the reader is, for when they come back. @param {string} [address] */
function remember(address) {
  const open = all(".card[open]", source).map((card) => card.dataset.function);
  const link = document.activeElement instanceof HTMLAnchorElement ? document.activeElement.hash : undefined;
  history.replaceState({ scroll: scrollY, rows: one("#functions tbody").rows.length, open, link }, "", address);
}

/** Applies the controls, and keeps the place. */
function change() {
  const place = [...wanted()].filter(([key]) => !(key in DEFAULTS));
  remember(fragment(Object.fromEntries(place)));
  filter();
}

/** Opens the next or the previous of what the filters show, or else of the findings. @param {1 | -1} direction */
function step(direction) {
  const stops = CONTROLS.show.value ? matches : matches.filter(isFinding);
  const at = stops.findIndex((each) => each.id === wanted().get("fn"));
  const next = stops.at(at < 0 && direction < 0 ? -1 : (at + direction) % stops.length);
  remember();
  if (next) location.hash = fragment({ fn: next.id });
}

/** @param {any} event */
function listTests({ target }) {
  if (!target.dataset.tests || target.children.length > 1) return;
  for (const position of target.dataset.tests.split(" ")) target.append(element("div", {}, tests[position] ?? ""));
}

for (const heading of all("#files th")) {
  heading.addEventListener("click", () => {
    const key = heading.dataset.sort;
    const descending = sorting.replace("-", "") === key ? !sorting.startsWith("-") : key !== "path" && key !== "ratio";
    sorting = (descending ? "-" : "") + key;
    change();
  });
}
one("#filters").addEventListener("input", change);
one("#previous").addEventListener("click", () => step(-1));
one("#next").addEventListener("click", () => step(1));
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (!isTyping && !ctrlKey && !metaKey && !altKey && (key === "n" || key === "p")) step(key === "n" ? 1 : -1);
});
addEventListener("click", () => remember(), true);
// Browsers limit how often the history may change, so only once the scrolling has stopped.
let pending = 0;
addEventListener("scroll", () => {
  clearTimeout(pending);
  pending = setTimeout(() => remember(), 100);
});
one("#more").addEventListener("click", () => one("a", listMoreFunctions()).focus());
// This event does not bubble, so it is caught on its way down.
source.addEventListener("toggle", listTests, true);
addEventListener("hashchange", navigate);
history.scrollRestoration = "manual";
navigate();
