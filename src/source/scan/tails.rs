//! Finds where a body gives its value.

use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

use super::parse::Parsed;
use super::{Tail, marks};

pub fn of(attributes: &[syn::Attribute], body: &syn::Block, parsed: &Parsed) -> Tail {
    if marks::has_macro_attribute(attributes) {
        match body.stmts.as_slice() {
            [Stmt::Expr(Expr::Async(only), None)] => {
                return Tail::WatchedAsync(Some(
                    parsed.range(only.block.brace_token.span.open()).end,
                ));
            }
            [.., Stmt::Expr(Expr::Async(_), None)] => return Tail::WatchedAsync(None),
            [.., Stmt::Expr(Expr::Call(pin), None)] if pin.args.iter().any(is_async) => {
                return Tail::WatchedAsync(None);
            }
            _ => {}
        }
    }
    let mut returns = Returns {
        parsed,
        keywords: Vec::new(),
    };
    returns.visit_block(body);
    Tail::Plain(returns.keywords)
}

struct Returns<'a> {
    parsed: &'a Parsed<'a>,
    keywords: Vec<Range<usize>>,
}

impl Visit<'_> for Returns<'_> {
    fn visit_expr_return(&mut self, expr: &syn::ExprReturn) {
        self.keywords
            .push(self.parsed.range(expr.return_token.span));
        visit::visit_expr_return(self, expr);
    }

    // A `return` inside these is not the function's.
    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
    fn visit_expr_async(&mut self, _: &syn::ExprAsync) {}
    fn visit_item(&mut self, _: &syn::Item) {}
}

fn is_async(expr: &Expr) -> bool {
    matches!(expr, Expr::Async(_))
}
