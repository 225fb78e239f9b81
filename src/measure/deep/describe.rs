//! Puts a small change into words.

use super::Change;
use crate::results::analysis::ChangeRecord;
use crate::source::Bytes;
use crate::source::scan::PointKind;

/// Longer code is described by the part that changes.
const LONGEST_SHOWN: usize = 40;

/// Its record, as yet without evidence. `text` is that of its file.
pub fn describe(change: &Change, text: &str) -> ChangeRecord {
    let point = &change.point;
    let shown = |code: &str| {
        let line = code.split_whitespace().collect::<Vec<_>>().join(" ");
        let kept: String = line.chars().take(LONGEST_SHOWN).collect();
        format!("`{kept}{}`", if kept.len() < line.len() { "…" } else { "" })
    };
    let (before, after) = (&text[point.extent.clone()], change.changed(text));
    let is_short = before.len().max(after.len()) <= LONGEST_SHOWN;
    let description = match point.kind {
        PointKind::Statement => format!("delete {}", shown(before)),
        PointKind::Operator | PointKind::Call if !is_short => {
            let from_there = text[point.target.start..point.extent.end]
                .lines()
                .next()
                .unwrap_or_default();
            format!(
                "{} to {} in {}",
                shown(&text[point.target.clone()]),
                shown(&change.replacement),
                shown(&format!("… {from_there}"))
            )
        }
        _ => format!("{} to {}", shown(before), shown(&after)),
    };
    ChangeRecord {
        family: change.family.to_owned(),
        line: text[..point.target.start].matches('\n').count() + 1,
        bytes: Bytes {
            start: point.target.start,
            end: point.target.end,
        },
        replacement: change.replacement.clone(),
        description,
        ..ChangeRecord::default()
    }
}
