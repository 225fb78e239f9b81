//! Another boolean, number or string.

use crate::scan::SpotKind;

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    let suffix = |letters: &[char]| text.find(letters).map_or("", |at| &text[at..]);
    let other = match kind {
        SpotKind::Boolean => (text != "true").to_string(),
        // Down and not up, so that it stays in its type's range.
        SpotKind::Integer(value) => {
            let letters: &[char] = if text.starts_with("0x") { &['u', 'i'] } else { &['u', 'i', 'f'] };
            format!("{}{}", value.checked_sub(1).unwrap_or(1), suffix(letters))
        }
        SpotKind::Float { is_zero } => format!("{}.0{}", u8::from(is_zero), suffix(&['f'])),
        SpotKind::Text { is_empty } => if is_empty { "\"A\"" } else { "\"\"" }.to_owned(),
        _ => return Vec::new(),
    };
    vec![other]
}
