//! Joins the reports of a run's shards into the report of the whole.

use anyhow::{Context, Result, bail};

use crate::report::Report;
use crate::report::model::Test;

/// Each report comes with its file's name, for errors.
pub fn merge(shards: Vec<(String, Report)>) -> Result<Report> {
    check(&shards)?;
    let mut reports = shards.into_iter().map(|(_, report)| report);
    let mut whole = reports.next().context("there is nothing to merge")?;
    for shard in reports {
        whole.functions.extend(shard.functions);
        whole.sources.extend(shard.sources);
        whole.not_compiled.extend(shard.not_compiled);
        for (test, other) in whole.tests.iter_mut().zip(shard.tests) {
            test.status = test.status.max(other.status);
        }
    }
    whole.functions.sort_by(|a, b| (&a.file, a.body.start).cmp(&(&b.file, b.body.start)));
    whole.not_compiled.sort();
    whole.scope.shard = None;
    whole.summarise();
    Ok(whole)
}

fn check(shards: &[(String, Report)]) -> Result<()> {
    let Some((first_name, first)) = shards.first() else { return Ok(()) };
    let mut names = std::collections::BTreeMap::new();
    let count = first.scope.shard.map_or(0, |shard| shard.count);
    for (name, report) in shards {
        let shard = report
            .scope
            .shard
            .with_context(|| format!("`{name}` is not the report of a shard\nhelp: make each with `--shard K/N`"))?;
        let tests = |report: &Report| report.tests.iter().map(Test::key).collect::<Vec<_>>();
        let differences = [
            (shard.count != count, "the number of shards"),
            (report.tool_version != first.tool_version, "the release of cargo-discover"),
            (report.scope.fingerprint != first.scope.fingerprint, "their sources or flags"),
            (tests(report) != tests(first) || report.test_types != first.test_types, "their tests"),
        ];
        if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
            bail!(
                "`{name}` and `{first_name}` differ in {what}\nhelp: run every shard on the same commit, with the same flags"
            );
        }
        if report.partial {
            bail!("`{name}` is from an interrupted run\nhelp: run shard {}/{count} again", shard.index);
        }
        if let Some(earlier) = names.insert(shard.index, name) {
            bail!("`{earlier}` and `{name}` are both shard {}/{count}\nhelp: give each shard once", shard.index);
        }
    }
    let missing: Vec<String> = (1..=count)
        .filter(|index| !names.contains_key(index))
        .take(20)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if !missing.is_empty() {
        bail!("missing shard {}\nhelp: give the JSON report of every shard", missing.join(", "));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::sample;
    use crate::select::Shard;

    fn shard(index: u32) -> (String, Report) {
        let mut report = sample();
        report.scope.shard = Some(Shard { index, count: 2 });
        report.functions.retain(|function| function.line % 2 + 1 == index as usize);
        (format!("{index}.json"), report)
    }

    #[test]
    fn all_shards_make_the_whole_and_anything_else_is_refused_by_name() {
        assert_eq!(merge(vec![shard(2), shard(1)]).unwrap(), sample());
        let refusal = |shards| merge(shards).unwrap_err().to_string();
        assert!(refusal(vec![shard(1)]).starts_with("missing shard 2/2"));
        assert!(refusal(vec![shard(1), shard(1)]).contains("are both shard 1/2"));
        assert!(refusal(vec![shard(1), ("whole.json".to_owned(), sample())]).starts_with("`whole.json` is not"));
        let (mut other, mut interrupted) = (shard(2), shard(2));
        (other.1.scope.fingerprint, interrupted.1.partial) = (String::new(), true);
        assert!(refusal(vec![shard(1), other]).starts_with("`2.json` and `1.json` differ in their sources"));
        assert!(refusal(vec![shard(1), interrupted]).contains("interrupted"));
    }
}
