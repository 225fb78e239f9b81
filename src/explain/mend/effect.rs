//! Assertions on what a test's program prints or writes.

use std::ops::Range;

use super::helpers::{self, Helper};
use super::{Home, Mend, indent_at, next_line};
use crate::explain::debug_text::quoted;
use crate::explain::traces::{Change, Effect, Outlet};
use crate::source::scan::{Inventory, SourceFile, TestFunction};
use crate::source::words_of;

/// Assertions on a file or on a program's output, in the test whose name is on this line.
pub fn of_effect<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    line: usize,
    effect: &Effect,
) -> Vec<Mend<'a>> {
    let Some(test) = file
        .items
        .tests
        .iter()
        .find(|test| test.line == line)
        .filter(|_| effect.is_whole())
    else {
        return Vec::new();
    };
    let code = |range: &Range<usize>| &file.text[range.clone()];
    // The test may remove its files after its last assertion.
    let Some(last) = test
        .statements
        .iter()
        .rfind(|it| code(it).contains("assert"))
        .or(test.statements.last())
    else {
        return Vec::new();
    };
    let before = &file.text[test.extent.start..last.end];
    let mend = |byte, indent, statement, home| Mend {
        file,
        byte,
        indent,
        statements: vec![statement],
        home,
    };
    let mut mends = Vec::new();
    if let Some(byte) = next_line(file, last.end).filter(|_| code(last).ends_with([';', '}'])) {
        mends.extend(
            effect_assertions(
                before,
                effect,
                &helpers::noticing(inventory, file, &effect.change),
            )
            .into_iter()
            .map(|it| mend(byte, indent_at(file, last.start), it, Home::Test)),
        );
    }
    if let (Some(stream), Change::LosesLine(text)) = (stream(effect), &effect.change) {
        for (at, _) in before.match_indices(".assert()") {
            let at = test.extent.start + at;
            let home = Home::Chain(stream, quoted(text));
            let call = format!(".{stream}(predicates::str::contains({}))", quoted(text));
            mends.extend(next_line(file, at + ".assert()".len()).map(|byte| {
                mend(
                    byte,
                    indent_at(file, byte + file.text[byte..].find('.').unwrap_or(0)),
                    call,
                    home,
                )
            }));
        }
    }
    mends.extend(
        test.statements
            .iter()
            .flat_map(|it| in_a_new_test(file, test, it, effect)),
    );
    mends.extend(
        test.statements
            .iter()
            .filter_map(|it| on_a_second_run(file, it, effect)),
    );
    mends.into_iter().filter(Mend::is_short).collect()
}

/// New tests that repeat the set-up of the test on this line, up to its first assertion, and then look at a file.
pub fn from_set_up<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    line: usize,
    effect: &Effect,
) -> Vec<Mend<'a>> {
    const LONGEST_SET_UP: usize = 240;
    let test = file
        .items
        .tests
        .iter()
        .find(|test| test.line == line && is_plain_test(file, test));
    let (Some(test), Outlet::File(name), true) = (test, &effect.outlet, effect.is_whole()) else {
        return Vec::new();
    };
    let code = test.statements.iter().map(|it| &file.text[it.clone()]);
    let checks = |code: &str| {
        words_of(code).any(|word| word.starts_with("assert") || word.starts_with("check"))
    };
    let mut set_up: Vec<&str> = code
        .take_while(|it| !checks(it) && it.ends_with(';'))
        .collect();
    // A value that is named after the last action only serves that test's own assertions.
    while set_up.pop_if(|it| it.starts_with("let ")).is_some() {}
    let is_simple = set_up.concat().len() <= LONGEST_SET_UP
        && !set_up
            .iter()
            .any(|it| it.contains("//") || it.contains("\\\n"));
    let Some(byte) = next_line(file, test.extent.end).filter(|_| is_simple) else {
        return Vec::new();
    };

    let set_up: Vec<String> = set_up
        .iter()
        .map(|it| it.lines().map(str::trim).collect())
        .collect();
    let written = in_a_name(name.rsplit('/').next().unwrap_or(name));
    let name = match &effect.change {
        Change::Gone => format!("writes_{written}"),
        Change::Appears => format!("does_not_write_{written}"),
        Change::LosesLine(line) => format!("writes_{}_to_{written}", in_a_name(line)),
        Change::GainsLine(line) => format!("keeps_{}_out_of_{written}", in_a_name(line)),
    };
    let helpers = helpers::noticing(inventory, file, &effect.change);
    let assertions = effect_assertions(&set_up.join("\n"), effect, &helpers);
    let mut set_ups = vec![without_middle_steps(&set_up), set_up];
    set_ups.dedup();
    let mut mends = Vec::new();
    for set_up in set_ups {
        mends.extend(assertions.iter().map(|assertion| Mend {
            file,
            byte,
            indent: indent_at(file, test.extent.start),
            statements: [&set_up[..], std::slice::from_ref(assertion)].concat(),
            home: Home::Beside(name.clone()),
        }));
    }
    mends.retain(Mend::is_short);
    mends
}

/// The variables and the last action. The steps between them often serve only the case that the other test is about.
fn without_middle_steps(set_up: &[String]) -> Vec<String> {
    let Some((action, before)) = set_up.split_last() else {
        return Vec::new();
    };
    let variables = before.iter().filter(|it| it.starts_with("let "));
    variables.chain([action]).cloned().collect()
}

/// A new test beside another would have to repeat a `cfg` or an `ignore`.
fn is_plain_test(file: &SourceFile, test: &TestFunction) -> bool {
    let code = &file.text[test.extent.clone()];
    code.matches("#[").count() == 1 && code.contains("#[test]")
}

/// The first words of a text, as a part of a test's name.
fn in_a_name(text: &str) -> String {
    const MOST_WORDS: usize = 6;
    Vec::from_iter(
        words_of(text)
            .filter(|word| word.is_ascii())
            .take(MOST_WORDS),
    )
    .join("_")
    .to_lowercase()
}

/// For a command whose chain of assertions has no room for one more: the same chain with it, in a test of its own.
fn in_a_new_test<'a>(
    file: &'a SourceFile,
    test: &TestFunction,
    statement: &Range<usize>,
    effect: &Effect,
) -> Vec<Mend<'a>> {
    let is_bare_chain = |code: &&str| {
        code.contains(".assert()") && !code.contains("//") && !code.starts_with("let ")
    };
    let chain = file.text[statement.clone()]
        .strip_suffix(';')
        .filter(|it| is_plain_test(file, test) && is_bare_chain(it));
    let (Change::LosesLine(line), Some(stream), Some(chain), Some(byte)) = (
        &effect.change,
        stream(effect),
        chain,
        next_line(file, test.extent.end),
    ) else {
        return Vec::new();
    };
    let chain: String = chain.lines().map(str::trim).collect();
    // The message itself, without a label before it or a quoted value after it.
    let message = line
        .split(['\'', '"', '`'])
        .next()
        .unwrap_or_default()
        .rsplit(": ")
        .find(|it| !it.trim().is_empty());
    let name = format!("prints_{}", in_a_name(message.unwrap_or(line)));
    let expectations = [
        format!("predicates::str::contains({})", quoted(line)),
        format!("{:?}", format!("{line}\n")),
    ];
    let mend = |expected| Mend {
        file,
        byte,
        indent: indent_at(file, test.extent.start),
        statements: vec![format!("{chain}.{stream}({expected});")],
        home: Home::Beside(name.clone()),
    };
    expectations.map(mend).into()
}

/// The same for a command that needs its test's set-up: runs it again there, and looks at its output.
fn on_a_second_run<'a>(
    file: &'a SourceFile,
    statement: &Range<usize>,
    effect: &Effect,
) -> Option<Mend<'a>> {
    let (Change::LosesLine(line), Some(stream)) = (&effect.change, stream(effect)) else {
        return None;
    };
    let (command, _) = file.text[statement.clone()]
        .strip_suffix(';')?
        .split_once(".assert()")?;
    let command: String = command.lines().map(str::trim).collect();
    Some(Mend {
        file,
        byte: next_line(file, statement.end)?,
        indent: indent_at(file, statement.start),
        statements: vec![
            format!("let output = {command}.output().unwrap();"),
            format!(
                "assert!(String::from_utf8_lossy(&output.{stream}).contains({}));",
                quoted(line)
            ),
        ],
        home: Home::Test,
    })
}

fn stream(effect: &Effect) -> Option<&'static str> {
    match effect.outlet {
        Outlet::ProgramOutput => Some("stdout"),
        Outlet::ProgramErrors => Some("stderr"),
        Outlet::File(_) | Outlet::Test => None,
    }
}

/// How many variables, and how many endings of a file's path, are tried.
const MOST_NAMES: usize = 3;

/// `code` is the test so far. Its text only suggests names: the compiler and the proof sort them out.
fn effect_assertions(code: &str, effect: &Effect, helpers: &[Helper]) -> Vec<String> {
    let bound: Vec<&str> = code
        .split("let ")
        .skip(1)
        .filter_map(|rest| words_of(rest).find(|word| *word != "mut"))
        .filter(|it| *it != "_")
        .collect();
    if let Outlet::File(name) = &effect.outlet {
        return file_assertions(code, &bound, name, &effect.change, helpers);
    }
    let Some(stream) = stream(effect) else {
        return Vec::new();
    };
    let outputs = bound.iter().rev().take(MOST_NAMES);
    outputs
        .filter_map(|name| {
            let text = format!("String::from_utf8_lossy(&{name}.{stream})");
            line_assertion(&text, &effect.change)
        })
        .collect()
}

/// `bound` has the test's variables, and `name` is the file's path as far as we know it.
fn file_assertions(
    code: &str,
    bound: &[&str],
    name: &str,
    change: &Change,
    helpers: &[Helper],
) -> Vec<String> {
    let shorter = name.match_indices('/').map(|(at, _)| &name[at + 1..]);
    let ends = Vec::from_iter([name].into_iter().chain(shorter).take(MOST_NAMES));
    let folders = folders(code, bound);
    let paths = ends
        .iter()
        .flat_map(|end| folders.iter().map(move |it| format!("{it}.join({end:?})")));

    let mut found = Vec::new();
    if let Change::LosesLine(line) | Change::GainsLine(line) = change {
        for helper in helpers {
            if !helper.is_method {
                let call = |path| format!("{};", helper.call(&format!("&{path}"), line));
                found.extend(paths.clone().map(call));
                continue;
            }
            for variable in bound.iter().take(MOST_NAMES) {
                let call = |end| format!("{variable}.{};", helper.call(&format!("{end:?}"), line));
                found.extend(ends.iter().map(call));
            }
        }
    }
    found.extend(paths.filter_map(|path| match change {
        Change::Gone => Some(format!("assert!({path}.exists());")),
        Change::Appears => Some(format!("assert!(!{path}.exists());")),
        _ => line_assertion(&format!("std::fs::read_to_string({path}).unwrap()"), change),
    }));
    found
}

/// Code that may name the folder which the test writes to. What the test itself joins paths to comes first.
fn folders(code: &str, bound: &[&str]) -> Vec<String> {
    let joined = code.match_indices(".join(").filter_map(|(at, _)| {
        code[..at]
            .rsplit([' ', '&', '\n', '!'])
            .next()?
            .rsplit("string(")
            .next()
    });
    let mut folders: Vec<String> = joined
        .map(|it| it.trim_start_matches('(').to_owned())
        .filter(|it| bound.iter().any(|name| it.starts_with(name)))
        .collect();
    folders.retain(|it| it.matches('(').count() == it.matches(')').count());
    folders.extend(bound.iter().take(MOST_NAMES).flat_map(|name| {
        [
            format!("{name}.dir"),
            format!("{name}.path()"),
            (*name).to_owned(),
        ]
    }));
    folders.dedup();
    folders
}

/// `text` is code for all that was printed or written.
fn line_assertion(text: &str, change: &Change) -> Option<String> {
    match change {
        Change::LosesLine(line) => Some(format!("assert!({text}.contains({}));", quoted(line))),
        Change::GainsLine(line) => Some(format!("assert!(!{text}.contains({}));", quoted(line))),
        Change::Gone | Change::Appears => None,
    }
}
