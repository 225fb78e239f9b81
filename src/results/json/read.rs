//! The JSON report, as verdicts.

use super::schema;
use crate::results::analysis::TestRecord;
use crate::results::outcome::Notice;
use crate::results::verdicts::{JudgedChange, JudgedFunction, Trial, TriedValue, Verdicts};

pub fn verdicts(written: schema::Report) -> Verdicts {
    Verdicts {
        tool_version: written.tool_version,
        stamp: written.stamp,
        is_partial: written.partial,
        unfinished: written.unfinished,
        scope: written.scope,
        test_types: written.test_types,
        summary: written.summary,
        ranges: written.ranges,
        functions: written.functions.into_iter().map(function).collect(),
        not_compiled: written.not_compiled,
        unseen: written.unseen,
        gates: written.gates,
        tests: written.tests.into_iter().map(test).collect(),
        sources: written.sources,
        deep: written.deep,
        deep_by_file: written.deep_by_file,
        deep_by_family: written.deep_by_family,
        line_coverage: written.line_coverage,
    }
}

fn function(written: schema::Function) -> JudgedFunction {
    JudgedFunction {
        key: written.id,
        name: written.name,
        package: written.package,
        file: written.file,
        line: written.line,
        end_line: written.end_line,
        verdicts: written.verdicts.into_iter().collect(),
        skip_reason: written.skip_reason,
        skip_note: written.skip_note,
        returns: written.returns,
        return_kind: written.return_kind,
        body: written.body,
        reached_by: written.reached_by.into_iter().collect(),
        replacements: written.replacements.into_iter().map(replacement).collect(),
        crash_only: written.crash_only,
        pooled: written.pooled,
        accepted: written.accepted,
        accepted_reason: written.accepted_reason,
        is_new_gap: written.is_new_gap,
        out_of_date: written.out_of_date,
        is_public: written.is_public,
        written_by: written.written_by,
        needs_rebuild: written.needs_rebuild,
        minor: written.minor,
        former_noticer: None,
        explanation: written.explanation,
        damage: written.damage,
        changes: written.changes.into_iter().map(change).collect(),
    }
}

fn replacement(written: schema::Replacement) -> TriedValue {
    TriedValue {
        value: written.value,
        code: written.code,
        helpers: written.helpers,
        trials: written
            .trials
            .into_iter()
            .map(|(name, it)| (name, trial(it)))
            .collect(),
    }
}

fn change(written: schema::Change) -> JudgedChange {
    JudgedChange {
        family: written.family,
        line: written.line,
        bytes: written.bytes,
        replacement: written.replacement,
        description: written.description,
        statuses: written.statuses.into_iter().collect(),
        reached_by: written.reached_by.into_iter().collect(),
        trials: written
            .trials
            .into_iter()
            .map(|(name, it)| (name, trial(it)))
            .collect(),
        battery: written.battery,
        explanation: written.explanation,
        damage: written.damage,
    }
}

fn trial(written: schema::Trial) -> Trial {
    Trial {
        result: written.result,
        noticed_by: written.noticed_by.into_iter().map(notice).collect(),
        unheard: written.unheard,
    }
}

fn notice(written: schema::Evidence) -> Notice {
    Notice {
        test: written.test,
        cause: written.how,
        place: written.place,
        // The report does not hold this.
        failures: 1,
    }
}

fn test(written: schema::Test) -> TestRecord {
    TestRecord {
        name: written.name,
        package: written.package,
        target: written.target,
        test_type: written.test_type,
        place: written.place,
        lines: written.lines,
        source: written.source,
        seconds: written.seconds,
        breadth: written.reaches,
        status: written.status,
        ..TestRecord::default()
    }
}
