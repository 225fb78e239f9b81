//! Finds the calls that the compiler may evaluate, to guess which functions must stay `const`.
//!
//! A wrong guess only costs a round of the repair loop, or a verdict; never a false one.

use syn::visit::{self, Visit};

use super::{Call, Callee};

/// The calls in a piece of code. `owner` is what `Self` stands for.
pub fn within(owner: Option<&str>, walk: impl FnOnce(&mut Calls)) -> Vec<Call> {
    let mut calls = Calls(Vec::new());
    walk(&mut calls);
    for call in &mut calls.0 {
        if let (Callee::Of(name), Some(owner)) = (&mut call.callee, owner)
            && name == "Self"
        {
            owner.clone_into(name);
        }
    }
    calls.0
}

pub struct Calls(Vec<Call>);

impl Visit<'_> for Calls {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let syn::Expr::Path(callee) = &*call.func {
            let path: Vec<String> = callee
                .path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect();
            self.0.extend(Call::from_path(
                &path.iter().map(String::as_str).collect::<Vec<_>>(),
            ));
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.0.push(Call {
            name: call.method.to_string(),
            callee: Callee::Method,
        });
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.0.extend(in_text(&call.tokens.to_string()));
    }

    /// What a closure calls runs later, as in `LazyLock::new(|| …)`.
    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
}

/// The calls in the `const` and `static` items of code that we do not parse: doctests and macros.
pub fn in_constants_of(text: &str) -> Vec<Call> {
    let starts = text
        .match_indices("const ")
        .chain(text.match_indices("static "));
    let values = starts.filter_map(|(at, keyword)| {
        let (name, rest) = text[at + keyword.len()..].split_once(':')?;
        let name = name.trim_start_matches("mut ").trim_matches(['$', ' ']);
        let is_item = !text[..at].ends_with(['\'', '*'])
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_item {
            return None;
        }
        rest.split_once('=')?.1.split([';', '|']).next()
    });
    values.flat_map(in_text).collect()
}

fn in_text(code: &str) -> Vec<Call> {
    let code = code.replace(" ::", "::").replace(":: ", "::");
    code.match_indices('(')
        .filter_map(|(at, _)| call_ending(code[..at].trim_end()))
        .collect()
}

/// The call whose path ends the text `before` an opening bracket.
fn call_ending(before: &str) -> Option<Call> {
    let rest = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_' || c == ':');
    let path: Vec<&str> = before[rest.len()..]
        .split("::")
        .filter(|part| !part.is_empty())
        .collect();
    let call = Call::from_path(&path)?;
    Some(if rest.trim_end().ends_with('.') {
        Call {
            callee: Callee::Method,
            ..call
        }
    } else {
        call
    })
}
