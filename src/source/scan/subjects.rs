//! Tells the code that is about logging, timing, a capacity or a message from the code that is about logic.

use std::collections::HashSet;

use syn::Expr;

use super::inventory::Inventory;
use super::minor::{CAPACITY, only_logs};
use super::tokens::words_of;

/// These only decide when bytes are written, which a test can seldom see.
const FLUSHING: [&str; 4] = ["flush", "flush_async", "sync_all", "sync_data"];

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
pub struct Subjects<'a> {
    /// The workspace's own `reserve` may well book a seat, so these names tell nothing.
    own_functions: HashSet<&'a str>,
    /// The workspace's types and traits.
    own_types: HashSet<&'a str>,
}

impl<'a> Subjects<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let mut own_types = HashSet::from(["Self"]);
        for file in &inventory.files {
            own_types.extend(file.items.types.iter().map(|it| it.name.as_str()));
            let traits = file.without_comments().split("trait ").skip(1);
            own_types.extend(traits.filter_map(|rest| words_of(rest).next()));
        }
        // Another crate's trait, such as `Write`, gives its methods their meaning.
        let own_functions = inventory
            .functions()
            .filter(|(_, it)| {
                it.trait_name
                    .as_deref()
                    .is_none_or(|name| own_types.contains(name))
            })
            .map(|(_, it)| it.identifier.as_str())
            .collect();
        Subjects {
            own_functions,
            own_types,
        }
    }

    pub(super) fn of_expression(&self, expr: &Expr) -> Within {
        match expr {
            Expr::If(choice) if choice.else_branch.is_none() && only_logs(&choice.then_branch) => {
                Within::Tuning
            }
            Expr::Call(call) => match &*call.func {
                Expr::Path(callee) => self.of_path(&callee.path),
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
            Expr::MethodCall(call)
                if !self.is_own(&call.method)
                    && FLUSHING.iter().any(|name| call.method == name) =>
            {
                Within::Tuning
            }
            Expr::MethodCall(call) => self.of_arguments(&call.method),
            _ => self.of_expression(expr),
        }
    }

    /// What the arguments of a function of this name are about.
    pub(super) fn of_arguments(&self, name: &syn::Ident) -> Within {
        if self.is_own(name) {
            Within::Logic
        } else {
            usual_subject(name)
        }
    }

    fn of_path(&self, path: &syn::Path) -> Within {
        let mut names = path.segments.iter().rev().map(|it| &it.ident);
        let is_foreign_type =
            |name: String| name.starts_with(char::is_uppercase) && !self.own_types.contains(&*name);
        match (names.next(), names.next()) {
            (Some(name), Some(owner)) if is_foreign_type(owner.to_string()) => usual_subject(name),
            (name, _) => name.map_or(Within::Logic, |name| self.of_arguments(name)),
        }
    }

    fn is_own(&self, name: &syn::Ident) -> bool {
        self.own_functions.contains(&*name.to_string())
    }
}

fn usual_subject(name: &syn::Ident) -> Within {
    if CAPACITY
        .into_iter()
        .chain(TIMING.split(' '))
        .any(|known| name == known)
    {
        Within::Tuning
    } else if MESSAGES.split(' ').any(|known| name == known) {
        Within::Message
    } else {
        Within::Logic
    }
}
