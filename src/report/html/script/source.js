// The open file: its lines, and the cards of its functions.

const source = one("#source");
/** The file in `source`. @type {SourceFile | undefined} */
let loaded;

/** @type {(card: HTMLElement) => Func} */
const functionOfCard = (card) => functions[Number(card.dataset.function)];
/** @type {(types: string) => boolean} */
const hasChosenType = (types) => types.split(" ").includes(CONTROLS.type.value);

/** Shows the file as the chosen type of test sees it. @param {SourceFile} file */
function showFile(file) {
  if (loaded !== file) source.innerHTML = one(`#source-${files.indexOf(file)}`).textContent;
  loaded = file;
  const lines = all(".line", source);
  // An inner function comes later, and so wins.
  for (const card of all(".card", source)) {
    const { views, line, end } = functionOfCard(card);
    const { verdict, reason, survivors } = views[testType()];
    setVerdict(one(".badge", card), verdict);
    one(".reason", card).innerHTML = reason + (survivors && " ◆ a change survives");
    for (const each of [card, ...lines.slice(line - 1, end)]) each.dataset.verdict = verdict;
  }
  for (const each of all("[data-types]", source)) each.hidden = !hasChosenType(each.dataset.types);
  for (const each of all("[data-survives]", source)) each.classList.toggle("survivor", hasChosenType(each.dataset.survives));
}

/** Fills a list of tests when it is first unfolded. @param {any} event */
function listReachingTests({ target }) {
  if (!target.dataset.tests || target.children.length > 1) return;
  const reaching = target.dataset.tests.split(" ").flatMap((/** @type {number} */ at) => tests[at] ?? []);
  for (const test of reaching) target.append(element("div", {}, ...testLabel(test)));
  updateLinks(target);
}

/** @type {(text: string) => Promise<boolean>} */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served without TLS has no `clipboard`, but may still answer the command to copy.
    /** @param {ClipboardEvent} event */
    const answer = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    addEventListener("copy", answer);
    const isCopied = document.execCommand("copy");
    removeEventListener("copy", answer);
    return isCopied;
  }
}

/** @param {any} event */
async function handOverPatch({ target }) {
  if (!target.matches(".copy, .save")) return;
  const { name, patch } = functionOfCard(target.closest(".card"));
  const status = one("[role=status]", target.parentNode);
  if (target.matches(".copy")) {
    status.textContent = (await copy(patch ?? "")) ? "Copied." : "The browser refuses to copy. Save the patch instead.";
    return;
  }
  const download = `${name.match(/[\p{L}\p{N}_]+/gu)?.join("-")}.patch`;
  element("a", { download, href: URL.createObjectURL(new Blob([patch ?? ""])) }).click();
  status.textContent = `At the workspace root: git apply ${download}`;
}

// This event does not bubble, so it is caught on its way down.
source.addEventListener("toggle", listReachingTests, true);
source.addEventListener("click", handOverPatch);

