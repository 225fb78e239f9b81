//! Judges from its text whether a body is too plain to be worth a verdict.

use crate::source::scan::Function;
use crate::source::scan::SourceFile;
use syn::{Expr, Stmt};

use super::Triviality;

/// Calls that only change a value's form.
const CONVERSIONS: [&str; 7] = [
    "into",
    "to_string",
    "to_owned",
    "to_vec",
    "to_path_buf",
    "clone",
    "as_str",
];
const VIEWS: [&str; 9] = [
    "clone",
    "as_str",
    "as_ref",
    "as_mut",
    "as_slice",
    "as_mut_slice",
    "as_deref",
    "as_deref_mut",
    "as_path",
];

pub fn judge(body: &syn::Block) -> Option<Triviality> {
    match body.stmts.as_slice() {
        [] => Some(Triviality::Fixed),
        [Stmt::Expr(Expr::Return(returned), _)] => returned
            .expr
            .as_deref()
            .map_or(Some(Triviality::Fixed), value),
        [Stmt::Macro(call)] => is_empty_vec(&call.mac).then_some(Triviality::Fixed),
        [Stmt::Expr(only, _)] if is_setting(only) => Some(Triviality::Accessor),
        [Stmt::Expr(only, None)] => value(only),
        [Stmt::Expr(first, _), Stmt::Expr(last, None)] if is_setting(first) && is_self(last) => {
            Some(Triviality::Accessor)
        }
        _ => None,
    }
}

fn value(expr: &Expr) -> Option<Triviality> {
    if is_built_from(expr, &|_| false) || is_passed_through(expr) {
        Some(Triviality::Fixed)
    } else {
        (is_getter(expr) || is_built_from(expr, &is_variable)).then_some(Triviality::Accessor)
    }
}

/// `self`, an argument, or `Ok` of one: just what we might return ourselves.
fn is_passed_through(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) if last_name(&call.func).is_some_and(|name| name == "Ok") => {
            call.args.iter().all(is_variable)
        }
        _ => is_variable(expr),
    }
}

/// Whether the expression only puts together constants, empty values and what `is_part` allows.
fn is_built_from(expr: &Expr, is_part: &dyn Fn(&Expr) -> bool) -> bool {
    let part = |expr: &Expr| is_built_from(expr, is_part);
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(_) => {
            is_part(expr)
                || last_name(expr).is_some_and(|name| name.starts_with(char::is_uppercase))
        }
        Expr::Paren(inner) => part(&inner.expr),
        Expr::Reference(inner) => part(&inner.expr),
        Expr::Unary(inner) => {
            matches!(inner.op, syn::UnOp::Neg(_)) && matches!(*inner.expr, Expr::Lit(_))
        }
        Expr::Tuple(tuple) => tuple.elems.iter().all(part),
        Expr::Array(array) => array.elems.iter().all(part),
        Expr::Repeat(array) => part(&array.expr),
        Expr::Macro(call) => is_empty_vec(&call.mac),
        Expr::Struct(built) => {
            built.fields.iter().all(|field| part(&field.expr))
                && built.rest.as_deref().is_none_or(part)
        }
        Expr::MethodCall(call) => {
            // `self.to_string()` runs the user's own code, where `name.to_string()` only stores.
            let converts =
                CONVERSIONS.iter().any(|name| call.method == name) && call.args.is_empty();
            let iterates = ["iter", "iter_mut", "into_iter"]
                .iter()
                .any(|name| call.method == name);
            converts && !is_self(&call.receiver) && part(&call.receiver)
                || iterates && is_empty(&call.receiver)
        }
        Expr::Call(call) => is_constructor(call) && call.args.iter().all(part),
        _ => false,
    }
}

fn is_empty(expr: &Expr) -> bool {
    !matches!(expr, Expr::Path(_)) && is_built_from(expr, &|_| false)
}

fn is_constructor(call: &syn::ExprCall) -> bool {
    const WRAPPERS: [&str; 9] = [
        "Box", "Rc", "Arc", "Cell", "RefCell", "Mutex", "RwLock", "String", "PathBuf",
    ];
    let Expr::Path(callee) = &*call.func else {
        return false;
    };
    let mut path = callee
        .path
        .segments
        .iter()
        .rev()
        .map(|segment| segment.ident.to_string());
    let name = path.next().unwrap_or_default();
    let owner = path.next().unwrap_or_default();
    match name.as_str() {
        "default" => call.args.is_empty(),
        "empty" => call.args.is_empty() && owner == "iter",
        "new" if call.args.is_empty() => true,
        "new" | "from" => WRAPPERS.contains(&owner.as_str()) || owner.starts_with("Atomic"),
        _ => name.starts_with(char::is_uppercase),
    }
}

fn is_getter(expr: &Expr) -> bool {
    match expr {
        Expr::Reference(inner) => is_getter(&inner.expr),
        Expr::Unary(inner) => {
            matches!(inner.op, syn::UnOp::Deref(_))
                && (is_getter(&inner.expr) || is_self(&inner.expr))
        }
        Expr::MethodCall(call) => {
            VIEWS.iter().any(|name| call.method == name) && is_field(&call.receiver)
        }
        _ => is_field(expr),
    }
}

fn is_setting(expr: &Expr) -> bool {
    let Expr::Assign(assignment) = expr else {
        return false;
    };
    let stores_an_argument = is_built_from(&assignment.right, &is_variable)
        && !is_built_from(&assignment.right, &|_| false);
    is_field(&assignment.left) && stores_an_argument
}

fn is_field(expr: &Expr) -> bool {
    matches!(expr, Expr::Field(field) if is_self(&field.base) || is_field(&field.base))
}

fn is_self(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(named) if named.path.is_ident("self"))
}

/// In a body of one statement, every variable is an argument.
fn is_variable(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(named) if named.path.get_ident().is_some_and(|name| !name.to_string().starts_with(char::is_uppercase)))
}

fn is_empty_vec(call: &syn::Macro) -> bool {
    call.path
        .segments
        .last()
        .is_some_and(|segment| segment.ident == "vec")
        && call.tokens.is_empty()
}

fn last_name(expr: &Expr) -> Option<String> {
    let Expr::Path(named) = expr else { return None };
    Some(named.path.segments.last()?.ident.to_string())
}

/// Whether a value, as we describe it, is all that the function's body says.
pub fn is_body(value: &str, file: &SourceFile, function: &Function) -> bool {
    const LONGEST: usize = 1_000;
    let owner = function
        .owner
        .as_ref()
        .and_then(|owner| owner.name())
        .unwrap_or("Self");
    function.body.len() < LONGEST
        && gist(&format!("{{{value}}}"), owner) == gist(file.code(&function.body), owner)
}

/// Code without what two ways to write one value may differ in.
fn gist(code: &str, owner: &str) -> String {
    const SAME: [(&str, &str); 11] = [
        ("String::new()", "\"\""),
        ("PathBuf::new()", "\"\""),
        ("Vec::new()", "vec![]"),
        (".to_string()", ""),
        (".to_owned()", ""),
        (".into()", ""),
        ("std::", ""),
        ("time::", ""),
        ("io::", ""),
        (",}", "}"),
        (",)", ")"),
    ];
    let kept = super::tokens(code)
        .into_iter()
        .filter(|token| token.kind != super::TokenKind::Gap);
    let joined: String = kept
        .map(|token| {
            if token.text == "Self" {
                owner
            } else {
                token.text
            }
        })
        .collect();
    SAME.iter()
        .fold(joined, |code, (long, short)| code.replace(long, short))
}
