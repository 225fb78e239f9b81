//! Judges from its text whether a function is of a kind that seldom deserves a test.

use std::collections::HashSet;

use quote::ToTokens;
use syn::{Expr, Stmt};

use crate::source::Minor;

const CAPACITY: [&str; 7] = [
    "reserve",
    "reserve_exact",
    "try_reserve",
    "try_reserve_exact",
    "shrink_to",
    "shrink_to_fit",
    "with_capacity",
];
const LOGGING: [&str; 8] = [
    "trace", "debug", "info", "warn", "error", "log", "event", "eprintln",
];
/// These only decide when bytes are written, which a test can seldom see.
const FLUSHING: [&str; 4] = ["flush", "flush_async", "sync_all", "sync_data"];
const FREEING: [&str; 7] = [
    "dealloc",
    "deallocate",
    "free",
    "drop_in_place",
    "from_raw",
    "from_raw_parts",
    "munmap",
];

pub fn judge(
    trait_name: Option<&str>,
    signature: &syn::Signature,
    body: &syn::Block,
) -> Option<Minor> {
    match (trait_name, signature.ident.to_string().as_str()) {
        (Some("Hash" | "Hasher" | "BuildHasher"), _) => Some(Minor::Hash),
        (Some(_), "size_hint") => Some(Minor::SizeHint),
        (_, name) if CAPACITY.contains(&name) => Some(Minor::Capacity),
        (Some("Drop"), _) => {
            let text = body.to_token_stream().to_string();
            let frees = text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| FREEING.contains(&word));
            frees.then_some(Minor::Freeing)
        }
        _ => only_logs(body).then_some(Minor::Logging),
    }
}

fn only_logs(block: &syn::Block) -> bool {
    !block.stmts.is_empty() && block.stmts.iter().all(logs)
}

fn logs(statement: &Stmt) -> bool {
    match statement {
        Stmt::Macro(call) => is_log(&call.mac),
        Stmt::Expr(Expr::Macro(call), _) => is_log(&call.mac),
        Stmt::Expr(Expr::If(choice), _) => {
            choice.else_branch.is_none() && only_logs(&choice.then_branch)
        }
        _ => false,
    }
}

fn is_log(call: &syn::Macro) -> bool {
    call.path
        .segments
        .last()
        .is_some_and(|it| LOGGING.iter().any(|name| it.ident == name))
}

/// What a piece of code is about. Of two that apply, the later counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Within {
    Logic,
    /// An error's words, or a program's help.
    Message,
    /// Logging, timing or a capacity.
    Tuning,
}

const TIMING: &str = "sleep from_secs from_secs_f32 from_secs_f64 from_millis from_micros from_nanos timeout interval yield_now";
const MESSAGES: &str = "Err context with_context wrap_err map_err ok_or ok_or_else custom other help long_help about long_about value_name";

/// Tells what code is about from the names that it calls.
#[derive(Default)]
pub struct Subjects<'a> {
    /// The workspace's own functions. Its `reserve` may well book a seat, so their names tell nothing.
    pub own_functions: HashSet<&'a str>,
}

impl Subjects<'_> {
    pub(super) fn of_expression(&self, expr: &Expr) -> Within {
        match expr {
            Expr::If(choice) if choice.else_branch.is_none() && only_logs(&choice.then_branch) => {
                Within::Tuning
            }
            Expr::Call(call) => match &*call.func {
                Expr::Path(callee) => {
                    let name = callee.path.segments.last();
                    name.map_or(Within::Logic, |it| self.of_arguments(&it.ident))
                }
                _ => Within::Logic,
            },
            _ => Within::Logic,
        }
    }

    /// What deleting this statement is about.
    pub(super) fn of_statement(&self, expr: &Expr) -> Within {
        match expr {
            Expr::Try(tried) => self.of_statement(&tried.expr),
            Expr::Await(waiting) => self.of_statement(&waiting.base),
            Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
                self.of_statement(&call.receiver)
            }
            Expr::MethodCall(call) if self.is_among(&call.method, FLUSHING) => Within::Tuning,
            Expr::MethodCall(call) => self.of_arguments(&call.method),
            _ => self.of_expression(expr),
        }
    }

    /// What the arguments of a function of this name are about.
    pub(super) fn of_arguments(&self, name: &syn::Ident) -> Within {
        if self.is_among(name, CAPACITY.into_iter().chain(TIMING.split(' '))) {
            Within::Tuning
        } else if self.is_among(name, MESSAGES.split(' ')) {
            Within::Message
        } else {
            Within::Logic
        }
    }

    fn is_among(&self, name: &syn::Ident, known: impl IntoIterator<Item = &'static str>) -> bool {
        let mut known = known.into_iter();
        known.any(|it| name == it && !self.own_functions.contains(it))
    }
}

const COPYING: [&str; 5] = [
    "write_all",
    "write_str",
    "extend",
    "extend_from_slice",
    "push_str",
];

/// Whether it has the form `if !data.is_empty() { … }`, with a block that copies `data` somewhere. Copying nothing has no
/// effect, so no test could tell the condition from `true`.
pub fn skips_only_nothing(choice: &syn::ExprIf) -> bool {
    let Expr::Unary(syn::ExprUnary {
        op: syn::UnOp::Not(_),
        expr,
        ..
    }) = &*choice.cond
    else {
        return false;
    };
    let Expr::MethodCall(asked) = &**expr else {
        return false;
    };
    let data = asked.receiver.to_token_stream().to_string();
    let block = choice.then_branch.to_token_stream().to_string();
    let is_copied = COPYING.iter().any(|name| {
        ["", "& "]
            .iter()
            .any(|borrow| block.contains(&format!("{name} ({borrow}{data})")))
    });
    // With no data, a heading would still be written, an index would panic, and a count or an early end would still happen.
    let does_more = block.contains(['"', '\'', '[', '!', '+', '/'])
        || block.contains("return")
        || block.contains("Err");
    asked.method == "is_empty" && choice.else_branch.is_none() && is_copied && !does_more
}
