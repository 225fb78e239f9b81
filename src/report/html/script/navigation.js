// Keeps the view and the address in step, and steps through the findings.

/** @typedef {{scroll: number, rows: number, open: string[], link?: string}} Visit How a view was left. */

/**
 * Safari refuses more than 100 changes to the history in 10 seconds, and a held key would make more. So the page may
 * make a burst of changes at once, and earns them back at a steady rate.
 */
const WRITES_IN_A_BURST = 30;
const MILLISECONDS_TO_EARN_A_WRITE = 150;
/** The address of what is shown. After a burst, the browser's own may be a moment behind. */
let address = location.hash || "#";
/** When the whole burst will have been earned back. */
let restedAt = 0;
let pendingWrite = 0;
/** By address. @type {Map<string, Visit>} */
const visits = new Map(storedVisits());

const asked = () => new URLSearchParams(address.slice(1));
const askedFunction = () => byId.get(asked().get("fn") ?? "");
const askedFile = () => files.find((each) => each.path === (askedFunction()?.file ?? asked().get("file")));

/** @type {(next: string, how: "pushState" | "replaceState") => void} */
function setAddress(next, how) {
  address = next;
  clearTimeout(pendingWrite);
  const now = performance.now();
  const wait = restedAt - now - WRITES_IN_A_BURST * MILLISECONDS_TO_EARN_A_WRITE;
  if (wait > 0) {
    pendingWrite = setTimeout(setAddress, wait, next, how);
    return;
  }
  restedAt = Math.max(restedAt, now) + MILLISECONDS_TO_EARN_A_WRITE;
  history[how](null, "", next);
}

/** Shows what the address names: `fn=ID`, `file=PATH` with an optional `line=N`, `view=tests`, or else the overview. */
function show() {
  const keys = asked();
  for (const [key, control] of Object.entries(CONTROLS)) {
    const value = keys.get(key) ?? DEFAULTS[key];
    if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.value = DEFAULTS[key];
  }
  sorting = keys.get("sort") ?? DEFAULTS.sort;
  const file = askedFile();
  const isOfTests = !file && keys.get("view") === "tests" && Boolean(one("#tests"));
  const isOverview = !file && !isOfTests;
  for (const each of all(".overview")) each.hidden = !isOverview;
  for (const each of all("#tests")) each.hidden = !isOfTests;
  source.hidden = !file;
  one("#title").hidden = isOverview;
  one("#path").textContent = file?.path ?? "The tests";
  one("#tally").textContent = file ? `${file.summaries[testType()].unchecked} unchecked` : "";
  one("#lost").hidden = Boolean(file) || !(keys.has("fn") || keys.has("file"));
  if (file) showFile(file);
  if (isOverview) showLists(visits.get(address)?.rows ?? 0);
  updateLinks(document);
  showPosition();
}

/** Shows the view as it was left, or else goes to what the address names. */
function arrive() {
  show();
  const visit = visits.get(address);
  const cards = source.hidden ? [] : all(".card", source);
  const card = cards.find((each) => functionOfCard(each) === askedFunction());
  for (const each of cards) each.open = visit ? visit.open.includes(functionOfCard(each).id) : each === card;
  const line = source.hidden ? null : one(`[data-line="${Number(asked().get("line"))}"]`, source);
  if (line) line.tabIndex = -1;
  const isList = asked().get("view") === "functions";
  const list = isList ? one("#functions a, #found-tests a, #nothing:not([hidden])") : null;
  const target = card?.firstElementChild ?? line ?? list;
  const left = visit?.link && all("main a").find((each) => each.hash === visit.link && each.offsetParent);
  (left || target || one("#path")).focus({ preventScroll: true });
  if (visit || !target) scrollTo(0, visit?.scroll ?? 0);
  else (isList ? one("#results") : target).scrollIntoView();
  // A long table of files may push the first function off the screen.
  if (!visit) list?.scrollIntoView({ block: "nearest" });
}

function noteVisit() {
  const open = all(".card[open]", source).map((card) => functionOfCard(card).id);
  const link = document.activeElement instanceof HTMLAnchorElement ? document.activeElement.hash : undefined;
  visits.set(address, { scroll: scrollY, rows: one("#functions tbody").rows.length, open, link });
}

/** @param {string} next */
function go(next) {
  noteVisit();
  visits.delete(next);
  setAddress(next, next === address ? "replaceState" : "pushState");
  arrive();
}

/** Those from before a reload, or before the reader left for another page. @returns {[string, Visit][]} */
function storedVisits() {
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  try {
    return load?.type === "navigate" ? [] : JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");
  } catch {
    // A sandboxed frame has no storage. The address alone then gives the view.
    return [];
  }
}

function storeVisits() {
  noteVisit();
  try {
    sessionStorage.setItem(location.pathname, JSON.stringify([...visits]));
  } catch {
    // As in `storedVisits`.
  }
}

/** The findings, a file at a time, and the files in the order of their first. No filter hides one. @returns {Func[]} */
function stops() {
  const byFile = Map.groupBy(lists[testType()].findings.map(functionOf), (each) => each.file);
  return [...byFile.values()].flat();
}

function showPosition() {
  const findings = stops();
  const at = findings.findIndex((each) => each === askedFunction());
  const total = `${findings.length} finding${findings.length === 1 ? "" : "s"}`;
  one("#position").textContent = at < 0 ? total : `${at + 1} of ${findings.length}`;
  one("#previous").disabled = one("#next").disabled = !findings.length;
}

/** From anywhere but a finding, it starts with those of the open file. @param {1 | -1} direction */
function step(direction) {
  const findings = stops();
  const at = findings.findIndex((each) => each === askedFunction());
  const path = askedFile()?.path;
  const here = findings.filter((each) => each.file === path);
  const first = (here.length ? here : findings).at(direction > 0 ? 0 : -1);
  const next = at < 0 ? first : findings.at((at + direction) % findings.length);
  if (next) go(addressOf({ fn: next.id }));
}

/** Applies the controls, and keeps the place. */
function applyFilters() {
  const place = [...asked()].filter(([key]) => !(key in DEFAULTS));
  setAddress(addressOf(Object.fromEntries(place)), "replaceState");
  show();
}

/** The address names the card that was opened last. @param {HTMLDetailsElement} card One that is about to open or close. */
function followCard(card) {
  const each = functionOfCard(card);
  if (card.open && each !== askedFunction()) return;
  setAddress(addressOf(card.open ? { file: each.file } : { fn: each.id }), "replaceState");
  showPosition();
}

addEventListener("click", (/** @type {any} */ event) => {
  const link = event.target.closest("a[href^='#']");
  const card = event.target.closest(".card > summary")?.parentNode;
  const heading = event.target.closest("#files th");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(link.hash || "#");
  } else if (card) {
    followCard(card);
  } else if (heading) {
    sortBy(heading.dataset.sort);
    applyFilters();
  }
});
one("#filters").addEventListener("input", applyFilters);
for (const [id, direction] of /** @type {const} */ ([["#previous", -1], ["#next", 1]])) {
  one(id).addEventListener("click", () => {
    step(direction);
    // So that Enter takes another step.
    one(id).focus({ preventScroll: true });
  });
}
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (!isTyping && !ctrlKey && !metaKey && !altKey && (key === "n" || key === "p")) step(key === "n" ? 1 : -1);
});
addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  noteVisit();
  address = location.hash || "#";
  arrive();
});
addEventListener("pagehide", storeVisits);
history.scrollRestoration = "manual";
arrive();
