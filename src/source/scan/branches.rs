//! The parts of function bodies that run only for some inputs, and what each needs.

use std::ops::Range;

use syn::Expr;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::parse::{Parsed, parse};
use crate::words::elided;

const LONGEST_CODE: usize = 70;
const FAILS: &str = "fails or is `None`";

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    /// A block, or an expression that could stand in one.
    pub extent: Range<usize>,
    /// When it runs, such as "`n > 9` is false".
    pub needs: String,
    /// Whether it is a closure that only words an error or gives a fallback.
    pub is_for_failure: bool,
}

/// In the order of the source. Macros' arguments are not looked into.
pub fn branches(text: &str, edition: u16) -> Vec<Branch> {
    let Ok(parsed) = parse(text, edition) else {
        return Vec::new();
    };
    let mut walker = Walker {
        parsed: &parsed,
        branches: Vec::new(),
    };
    walker.visit_file(&parsed.file);
    walker.branches.sort_by_key(|it| it.extent.start);
    walker.branches
}

struct Walker<'a> {
    parsed: &'a Parsed<'a>,
    branches: Vec<Branch>,
}

impl Walker<'_> {
    fn add(&mut self, part: &impl Spanned, needs: String) {
        self.branches.push(Branch {
            extent: self.parsed.range(part.span()),
            is_for_failure: needs.ends_with(FAILS),
            needs,
        });
    }

    /// On one line, in backticks.
    fn quote(&self, code: &impl Spanned) -> String {
        let lines = self.parsed.text[self.parsed.range(code.span())]
            .lines()
            .map(str::trim);
        let spaced = lines.flat_map(|line| [if line.starts_with('.') { "" } else { " " }, line]);
        format!(
            "`{}`",
            elided(String::from_iter(spaced).trim_start(), LONGEST_CODE)
        )
    }

    fn condition(&self, condition: &Expr, answer: bool) -> String {
        match condition {
            Expr::Let(binding) => self.matching(&binding.expr, &binding.pat, answer),
            _ => format!("{} is {answer}", self.quote(condition)),
        }
    }

    /// When a method calls the closure that it is handed.
    fn calling(&self, call: &syn::ExprMethodCall) -> String {
        let value = self.quote(&call.receiver);
        let is_among = |names: &str| names.split(' ').any(|name| call.method == name);
        if is_among(
            "map and_then filter filter_map flat_map for_each find any all is_some_and is_ok_and map_or",
        ) {
            format!("{value} holds a value")
        } else if is_among("map_err or_else ok_or_else unwrap_or_else with_context") {
            format!("{value} {FAILS}")
        } else {
            format!("`{}` on {value} calls its closure", call.method)
        }
    }

    fn matching(&self, value: &Expr, pattern: &syn::Pat, answer: bool) -> String {
        let verb = if answer { "matches" } else { "does not match" };
        match pattern {
            syn::Pat::Wild(_) => format!("{} matches no other arm", self.quote(value)),
            _ => format!("{} {verb} {}", self.quote(value), self.quote(pattern)),
        }
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Const(_) => return,
            Expr::If(choice) => {
                self.add(&choice.then_branch, self.condition(&choice.cond, true));
                if let Some((_, otherwise)) = &choice.else_branch {
                    self.add(otherwise, self.condition(&choice.cond, false));
                }
            }
            Expr::While(repeat) => self.add(&repeat.body, self.condition(&repeat.cond, true)),
            Expr::ForLoop(repeat) => self.add(
                &repeat.body,
                format!("{} is not empty", self.quote(&repeat.expr)),
            ),
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.add(&arm.body, self.matching(&choice.expr, &arm.pat, true));
                }
            }
            Expr::MethodCall(call) => {
                if let Some(Expr::Closure(closure)) = call.args.last() {
                    self.add(&closure.body, self.calling(call));
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init
            && let Some((_, otherwise)) = &init.diverge
        {
            self.add(otherwise, self.matching(&init.expr, &local.pat, false));
        }
        visit::visit_local(self, local);
    }

    fn visit_item_const(&mut self, _: &syn::ItemConst) {}

    fn visit_item_static(&mut self, _: &syn::ItemStatic) {}

    fn visit_type(&mut self, _: &syn::Type) {}
}

#[cfg(test)]
#[test]
fn each_branch_says_what_it_needs() {
    let text = "fn f() { const N: u8 = if A { 1 } else { 2 };
        if n >
            9 { a } else if let Some(m) = m { b }
        for x in all { c }
        match n { 0 => d, _ => e }
        let Ok(v) = read() else { g };
        name.map(|it| h).then_with(|| i);
    }";
    let found = branches(text, 2021)
        .into_iter()
        .map(|it| format!("{}: {}", &text[it.extent], it.needs));
    assert_eq!(
        Vec::from_iter(found),
        [
            "{ a }: `n > 9` is true",
            "if let Some(m) = m { b }: `n > 9` is false",
            "{ b }: `m` matches `Some(m)`",
            "{ c }: `all` is not empty",
            "d: `n` matches `0`",
            "e: `n` matches no other arm",
            "{ g }: `read()` does not match `Ok(v)`",
            "h: `name` holds a value",
            "i: `then_with` on `name.map(|it| h)` calls its closure",
        ]
    );
}
