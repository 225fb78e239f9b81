//! Verdicts, in the form of the JSON report.

use serde::{Serialize, Serializer};

use super::schema;
use crate::results::analysis::TestRecord;
use crate::results::outcome::Notice;
use crate::results::verdicts::{JudgedChange, JudgedFunction, Trial, TriedValue, Verdicts};

/// Each is put into the report's form only as it is written, so that a large run is not held in memory twice.
pub struct Functions<'a>(&'a [JudgedFunction]);

impl Serialize for Functions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(function))
    }
}

pub fn report(verdicts: &Verdicts, schema_version: u32) -> schema::Report<Functions<'_>> {
    schema::Report {
        schema_version,
        tool_version: verdicts.tool_version.clone(),
        stamp: verdicts.stamp.clone(),
        partial: verdicts.is_partial,
        unfinished: verdicts.unfinished.clone(),
        scope: verdicts.scope.clone(),
        test_types: verdicts.test_types.clone(),
        summary: verdicts.summary.clone(),
        ranges: verdicts.ranges.clone(),
        functions: Functions(&verdicts.functions),
        not_compiled: verdicts.not_compiled.clone(),
        unseen: verdicts.unseen.clone(),
        gates: verdicts.gates.clone(),
        tests: verdicts.tests.iter().map(test).collect(),
        sources: verdicts.sources.clone(),
        deep: verdicts.deep.clone(),
        deep_by_file: verdicts.deep_by_file.clone(),
        deep_by_family: verdicts.deep_by_family.clone(),
        line_coverage: verdicts.line_coverage.clone(),
    }
}

fn function(function: &JudgedFunction) -> schema::Function {
    schema::Function {
        id: function.key.clone(),
        name: function.name.clone(),
        package: function.package.clone(),
        file: function.file.clone(),
        line: function.line,
        end_line: function.end_line,
        verdicts: function.verdicts.clone().into_iter().collect(),
        skip_reason: function.skip_reason,
        skip_note: function.skip_note.clone(),
        returns: function.returns.clone(),
        return_kind: function.return_kind,
        body: function.body,
        reached_by: function.reached_by.clone().into_iter().collect(),
        replacements: function.replacements.iter().map(replacement).collect(),
        crash_only: function.crash_only.clone(),
        pooled: function.pooled.clone(),
        accepted: function.accepted.clone(),
        accepted_reason: function.accepted_reason.clone(),
        is_new_gap: function.is_new_gap,
        out_of_date: function.out_of_date,
        is_public: function.is_public,
        written_by: function.written_by.clone(),
        needs_rebuild: function.needs_rebuild,
        minor: function.minor,
        explanation: function.explanation.clone(),
        damage: function.damage,
        changes: function.changes.iter().map(change).collect(),
    }
}

fn replacement(replacement: &TriedValue) -> schema::Replacement {
    schema::Replacement {
        value: replacement.value.clone(),
        code: replacement.code.clone(),
        helpers: replacement.helpers.clone(),
        trials: replacement
            .trials
            .iter()
            .map(|(name, it)| (name.clone(), trial(it)))
            .collect(),
    }
}

fn change(change: &JudgedChange) -> schema::Change {
    schema::Change {
        family: change.family.clone(),
        line: change.line,
        bytes: change.bytes,
        replacement: change.replacement.clone(),
        description: change.description.clone(),
        statuses: change.statuses.clone().into_iter().collect(),
        reached_by: change.reached_by.clone().into_iter().collect(),
        trials: change
            .trials
            .iter()
            .map(|(name, it)| (name.clone(), trial(it)))
            .collect(),
        battery: change.battery.clone(),
        explanation: change.explanation.clone(),
        damage: change.damage,
    }
}

fn trial(trial: &Trial) -> schema::Trial {
    schema::Trial {
        result: trial.result,
        noticed_by: trial.noticed_by.iter().map(notice).collect(),
        unheard: trial.unheard.clone(),
    }
}

fn notice(notice: &Notice) -> schema::Evidence {
    schema::Evidence {
        test: notice.test,
        how: notice.cause,
        place: notice.place.clone(),
    }
}

fn test(test: &TestRecord) -> schema::Test {
    schema::Test {
        name: test.name.clone(),
        package: test.package.clone(),
        target: test.target.clone(),
        test_type: test.test_type.clone(),
        place: test.place.clone(),
        lines: test.lines,
        source: test.source.clone(),
        seconds: test.seconds,
        reaches: test.breadth,
        status: test.status,
    }
}
