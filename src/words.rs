//! Puts counts, lists and long texts into words for messages.

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The known word that is closest to a mistyped one.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |word: &&str| strsim::jaro_winkler(typed, word);
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// "a, b and 3 more", unless there are none.
pub fn some_of(names: impl Iterator<Item = String>) -> Option<String> {
    const MOST_NAMES: usize = 10;
    let names: Vec<String> = names.collect();
    let more = names
        .len()
        .checked_sub(MOST_NAMES)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"));
    (!names.is_empty())
        .then(|| names[..names.len().min(MOST_NAMES)].join(", ") + &more.unwrap_or_default())
}

/// Long text by its start and its end.
pub fn elided(text: &str, longest: usize) -> String {
    let all: Vec<char> = text.chars().collect();
    if all.len() <= longest {
        return text.to_owned();
    }
    all[..longest * 3 / 4]
        .iter()
        .chain(&['…'])
        .chain(&all[all.len() - longest / 4 + 1..])
        .collect()
}

/// A diff that both `git apply` and `patch -p1` take.
pub fn unified_diff(file: &str, old: &str, new: &str) -> String {
    // `patch` ends a name at a space, unless a tab follows it.
    let [a, b] = ["a", "b"].map(|side| {
        format!(
            "{side}/{file}{}",
            if file.contains(' ') { "\t" } else { "" }
        )
    });
    similar::TextDiff::from_lines(old, new)
        .unified_diff()
        .header(&a, &b)
        .to_string()
}

/// "a", "a and b", "a, b and c".
pub fn listed(words: &[&str]) -> String {
    match words {
        [before @ .., last] if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => words.concat(),
    }
}

/// "62.5%", or "n/a" for 0/0. Never rounds to 0% or 100% what is neither.
pub fn percentage(part: usize, whole: usize) -> String {
    match (part, whole) {
        (_, 0) => "n/a".to_owned(),
        (0, _) => "0.0%".to_owned(),
        _ if part == whole => "100.0%".to_owned(),
        _ => format!(
            "{:.1}%",
            (100.0 * part as f64 / whole as f64).clamp(0.1, 99.9)
        ),
    }
}

/// The word as it is typed in a shell.
pub fn for_shell(word: &str) -> String {
    if is_one_word(word) {
        return word.to_owned();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// Whether a shell takes the text as one word.
pub fn is_one_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_:/.-=".contains(c))
}
