// What the text in the search box finds. Each of its words must match.

/** @typedef {{text: string, file?: string, line: number}} Word With `file` and `line` if it is `FILE:LINE`. */

/** @returns {Word[]} */
function searchWords() {
  /** @type {string[]} */
  const texts = CONTROLS.find.value.toLowerCase().replaceAll("\\", "/").match(/\S+/g) ?? [];
  return texts.map((text) => {
    const [, file, line] = text.match(/^\(?(?:\.\/)?([^:]+):(\d+)(?::\d+)?\W*$/) ?? [];
    return { text: text.replace(/^crate::|\(\)$/g, ""), file, line: Number(line) };
  });
}

/** @type {(span: Span, word: Word) => boolean} */
function holdsLine({ file, line, end }, word) {
  return `/${file.toLowerCase()}`.endsWith(`/${word.file}`) && line <= word.line && word.line <= end;
}

/** By its name, with or without its trait and its crate, by its file, or by a line. @type {(each: Func, word: Word) => boolean} */
function isFunctionFound(each, word) {
  if (word.file) return holdsLine(each, word);
  const prefix = `${each.crate.toLowerCase()}::`;
  const text = word.text.startsWith(prefix) ? word.text.slice(prefix.length) : word.text;
  return `${each.name} ${each.alias} ${each.file}`.toLowerCase().includes(text);
}

/** @type {(test: Test, word: Word) => boolean} */
function isTestFound(test, word) {
  if (!word.file) return `${test.name} ${test.file}`.toLowerCase().includes(word.text);
  return holdsLine(test, word) || test.failures.some(([file, line]) => holdsLine({ file, line, end: line }, word));
}

