//! Columns and colours for the terminal.

use anstyle::{AnsiColor, Style};
use camino::Utf8Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_width::UnicodeWidthStr;

use crate::results::verdicts::Verdict;
use crate::source::Place;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const HINT: Style = AnsiColor::Cyan.on_default().bold();

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Unchecked => BAD,
        Verdict::PartlyChecked => DOUBTFUL,
        Verdict::Checked => GOOD,
        Verdict::NotCovered | Verdict::Skipped => DIM,
    }
}

/// Text in a style. The user's text cannot move the cursor or start a line of its own.
pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    let printable: String = text
        .to_string()
        .chars()
        .map(|c| {
            if c.is_control() && c != '\t' {
                '\u{fffd}'
            } else {
                c
            }
        })
        .collect();
    format!("{style}{printable}{style:#}")
}

/// The line, with its mention of a place as a link to that file under `root`.
pub fn with_link(line: &str, place: &Place, root: Option<&Utf8Path>) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_')
        .remove(b':');
    let Some(root) = root else {
        return line.to_owned();
    };
    let path = root.join(&place.file).as_str().replace('\\', "/");
    let address = utf8_percent_encode(path.trim_start_matches('/'), UNSAFE);
    let shown = place.to_string();
    line.replacen(
        &shown,
        &format!(
            "\x1b]8;;file:///{address}#{}\x1b\\{shown}\x1b]8;;\x1b\\",
            place.line
        ),
        1,
    )
}

pub type Cell = (Style, String);

pub fn cell(style: Style, text: impl ToString) -> Cell {
    (style, text.to_string())
}

/// Rows in columns two spaces apart. `alignments` has `<` or `>` for each; the last repeats.
pub fn table(rows: &[Vec<Cell>], alignments: &str) -> String {
    let widths: Vec<usize> = (0..)
        .map_while(|column| column_width(rows, column))
        .collect();
    let mut text = String::new();
    for row in rows {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, ((style, cell), width))| {
                let padding = " ".repeat(width - cell.width());
                let painted = if cell.is_empty() {
                    String::new()
                } else {
                    paint(*style, cell)
                };
                let is_right =
                    alignments.chars().nth(column).or(alignments.chars().last()) == Some('>');
                if is_right {
                    padding + &painted
                } else {
                    painted + &padding
                }
            });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// `None` if no row has that column.
fn column_width(rows: &[Vec<Cell>], column: usize) -> Option<usize> {
    rows.iter()
        .filter_map(|row| row.get(column))
        .map(|(_, text)| text.width())
        .max()
}

/// A line of text after a label in a style.
pub fn labelled(style: Style, label: &str, text: impl std::fmt::Display) -> String {
    format!("{} {}\n", paint(style, label), paint(PLAIN, text))
}

/// Blocks of lines, with an empty line between those that are not empty.
pub fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_control_characters_are_defused() {
        let rows = [
            vec![cell(PLAIN, "é"), cell(PLAIN, 5)],
            vec![cell(PLAIN, "a\x1b\n"), cell(PLAIN, 120)],
        ];
        assert_eq!(
            table(
                &[
                    vec![cell(PLAIN, "文"), cell(PLAIN, 1)],
                    vec![cell(PLAIN, "ab"), cell(PLAIN, 2)]
                ],
                "<"
            ),
            "文  1\nab  2\n"
        );
        assert_eq!(table(&rows, "<>"), "é      5\na\u{fffd}\u{fffd}  120\n");
    }
}
