//! Quantities, which are written the same way on the command line and in the configuration.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::source::ALL;

/// The lowest percentage that passes, for each gated test type.
pub type Thresholds = BTreeMap<String, f64>;

/// A number, a string, or a table that stands for `key=value,…`.
pub fn read<T>(
    key: &str,
    written: Option<Value>,
    parse: fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    fn text(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Object(table) => table
                .iter()
                .map(|(k, v)| format!("{k}={}", text(v)))
                .collect::<Vec<_>>()
                .join(","),
            other => other.to_string(),
        }
    }
    written
        .map(|value| parse(&text(&value)).with_context(|| format!("`{key}`")))
        .transpose()
}

pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = scaled(
        text,
        &[
            ("", 1.0),
            ("s", 1.0),
            ("ms", 0.001),
            ("m", 60.0),
            ("min", 60.0),
        ],
    );
    (seconds
        .filter(|seconds| *seconds < 1e9)
        .map(Duration::from_secs_f64))
    .with_context(|| {
        format!("`{text}` is not a time; write seconds, as in `30`, `1.5s`, `500ms` or `2m`")
    })
}

pub fn parse_bytes(text: &str) -> Result<u64> {
    const MIB: f64 = 1024.0 * 1024.0;
    const GIB: f64 = 1024.0 * MIB;
    let units = [
        ("", MIB),
        ("m", MIB),
        ("mb", MIB),
        ("mib", MIB),
        ("g", GIB),
        ("gb", GIB),
        ("gib", GIB),
    ];
    let bytes = scaled(&text.to_lowercase(), &units);
    bytes
        .map(|bytes| bytes as u64)
        .with_context(|| format!("`{text}` is not a size; write MiB, as in `512`, `512M` or `2G`"))
}

/// `80`, or `unit=90,integration=60`.
pub fn parse_thresholds(text: &str) -> Result<Thresholds> {
    let mut thresholds = Thresholds::new();
    for part in text.split(',') {
        let (name, percentage) = part.split_once('=').unwrap_or((ALL, part));
        if thresholds
            .insert(name.trim().to_owned(), parse_percentage(percentage)?)
            .is_some()
        {
            bail!(
                "`{text}` gives `{}` twice; write a fraction with a point, as in `62.5`",
                name.trim()
            );
        }
    }
    if text.contains('=') && text.split(',').skip(1).any(|part| !part.contains('=')) {
        bail!(
            "`{text}` is ambiguous; write a fraction with a point, as in `unit=62.5`, or name the type, as in `all=80`"
        );
    }
    Ok(thresholds)
}

pub fn parse_percentage(text: &str) -> Result<f64> {
    match text.trim().trim_end_matches('%').trim_end().parse::<f64>() {
        Ok(percentage) if percentage > 0.0 && percentage < 1.0 => {
            bail!(
                "`{text}` would pass almost anything; write a percentage, as in `{:.0}`",
                percentage * 100.0
            )
        }
        Ok(percentage) if (0.0..=100.0).contains(&percentage) => Ok(percentage),
        _ => bail!("`{text}` is not a percentage from 0 to 100"),
    }
}

/// A positive number, times its unit's factor.
fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let (_, factor) = units
        .iter()
        .find(|(unit, _)| *unit == &text.trim()[number.len()..])?;
    number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && *number > 0.0)
        .map(|number| number * factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_take_units() {
        assert_eq!(
            ["30", "1.5s", "500 ms", "2m"].map(|t| parse_seconds(t).unwrap().as_millis()),
            [30000, 1500, 500, 120000]
        );
        assert_eq!(
            ["512", "512MB", "2G", "0.5 GiB"].map(|t| parse_bytes(t).unwrap() >> 20),
            [512, 512, 2048, 512]
        );
        for bad in ["", "0", "-1", "soon", "inf", "1e99"] {
            assert!(parse_seconds(bad).is_err(), "{bad}");
        }
        assert!(parse_bytes("512B").is_err());
    }

    #[test]
    fn thresholds_are_percentages_by_type() {
        assert_eq!(
            parse_thresholds("80%").unwrap(),
            [("all".to_owned(), 80.0)].into()
        );
        let table = read(
            "k",
            Some(serde_json::json!({"unit": 90, "doc": 62.5})),
            parse_thresholds,
        )
        .unwrap();
        assert_eq!(
            table,
            Some([("unit".to_owned(), 90.0), ("doc".to_owned(), 62.5)].into())
        );
        for bad in ["101", "0.8", "62,5", "unit=62,5", "unit=", "nan"] {
            assert!(parse_thresholds(bad).is_err(), "{bad}");
        }
    }
}
