//! The places inside function bodies where a small change could go.
//!
//! Left out is all that the compiler evaluates, and whatever would change its type or lifetime if
//! it stood inside an `if`. Macros' arguments are not looked into.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Stmt};

use super::minor;
use super::parse::{Parsed, parse};
use super::subjects::{Subjects, Within};

/// Each change repeats its expression, so a longer one is passed over.
const LONGEST_EXPRESSION: usize = 2_000;

#[derive(Debug, Clone, PartialEq)]
pub struct MutationPoint {
    pub kind: PointKind,
    /// What a change replaces.
    pub target: Range<usize>,
    /// The expression or statement whose meaning that changes.
    pub extent: Range<usize>,
    /// Whether it is about logging, timing, a capacity or the words of a message, which are seldom worth a test.
    pub is_minor: bool,
    /// For a condition that only saves work where there is nothing to work on: the answer with which the work is done anyway.
    pub harmless_answer: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PointKind {
    /// A binary operator, or one that also assigns.
    Operator,
    /// `!` or `-`.
    Prefix,
    /// Of an `if` or a match guard.
    Condition,
    LoopCondition,
    Boolean,
    Integer(u128),
    Float {
        is_zero: bool,
    },
    Text {
        is_empty: bool,
    },
    /// One that is there for its effect.
    Statement,
    /// The name of a function or method.
    Call,
}

pub fn mutation_points(text: &str, edition: u16, subjects: &Subjects) -> Vec<MutationPoint> {
    let Ok(parsed) = parse(text, edition) else {
        return Vec::new();
    };
    let mut walker = Walker {
        parsed: &parsed,
        subjects,
        points: Vec::new(),
        chain: None,
        within: Within::Logic,
    };
    walker.visit_file(&parsed.file);
    walker.points.retain(|point| {
        point.extent.len() <= LONGEST_EXPRESSION || point.kind == PointKind::Statement
    });
    walker.points
}

/// An expression on one line, or `None` if it is no expression.
pub fn flatten(code: &str) -> Option<String> {
    let tokens: TokenStream = code.replace("\r\n", "\n").parse().ok()?;
    syn::parse2::<Expr>(tokens.clone()).ok()?;
    Some(escaped(tokens).to_string()).filter(|line| !line.contains('\n'))
}

struct Walker<'a> {
    parsed: &'a Parsed<'a>,
    subjects: &'a Subjects<'a>,
    points: Vec<MutationPoint>,
    /// The run of operators of one class, without brackets, that the next expression is a part of.
    /// Swapping one operator can regroup the whole run, as when `&&` becomes `||`.
    chain: Option<(Class, Range<usize>)>,
    within: Within,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Arithmetic,
    Logic,
    Other,
}

impl Walker<'_> {
    fn add(&mut self, kind: PointKind, target: &impl Spanned, extent: &impl Spanned) {
        self.points.push(MutationPoint {
            kind,
            target: self.parsed.range(target.span()),
            extent: self.parsed.range(extent.span()),
            is_minor: self.within == Within::Tuning
                || self.within == Within::Message && matches!(kind, PointKind::Text { .. }),
            harmless_answer: None,
        });
    }

    fn condition(&mut self, kind: PointKind, condition: &Expr) {
        if !binds(condition) && !matches!(condition, Expr::Lit(_) | Expr::Macro(_)) {
            self.add(kind, condition, condition);
        }
    }

    fn binary(&mut self, expr: &syn::ExprBinary, chain: Option<(Class, Range<usize>)>) {
        use BinOp::*;
        let class = match expr.op {
            Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitAnd(_) | BitOr(_) | BitXor(_)
            | Shl(_) | Shr(_) => Class::Arithmetic,
            And(_) | Or(_) => Class::Logic,
            _ => Class::Other,
        };
        let inherited = chain
            .filter(|(outer, _)| *outer == class && class != Class::Other)
            .map(|(_, extent)| extent);
        let extent = (!binds(&expr.left) && !binds(&expr.right))
            .then(|| inherited.unwrap_or_else(|| self.parsed.range(expr.span())));
        let joins_text = matches!(expr.op, Add(_) | AddAssign(_))
            && matches!(
                &*expr.right,
                Expr::Reference(_)
                    | Expr::Lit(syn::ExprLit {
                        lit: Lit::Str(_),
                        ..
                    })
            );
        if !joins_text && let Some(extent) = &extent {
            self.points.push(MutationPoint {
                kind: PointKind::Operator,
                target: self.parsed.range(expr.op.span()),
                extent: extent.clone(),
                is_minor: self.within == Within::Tuning,
                harmless_answer: None,
            });
        }
        for operand in [&expr.left, &expr.right] {
            self.chain = extent.clone().map(|extent| (class, extent));
            self.visit_expr(operand);
        }
    }
}

impl Walker<'_> {
    /// Visits code that is about `within`, unless the code around it already says more.
    fn inside(&mut self, within: Within, visit: impl FnOnce(&mut Self)) {
        let outer = self.within;
        self.within = outer.max(within);
        visit(self);
        self.within = outer;
    }

    fn expression(&mut self, expr: &Expr) {
        let chain = self.chain.take();
        match expr {
            Expr::Binary(binary) => return self.binary(binary, chain),
            Expr::Const(_) => return,
            Expr::Repeat(array) => return self.visit_expr(&array.expr),
            // A borrowed constant lives for ever, and a literal takes its type from its cast.
            Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. })
                if is_constant(inner) =>
            {
                return;
            }
            Expr::Unary(unary) if !matches!(unary.op, syn::UnOp::Deref(_)) => {
                self.add(PointKind::Prefix, &unary.op, expr);
                // Without its sign, the lowest integer is out of range.
                if matches!(*unary.expr, Expr::Lit(_)) {
                    return;
                }
            }
            Expr::If(branch) => {
                let added = self.points.len();
                self.condition(PointKind::Condition, &branch.cond);
                if let Some(point) = self.points.get_mut(added) {
                    point.harmless_answer = minor::skips_only_nothing(branch).then_some(true);
                }
            }
            Expr::While(repeat) => self.condition(PointKind::LoopCondition, &repeat.cond),
            Expr::Lit(written) => {
                if let Some(kind) = literal(&written.lit) {
                    self.add(kind, &written.lit, &written.lit);
                }
            }
            Expr::MethodCall(call) if call.method == "expect" => {
                return self.visit_expr(&call.receiver);
            }
            Expr::MethodCall(call) => self.add(PointKind::Call, &call.method, expr),
            Expr::Call(syn::ExprCall { func, .. }) => {
                if let Expr::Path(callee) = &**func
                    && let Some(name) = callee.path.segments.last()
                {
                    self.add(PointKind::Call, &name.ident, expr);
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.inside(self.subjects.of_expression(expr), |walker| {
            walker.expression(expr)
        });
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.visit_expr(&call.receiver);
        self.inside(self.subjects.of_arguments(&call.method), |walker| {
            call.args.iter().for_each(|it| walker.visit_expr(it))
        });
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let has_effect = match statement {
            Stmt::Expr(expr, Some(_)) => has_effect(expr),
            Stmt::Macro(call) => {
                call.semi_token.is_some()
                    && ["print", "println"]
                        .iter()
                        .any(|name| call.mac.path.is_ident(name))
            }
            _ => false,
        };
        if has_effect && !self.parsed.text[self.parsed.range(statement.span())].starts_with('#') {
            let within = match statement {
                Stmt::Expr(expr, _) => self.subjects.of_statement(expr),
                _ => Within::Logic,
            };
            self.inside(within, |walker| {
                walker.add(PointKind::Statement, statement, statement)
            });
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.condition(PointKind::Condition, &guarded.guard);
            self.visit_expr(&guarded.guard);
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(_) | syn::Item::Impl(_) | syn::Item::Mod(_) | syn::Item::Trait(_) => {
                visit::visit_item(self, item)
            }
            syn::Item::Macro(call) => self.items_in(call.mac.tokens.clone()),
            _ => {}
        }
    }

    fn visit_impl_item_const(&mut self, _: &syn::ImplItemConst) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

impl Walker<'_> {
    /// The items that a macro such as `cfg_if!` is handed.
    fn items_in(&mut self, tokens: TokenStream) {
        if let Ok(content) = syn::parse2::<syn::File>(tokens.clone()) {
            return self.visit_file(&content);
        }
        for token in tokens {
            if let TokenTree::Group(group) = token
                && let Ok(branch) = syn::parse2(group.stream())
            {
                self.visit_file(&branch);
            }
        }
    }
}

fn literal(literal: &Lit) -> Option<PointKind> {
    Some(match literal {
        Lit::Bool(_) => PointKind::Boolean,
        Lit::Int(number) => PointKind::Integer(number.base10_parse().ok()?),
        Lit::Float(number) => PointKind::Float {
            is_zero: number.base10_parse::<f64>().ok()? == 0.0,
        },
        Lit::Str(text) => PointKind::Text {
            is_empty: text.value().is_empty(),
        },
        _ => return None,
    })
}

/// Whether it is, or is a chain that holds, a `let`.
fn binds(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(chain) => {
            matches!(chain.op, BinOp::And(_)) && (binds(&chain.left) || binds(&chain.right))
        }
        _ => matches!(expr, Expr::Let(_)),
    }
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(named) => named
            .path
            .segments
            .last()
            .is_some_and(|name| name.ident.to_string().starts_with(char::is_uppercase)),
        Expr::Paren(inner) => is_constant(&inner.expr),
        Expr::Unary(inner) => is_constant(&inner.expr),
        Expr::Binary(both) => is_constant(&both.left) && is_constant(&both.right),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::Repeat(array) => is_constant(&array.expr),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_constant),
        Expr::Call(call) => is_constant(&call.func) && call.args.iter().all(is_constant),
        Expr::Struct(built) => built.fields.iter().all(|field| is_constant(&field.expr)),
        _ => false,
    }
}

fn has_effect(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => {
            !matches!(&*call.func, Expr::Path(callee) if callee.path.segments.last().is_some_and(never_returns))
        }
        Expr::MethodCall(_) | Expr::Assign(_) | Expr::Try(_) | Expr::Await(_) | Expr::Binary(_) => {
            true
        }
        _ => false,
    }
}

fn escaped_token(token: TokenTree) -> TokenTree {
    match token {
        TokenTree::Group(group) => {
            proc_macro2::Group::new(group.delimiter(), escaped(group.stream())).into()
        }
        TokenTree::Literal(literal) => match Lit::new(literal.clone()) {
            Lit::Str(text) if literal.to_string().contains('\n') => {
                proc_macro2::Literal::string(&text.value()).into()
            }
            _ => TokenTree::from(literal),
        },
        other => other,
    }
}

/// The same tokens, with each line break in a string written as an escape.
fn escaped(tokens: TokenStream) -> TokenStream {
    tokens.into_iter().map(escaped_token).collect()
}

fn never_returns(name: &syn::PathSegment) -> bool {
    name.ident == "exit" || name.ident == "abort"
}
