// The report's data, and what the other parts share. Text from the report only ever enters the page as a text node, or
// within markup that was escaped when the page was written.

/**
 * `summaries`, `percentages`, `views` and `lists` have one entry for each test type, in the order of the menu.
 * `reason`, `survivors` and `place` are markup.
 * @typedef {{path: string, summaries: Record<string, number | null>[], percentages: string[]}} SourceFile
 * @typedef {{verdict: string, groups: string[], reason: string, survivors: string}} View
 * @typedef {{file: string, line: number, end: number}} Span
 * @typedef {Span & {id: string, name: string, alias: string, crate: string, rank: number, patch: string | null,
 *                   views: View[]}} Func
 * @typedef {Span & {name: string, type: string, place: string, source: string | null, failures: [string, number][]}} Test
 * @typedef {{id: string, type: number}} Row A function, and the test type whose verdict to show.
 */

/** @type {(selector: string, within?: ParentNode) => any} */
const one = (selector, within = document) => within.querySelector(selector);
/** @type {(selector: string, within?: ParentNode) => any[]} */
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** @type {{files: SourceFile[], functions: Func[], lists: Record<string, Row[]>[], tests: Test[]}} */
const { files, functions, lists, tests } = JSON.parse(one("#index").textContent);
const byId = new Map(functions.map((each) => [each.id, each]));
/** @type {(row: Row) => Func} */
const functionOf = (row) => /** @type {Func} */ (byId.get(row.id));

/** The address holds the whole view, so that a link or a reload gives the same one. These are its keys for the filters. */
const CONTROLS = { type: one("#type"), show: one("#verdict"), find: one("#text") };
/** @type {Record<string, string>} */
const DEFAULTS = { type: one("#type").value, show: "", find: "", sort: "-unchecked" };
let sorting = DEFAULTS.sort;

/** @returns {number} */
const testType = () => CONTROLS.type.selectedIndex;

/** The address of a place, under the present filters. @type {(target: Record<string, string>) => string} */
function addressOf(target) {
  const { type, show, find } = CONTROLS;
  const keys = { type: type.value, show: show.value, find: find.value, sort: sorting, ...target };
  const changed = Object.entries(keys).filter(([key, value]) => value !== DEFAULTS[key]);
  return "#" + String(new URLSearchParams(changed)).replace(/%2F|%3A/g, decodeURIComponent);
}

/** @param {ParentNode} within */
function updateLinks(within) {
  for (const link of all("a[data-to]", within)) link.href = addressOf(JSON.parse(link.dataset.to));
}

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(badge: HTMLElement, verdict: string) => HTMLElement} */
function setVerdict(badge, verdict) {
  badge.dataset.verdict = verdict;
  badge.textContent = verdict.replace("-", " ");
  return badge;
}

/** @type {(test: Test) => (Node | string)[]} */
const testLabel = (test) => [element("code", {}, test.name), " ", element("span", { innerHTML: test.place })];

