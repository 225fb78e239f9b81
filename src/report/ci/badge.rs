//! An SVG badge with the ratio for all tests.

use crate::results::verdicts::Verdicts;
use crate::source::ALL;
use crate::words::percentage;

pub fn render(verdicts: &Verdicts) -> String {
    let summary = verdicts.summary_of(ALL);
    let colour = match summary.ratio {
        Some(0.9..) => "#2b7d34",
        Some(0.7..) => "#946800",
        Some(_) => "#c0392b",
        None => "#6e7681",
    };
    let label = if verdicts.part().is_some() {
        "discovery (part)"
    } else {
        "discovery"
    };
    let value = percentage(summary.checked, summary.covered);
    let left = label.len() * 6 + 14;
    let right = value.len() * 7 + 14;
    let width = left + right;
    let label_middle = left / 2;
    let value_middle = left + right / 2;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{label}: {value}">
  <title>{label}: {value}</title>
  <rect width="{width}" height="20" rx="3" fill="{colour}"/>
  <path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#444"/>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="{label_middle}" y="14">{label}</text>
    <text x="{value_middle}" y="14">{value}</text>
  </g>
</svg>
"##
    )
}
