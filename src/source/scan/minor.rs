//! Judges from its text whether a function is of a kind that seldom deserves a test.

use quote::ToTokens;
use syn::{Expr, Stmt};

use crate::source::Minor;

pub const CAPACITY: [&str; 7] = [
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

pub fn only_logs(block: &syn::Block) -> bool {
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
