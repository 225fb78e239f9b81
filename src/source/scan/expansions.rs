//! Names the functions that the workspace's own `macro_rules!` write, by expanding their calls.
//!
//! Our expansion goes to its file's *appendix*, and is never compiled. The guards go into the macros' templates, and rustc
//! says which expansions it really made. To learn which template a function comes from, we expand with a mark in each.

use crate::runtime::protocol::digest;
use crate::source::scan::Origin;
use crate::source::scan::TypeDefinition;
use crate::source::scan::templates::is_block;
use crate::source::scan::templates::is_word;
use std::collections::BTreeSet;
use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};

use super::items::scan_expansion;
use super::scope::{Invocation, TOGETHER};
use super::{Expansion, MacroDefinition, SourceFile, macro_rules};
use crate::source::words_of;

/// The compiler's own limit on macros inside macros.
const DEEPEST: usize = 128;
const LONGEST: usize = 1 << 20;
/// The macro that opens each template's body in our expansion, with the template's file, position and label.
const MARK: &str = "discover_mark";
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
    pub file: &'a SourceFile,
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
    /// The macros that it has gone through.
    used: BTreeSet<String>,
}

/// An expansion as text.
#[derive(Default)]
struct Printed {
    text: String,
    /// For each mark, the position of the block that it opened.
    marks: Vec<(usize, Origin)>,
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
            used: BTreeSet::new(),
        };
        let start = file.text.len() + all.appendix.len();
        let printed = expander.print(call);
        match printed.and_then(|printed| {
            Some((
                scan_expansion(&printed.text, start, file.edition, call)?,
                printed,
            ))
        }) {
            Some((items, printed)) if !items.functions.is_empty() => {
                all.add(file, call, items, printed, expander.used)
            }
            Some(_) => {}
            None if PLAIN_MACROS.contains(&call.name.as_str())
                || !expander.may_write_a_function(&call.name, 0) => {}
            None => all.items.unseen.push(format!("{}!", call.name)),
        }
    }
    all
}

/// A range of the file's text, with a mark in each template.
fn marked(file: &SourceFile, range: &Range<usize>) -> Option<TokenStream> {
    let mut insertions = Vec::new();
    for (at, template) in file
        .items
        .templates
        .iter()
        .enumerate()
        .filter(|(_, it)| range.contains(&it.body.start))
    {
        let mark = format!("{MARK}! {{ {:?} {at} {} }} ", file.name, template.label);
        if file.text[template.body.clone()].starts_with('{') {
            insertions.push((template.body.start + 1, mark));
        } else {
            insertions.extend([
                (template.body.start, format!("{{ {mark}")),
                (template.body.end, "}".to_owned()),
            ]);
        }
    }
    insertions.sort();
    let mut text = file.text.get(range.clone())?.to_owned();
    for (at, inserted) in insertions.iter().rev() {
        text.insert_str(at - range.start, inserted);
    }
    text.parse().ok()
}

impl Expanded {
    fn add(
        &mut self,
        file: &SourceFile,
        call: &Invocation,
        items: super::Items,
        mut printed: Printed,
        macros: BTreeSet<String>,
    ) {
        let start = file.text.len() + self.appendix.len();
        let written = &file.text[call.extent.clone()];
        // A call that writes only plain functions would fill the reports with them.
        if items
            .functions
            .iter()
            .all(|function| function.skip.is_some())
        {
            return;
        }
        for mut function in items.functions {
            let line = written
                .lines()
                .position(|line| words_of(line).any(|word| word == function.identifier));
            function.line = call.line + line.unwrap_or(0);
            (function.first_line, function.end_line) = (function.line, function.line);
            function.expansion = Some(self.items.expansions.len());
            let mark = printed
                .marks
                .iter()
                .position(|(at, _)| start + at == function.body.start);
            function.origin = mark.map(|at| printed.marks.remove(at).1);
            self.items.functions.push(function);
        }
        // A type's values go after the call, so they must be able to name it there.
        for definition in items
            .types
            .into_iter()
            .filter(|it| !call.has_attributes && it.module == call.scope.module())
        {
            self.items.types.push(TypeDefinition {
                extent: call.extent.clone(),
                ..definition
            });
        }
        self.items.const_calls.extend(items.const_calls);
        self.items.expansions.push(Expansion {
            name: call.name.clone(),
            call: call.extent.clone(),
            lines: call.line..=call.line + written.matches('\n').count(),
            macros,
            other_labels: printed
                .marks
                .iter()
                .map(|(_, origin)| origin.label)
                .collect(),
        });
        self.appendix += &(printed.text + " ");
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
    fn print(&mut self, call: &Invocation) -> Option<Printed> {
        let mut printed = Printed::default();
        printed.add(self.items(marked(self.file, &call.extent)?, 0)?);
        (printed.text.len() < LONGEST && !self.used.is_empty()).then_some(printed)
    }

    /// The definition that a call most likely means.
    fn find(&self, name: &str) -> Option<&(Home<'_>, &MacroDefinition)> {
        let all = self.macros.get(name)?;
        let is_own = |home: &Home| {
            home.file.package == self.file.package && home.file.target == self.file.target
        };
        (all.iter()
            .rfind(|(home, it)| home.file.name == self.file.name && it.at < self.at))
        .or_else(|| all.iter().find(|(home, _)| is_own(home)))
        .or_else(|| all.iter().find(|(_, it)| it.is_exported))
    }

    /// Of a macro from elsewhere, we cannot know.
    fn may_write_a_function(&self, name: &str, depth: usize) -> bool {
        let Some(all) = self.macros.get(name) else {
            return depth == 0;
        };
        let mut words = all
            .iter()
            .flat_map(|(home, definition)| words_of(home.file.code(&definition.rules)));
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
                    let together = Ident::new(TOGETHER, Span::call_site());
                    head.extend(if attributes > 0 {
                        quote::quote!(#together! { #written })
                    } else {
                        written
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
                // An `$item`, or the `$body` that ends one.
                (TokenTree::Group(inside), _)
                    if inside.delimiter() == Delimiter::None
                        && (syn::parse2::<syn::Item>(inside.stream()).is_ok()
                            || only_block(&token).is_some() && is_among(&["fn"])) =>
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
        let written = macro_rules::expand(&marked(home.file, &definition.rules)?, &input)?;
        self.used.insert(name.to_owned());
        self.budget = self
            .budget
            .checked_sub(written.clone().into_iter().count() / 10)?;
        self.items(written, depth + 1)
    }
}

/// The block that a token is, or that it holds as a fragment.
fn only_block(token: &TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else {
        return None;
    };
    match &Vec::from_iter(group.stream())[..] {
        _ if is_block(token) => Some(group.clone()),
        [only] if group.delimiter() == Delimiter::None => only_block(only),
        _ => None,
    }
}

/// What a mark says, from the tokens between its braces.
fn read_mark(mark: &Group) -> Option<Origin> {
    let mut tokens = mark.stream().into_iter();
    Some(Origin {
        file: syn::parse2::<syn::LitStr>(tokens.next()?.into())
            .ok()?
            .value(),
        template: tokens.next()?.to_string().parse().ok()?,
        label: digest(0, &TokenStream::from_iter(tokens).to_string()),
    })
}

impl Printed {
    /// The tokens of a group that is about to be printed, without the mark that may open it.
    fn unmarked(&mut self, group: &Group) -> TokenStream {
        let tokens = Vec::from_iter(group.stream());
        let [name, _, TokenTree::Group(mark), rest @ ..] = &tokens[..] else {
            return group.stream();
        };
        if !is_word(name, MARK) {
            return group.stream();
        }
        self.marks
            .extend(read_mark(mark).map(|origin| (self.text.len(), origin)));
        let inner = rest
            .first()
            .filter(|_| rest.len() == 1)
            .and_then(only_block);
        self.unmarked(
            &inner.unwrap_or_else(|| Group::new(Delimiter::Brace, rest.iter().cloned().collect())),
        )
    }

    /// Prints with brackets wherever a fragment must stay one piece.
    fn add(&mut self, tokens: TokenStream) {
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
                    let starts_a_path =
                        is_one_of(Some(at + 1), ":") && is_one_of(Some(at + 2), ":");
                    let brackets = match group.delimiter() {
                        Delimiter::Parenthesis => ["(", ")"],
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        Delimiter::None
                            if starts_a_path
                                && group.to_string().contains(['<', '[', '&', '(']) =>
                        {
                            ["<", ">"]
                        }
                        Delimiter::None if !stands_alone && is_loose(group.stream()) => ["(", ")"],
                        Delimiter::None => ["", ""],
                    };
                    let inside = self.unmarked(group);
                    self.text.push_str(brackets[0]);
                    self.add(inside);
                    self.text.push_str(brackets[1]);
                }
                other => self.text += &other.to_string(),
            }
            if !matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint) {
                self.text.push(' ');
            }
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
    fn what_we_cannot_expand_is_named_and_the_rest_gets_its_likeliest_name() {
        let source = "macro_rules! shadow { ($n:ident) => { fn f($n: u8) -> u8 { let x = 1; x + $n } } } shadow!(x);
            #[cfg(a)] macro_rules! two { () => { fn g() { a() } } } #[cfg(b)] macro_rules! two { () => { fn g() { b() } } } two!();
            macro_rules! endless { () => { fn h() { h() } endless!(); } } endless!();
            macro_rules! case { ($n:ident) => { #[test] fn $n() { f() } } } case!(t);
            bitflags::bitflags! { struct A: u8 {} } thread_local!(static B: u8 = 0, c);";
        assert_eq!(
            written(source),
            ["f@1{letx=1;x+x}", "g@2{b()}", "endless!", "bitflags!"]
        );
    }
}
