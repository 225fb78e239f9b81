//! Finds the functions that the workspace's own `macro_rules!` write, by expanding their calls.
//!
//! An expansion is added to its file's *appendix*, and the build puts it in the place of the call. Only calls where an item
//! stands are expanded; the compiler expands the rest, as ever.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, Group, Literal, Spacing, TokenStream, TokenTree};

use super::items::scan_expansion;
use super::scope::Invocation;
use super::{Expansion, MacroDefinition, SourceFile, macro_rules};
use crate::source::{is_primitive, words_of};

/// The compiler's own limit on macros inside macros.
const DEEPEST: usize = 128;
const LONGEST: usize = 1 << 20;
/// They write no function worth a verdict.
const PLAIN_MACROS: [&str; 6] = [
    "thread_local",
    "compile_error",
    "lazy_static",
    "const_assert",
    "global_asm",
    "doctest",
];

/// Where a macro is defined.
pub struct Home<'a> {
    pub file: &'a str,
    pub package: &'a str,
    pub target: &'a str,
    /// The name by which other crates know that library.
    pub library: &'a str,
}

pub type Macros<'a> = HashMap<&'a str, Vec<(Home<'a>, &'a MacroDefinition)>>;

/// What the calls in one file come to.
#[derive(Default)]
pub struct Expanded {
    appendix: String,
    items: super::Items,
}

struct Expander<'a> {
    macros: &'a Macros<'a>,
    file: &'a SourceFile,
    at: usize,
    budget: usize,
}

pub fn of(file: &SourceFile, macros: &Macros) -> Expanded {
    // The space keeps the end of the text and the start of an expansion apart.
    let mut all = Expanded {
        appendix: " ".to_owned(),
        ..Expanded::default()
    };
    for call in &file.items.invocations {
        let mut expander = Expander {
            macros,
            file,
            at: call.extent.start,
            budget: 20_000,
        };
        let text = expander.text(call).map(|text| {
            if call.has_attributes {
                format!("{} {{ {text} }}", wrapper(file))
            } else {
                text
            }
        });
        let start = file.text.len() + all.appendix.len();
        match text.and_then(|text| Some((scan_expansion(&text, start, file.edition, call)?, text)))
        {
            Some((items, text))
                if items
                    .functions
                    .iter()
                    .any(|function| function.skip.is_none()) =>
            {
                all.add(file, call, items, text)
            }
            Some(_) => {}
            None if PLAIN_MACROS.contains(&call.name.as_str())
                || !expander.may_write_a_function(&call.name, 0) => {}
            None => all.items.unseen.push(format!("{}!", call.name)),
        }
    }
    all
}

/// Keeps the items together under the call's attributes.
fn wrapper(file: &SourceFile) -> &'static str {
    if file.edition == 2015 {
        "discover_rt::items!"
    } else {
        "::discover_rt::items!"
    }
}

impl Expanded {
    fn add(&mut self, file: &SourceFile, call: &Invocation, items: super::Items, text: String) {
        let start = file.text.len() + self.appendix.len();
        let written = &file.text[call.extent.clone()];
        for mut function in items.functions {
            let line = written
                .lines()
                .position(|line| words_of(line).any(|word| word == function.identifier));
            function.line = call.line + line.unwrap_or(0);
            (function.first_line, function.end_line, function.expansion) = (
                function.line,
                function.line,
                Some(self.items.expansions.len()),
            );
            self.items.functions.push(function);
        }
        self.items.types.extend(items.types);
        self.items.const_calls.extend(items.const_calls);
        self.items.expansions.push(Expansion {
            name: call.name.clone(),
            call: call.extent.clone(),
            code: start..start + text.len(),
        });
        self.appendix += &(text + " ");
    }

    pub fn add_to(self, file: &mut SourceFile) {
        let items = &mut file.items;
        items.functions.extend(self.items.functions);
        // The functions that are written out keep their numbers.
        super::items::number(&mut items.functions);
        items.functions.sort_by_key(|it| {
            it.expansion
                .map_or(it.body.start, |at| self.items.expansions[at].call.start)
        });
        items.types.extend(self.items.types);
        items.const_calls.extend(self.items.const_calls);
        items.unseen.extend(self.items.unseen);
        (items.expansions, items.invocations, file.appendix) =
            (self.items.expansions, Vec::new(), self.appendix);
    }
}

impl Expander<'_> {
    fn text(&mut self, call: &Invocation) -> Option<String> {
        let code: TokenStream = self.file.text[call.extent.clone()].parse().ok()?;
        let expanded = self.items(code, 0)?;
        let mut text = String::new();
        print(expanded, &mut text);
        (text.len() < LONGEST && self.find(&call.name).is_some()).then_some(text)
    }

    /// The definition that a call most surely means.
    fn find(&self, name: &str) -> Option<&(Home<'_>, &MacroDefinition)> {
        let all = self.macros.get(name)?;
        let before = || {
            all.iter()
                .filter(|(home, it)| home.file == self.file.name && it.at < self.at)
        };
        if before().next().is_some() {
            // Of several under `cfg`, we cannot tell which is compiled.
            return before()
                .next_back()
                .filter(|_| before().count() == 1 || before().all(|(_, it)| !it.is_conditional));
        }
        let own = || {
            all.iter().filter(|(home, _)| {
                home.package == self.file.package && home.target == self.file.target
            })
        };
        let mut candidates: Vec<_> = if own().next().is_some() {
            own().collect()
        } else {
            all.iter().filter(|(_, it)| it.is_exported).collect()
        };
        candidates.pop().filter(|_| candidates.is_empty())
    }

    /// Of a macro from elsewhere, we cannot know.
    fn may_write_a_function(&self, name: &str, depth: usize) -> bool {
        let Some(all) = self.macros.get(name) else {
            return depth == 0;
        };
        let mut words = all
            .iter()
            .flat_map(|(_, definition)| words_of(&definition.rules));
        words.any(|word| {
            word == "fn" || word != name && depth < 2 && self.may_write_a_function(word, depth + 1)
        })
    }

    /// Expands each of our macros that stands as an item. `None` if one cannot be.
    fn items(&mut self, tokens: TokenStream, depth: usize) -> Option<TokenStream> {
        let (mut done, mut head): (Vec<TokenTree>, Vec<TokenTree>) = Default::default();
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let is_among = |words: &[&str]| {
                head.iter().any(|it| matches!(it, TokenTree::Ident(word) if words.iter().any(|known| word == known)))
            };
            match (&token, self.call_in(&head)) {
                (TokenTree::Group(input), Some((attributes, name))) => {
                    let written = self.call(&name, input.stream(), depth)?;
                    tokens.next_if(|next| next.to_string() == ";");
                    head.truncate(attributes);
                    let wrapped = || {
                        wrapper(self.file)
                            .parse::<TokenStream>()
                            .into_iter()
                            .flatten()
                            .chain([Group::new(Delimiter::Brace, written.clone()).into()])
                    };
                    head.extend(if attributes > 0 {
                        wrapped().collect()
                    } else {
                        written.clone()
                    });
                }
                (TokenTree::Group(inside), _) if inside.delimiter() == Delimiter::Brace => {
                    let holds_items = is_among(&["impl", "trait", "mod"])
                        && !is_among(&["fn", "macro_rules", "const", "static"])
                        || is_among(&["impl"]) && !is_among(&["fn"]);
                    head.push(if holds_items {
                        Group::new(Delimiter::Brace, self.items(inside.stream(), depth)?).into()
                    } else {
                        token
                    });
                }
                // An `$item`.
                (TokenTree::Group(inside), _)
                    if inside.delimiter() == Delimiter::None
                        && syn::parse2::<syn::Item>(inside.stream()).is_ok() =>
                {
                    head.push(token)
                }
                _ => {
                    let is_end =
                        matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ';');
                    head.push(token);
                    if !is_end {
                        continue;
                    }
                }
            }
            done.append(&mut head);
        }
        Some(done.into_iter().chain(head).collect())
    }

    /// If these tokens are attributes and then `path!` of one of our macros: how many the attributes take, and its name.
    fn call_in(&self, head: &[TokenTree]) -> Option<(usize, String)> {
        let [.., TokenTree::Ident(name), TokenTree::Punct(bang)] = head else {
            return None;
        };
        let attributes = 2 * head
            .chunks(2)
            .take_while(|pair| pair[0].to_string() == "#")
            .count();
        let path: String = head
            .get(attributes..head.len() - 2)?
            .iter()
            .map(ToString::to_string)
            .collect();
        let (home, _) = self
            .find(&name.to_string())
            .filter(|_| bang.as_char() == '!')?;
        let is_ours = path.is_empty()
            || path.ends_with("::")
                && ["crate", "self", "super", "macros", home.library]
                    .contains(&words_of(&path).next()?);
        is_ours.then(|| (attributes, name.to_string()))
    }

    fn call(&mut self, name: &str, input: TokenStream, depth: usize) -> Option<TokenStream> {
        self.budget = self.budget.checked_sub(1).filter(|_| depth < DEEPEST)?;
        let (home, definition) = self.find(name)?;
        let is_own = home.package == self.file.package && home.target == self.file.target;
        let own_crate = if is_own {
            "crate".to_owned()
        } else {
            format!("::{}", home.library)
        };
        let rules: TokenStream = definition.rules.parse().ok()?;
        // To the compiler, a macro's own variables differ from its caller's, even where they have one name.
        let (mut bound, mut used) = (HashSet::new(), HashSet::new());
        variables(rules.clone(), true, &mut bound);
        variables(input.clone(), false, &mut used);
        let written = macro_rules::expand(&rules, &input, &own_crate.parse().ok()?)
            .filter(|_| bound.is_disjoint(&used))?;
        self.budget = self
            .budget
            .checked_sub(written.clone().into_iter().count() / 10)?;
        self.items(written, depth + 1)
    }
}

/// The lower-case names that could be variables: those that are bound, or else those that are used.
fn variables(tokens: TokenStream, are_bound: bool, found: &mut HashSet<String>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let text = |at: Option<usize>| {
        at.and_then(|at| tokens.get(at))
            .filter(|it| !matches!(it, TokenTree::Group(_)))
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (text(at.checked_sub(1)), text(Some(at + 1)));
        let is_path = after == ":" && text(Some(at + 2)) == ":";
        match token {
            TokenTree::Group(group) => variables(group.stream(), are_bound, found),
            TokenTree::Ident(name)
                if name.to_string().starts_with(char::is_lowercase)
                    && syn::parse2::<syn::Ident>(token.clone().into()).is_ok() =>
            {
                let is_binding = ["let", "mut", "for", "|", "ref"].contains(&&*before)
                    && !is_path
                    && !is_primitive(&name.to_string())
                    || after == ":" && !is_path;
                if !["$", ".", "fn"].contains(&&*before) && (is_binding || !are_bound) {
                    found.insert(name.to_string());
                }
            }
            _ => {}
        }
    }
}

/// On one line, with brackets wherever a fragment must stay one piece.
fn print(tokens: TokenStream, text: &mut String) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_one_of = |at: Option<usize>, marks: &str| match at.and_then(|at| tokens.get(at)) {
        Some(TokenTree::Punct(punct)) => marks.contains(punct.as_char()),
        other => other.is_none() && marks.contains(','),
    };
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => {
                let stands_alone =
                    is_one_of(at.checked_sub(1), ",;") && is_one_of(Some(at + 1), ",;");
                let starts_a_path = is_one_of(Some(at + 1), ":") && is_one_of(Some(at + 2), ":");
                let brackets = match group.delimiter() {
                    Delimiter::Parenthesis => ["(", ")"],
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::Bracket => ["[", "]"],
                    Delimiter::None
                        if starts_a_path && group.to_string().contains(['<', '[', '&', '(']) =>
                    {
                        ["<", ">"]
                    }
                    Delimiter::None if !stands_alone && is_loose(group.stream()) => ["(", ")"],
                    Delimiter::None => ["", ""],
                };
                text.push_str(brackets[0]);
                print(group.stream(), text);
                text.push_str(brackets[1]);
            }
            TokenTree::Literal(literal) if literal.to_string().contains('\n') => {
                match syn::Lit::new(literal.clone()) {
                    syn::Lit::Str(lines) => *text += &Literal::string(&lines.value()).to_string(),
                    syn::Lit::ByteStr(lines) => {
                        *text += &Literal::byte_string(&lines.value()).to_string()
                    }
                    _ => *text += &literal.to_string(),
                }
            }
            other => *text += &other.to_string(),
        }
        if !matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint) {
            text.push(' ');
        }
    }
}

/// Whether it is an expression that an operator beside it could tear apart.
fn is_loose(tokens: TokenStream) -> bool {
    use syn::Expr::{Assign, Binary, Cast, Closure, If, Match, Range, Reference, Unary};
    matches!(
        syn::parse2(tokens),
        Ok(Assign(_)
            | Binary(_)
            | Cast(_)
            | Closure(_)
            | If(_)
            | Match(_)
            | Range(_)
            | Reference(_)
            | Unary(_))
    )
}

#[cfg(test)]
mod tests {
    use crate::source::scan::tests::inventory;

    /// Each function as its name, line and body.
    fn written(source: &str) -> Vec<String> {
        let inventory = inventory(source);
        let shown = |(file, it): (
            &crate::source::scan::SourceFile,
            &crate::source::scan::Function,
        )| {
            format!(
                "{}@{}{}",
                it.name,
                it.line,
                file.code(&it.body).replace(' ', "")
            )
        };
        inventory
            .functions()
            .map(shown)
            .chain(inventory.files[0].items.unseen.clone())
            .collect()
    }

    #[test]
    fn each_expansion_has_its_own_name_and_keeps_its_fragments_whole() {
        let source = "macro_rules! scaled { ($($name:ident: $by:expr),* $(,)?) => { $(fn $name(n: u8) -> u8 { n * $by })* } }
            scaled!(twice: 2,\n more: 1 + 2,);
            macro_rules! each { () => {}; ($t:ty $(, $rest:ty)*) => { impl T for $t { method!($t); } each!($($rest),*); } }
            macro_rules! method { (u8) => { fn wrong() { f() } }; ($t:ty) => { fn of() -> Self { $t::new($crate::N) } } }
            each!(u8, Vec<u8>);";
        let expected = [
            "twice@2{n*2}",
            "more@3{n*(1+2)}",
            "<u8 as T>::of@6{u8::new(crate::N)}",
            "<Vec as T>::of@6{<Vec<u8>>::new(crate::N)}",
        ];
        assert_eq!(written(source), expected);
    }

    #[test]
    fn what_we_could_get_wrong_is_left_to_the_compiler_and_named() {
        let source = "macro_rules! shadow { ($n:ident) => { fn f($n: u8) -> u8 { let x = 1; x + $n } } } shadow!(x);
            #[cfg(a)] macro_rules! two { () => { fn g() { a() } } } #[cfg(b)] macro_rules! two { () => { fn g() { b() } } } two!();
            macro_rules! endless { () => { fn h() { h() } endless!(); } } endless!();
            macro_rules! case { ($n:ident) => { #[test] fn $n() { f() } } } case!(t);
            bitflags::bitflags! { struct A: u8 {} } thread_local!(static B: u8 = 0, c);";
        assert_eq!(
            written(source),
            ["shadow!", "two!", "endless!", "bitflags!"]
        );
    }
}
