//! The functions, constants, types and macros of a Rust file, with their lines.
//! They are also found inside a macro such as `cfg_if!`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use model::CulpritKind;

use crate::project::rust_source::{self, Token};

pub(super) struct Item {
    pub kind: CulpritKind,
    pub name: String,
    /// The words that head the `impl` or module that it is in.
    pub scope: Vec<String>,
    /// From its first attribute on, counted from one.
    pub lines: RangeInclusive<u32>,
    /// All its tokens, so no comments and no layout.
    pub words: Vec<String>,
}

impl Item {
    /// `include_bytes!` names a file.
    pub(super) fn mentions(&self, name: &str) -> bool {
        let is_path = |word: &str| {
            word.strip_suffix('"')
                .is_some_and(|path| path.ends_with(name))
        };
        self.words.iter().any(|word| {
            word == name
                || name.contains('.') && is_path(word)
                || word == "Self" && self.scope.iter().any(|own| own == name)
        })
    }

    /// How far its numbers are from another's: the logarithm of the ratio between the largest
    /// that only one of them has. It is zero where they have the same.
    pub(super) fn distance_in_numbers(&self, other: &Self) -> f64 {
        let [own, others] = [self, other].map(|item| {
            let numbers = item.words.iter().filter(|word| is_number(word));
            numbers.collect::<BTreeSet<_>>()
        });
        let value = |word: &&String| {
            let digits = word.replace('_', "");
            let (digits, radix) = digits
                .strip_prefix("0x")
                .map_or((&*digits, 10), |hex| (hex, 16));
            let digits = digits.chars().map_while(|digit| digit.to_digit(radix));
            digits.fold(0.0, |all, digit| all * f64::from(radix) + f64::from(digit))
        };
        let largest = |a: &BTreeSet<_>, b| a.difference(b).map(value).fold(0.0, f64::max).ln_1p();
        match own == others {
            true => 0.0,
            false => (largest(&own, &others) - largest(&others, &own))
                .abs()
                .max(0.01),
        }
    }

    /// Whether the two differ only in numbers and in the names of variables, and so take the
    /// same steps.
    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        let is_variable = |words: &[String], at: usize| {
            words[at].starts_with(|first: char| first.is_lowercase() || first == '_')
                && !words
                    .get(at + 1)
                    .is_some_and(|next| ["(", "!"].contains(&&**next))
        };
        let (own, others) = (&self.words, &other.words);
        own.len() == others.len()
            && self.inlining() == other.inlining()
            && (0..own.len()).all(|at| {
                own[at] == others[at]
                    || is_number(&own[at]) && is_number(&others[at])
                    || is_variable(own, at) && is_variable(others, at)
            })
    }

    /// Its strings, and the names of its types and constants.
    pub(super) fn data(&self) -> BTreeSet<&String> {
        let is_data = |word: &&String| word.contains('"') || word.starts_with(char::is_uppercase);
        self.words.iter().filter(is_data).collect()
    }

    /// The attributes that bear on whether it is inlined.
    pub(super) fn inlining(&self) -> BTreeSet<&String> {
        let head = self.words.iter().take_while(|word| *word != "fn");
        head.filter(|word| ["inline", "always", "never", "cold"].contains(&&***word))
            .collect()
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

/// A file that is no Rust has none.
pub(super) fn read(code: &str) -> Vec<Item> {
    let mut items = Vec::new();
    gather(&rust_source::tokens(code), &[], &mut items);
    items
}

fn gather(tokens: &[Token], scope: &[String], items: &mut Vec<Item>) {
    let mut start = 0;
    for (at, token) in tokens.iter().enumerate() {
        let own = &tokens[start..=at];
        // The value of a constant may have braces too.
        let is_constant = || matches!(keyword(own), Some((CulpritKind::Constant, _)));
        if token.is("#![") {
            // An inner attribute belongs to no item.
            start = at + 1;
        } else if token.is(";") || token.is("{") && !is_constant() || at + 1 == tokens.len() {
            take(own, scope, items);
            start = at + 1;
        }
    }
}

fn take(tokens: &[Token], scope: &[String], items: &mut Vec<Item>) {
    let item = |kind, name, words| Item {
        kind,
        name,
        scope: scope.to_vec(),
        lines: *tokens[0].lines.start()..=*tokens[tokens.len() - 1].lines.end(),
        words,
    };
    let (own, known) = (keyword(tokens), items.len());
    if let (None, Some(start)) = (&own, tokens.iter().position(|token| token.is("use"))) {
        let import = |path: Vec<String>| Some(item(CulpritKind::Type, path.last()?.clone(), path));
        return items.extend(
            imports(&tokens[start + 1..], &[])
                .into_iter()
                .filter_map(import),
        );
    }
    let body = tokens.iter().rev().take(2).find(|token| token.is_group());
    if let (Some(body), None | Some((CulpritKind::Macro, _))) = (body, &own) {
        gather(&body.inner, &[scope, &names(tokens)].concat(), items);
        // A macro that defines functions is known by those.
        let defines = items[known..]
            .iter()
            .any(|item| item.kind == CulpritKind::Function);
        if own.is_none() || defines {
            return;
        }
        items.truncate(known);
    }
    // rustfmt adds and drops commas, so they are left out.
    let words = rust_source::words(tokens)
        .into_iter()
        .filter(|word| *word != ",");
    items.extend(own.map(|(kind, name)| item(kind, name, words.map(String::from).collect())));
}

/// The path of each name that a `use` brings in, which ends with that name.
fn imports(tokens: &[Token], start: &[String]) -> Vec<Vec<String>> {
    let path = [start, &names(tokens)].concat();
    match tokens.iter().find(|token| token.is_group()) {
        Some(group) => group
            .arguments()
            .flat_map(|branch| imports(branch, &path))
            .collect(),
        None => vec![path],
    }
}

fn names(tokens: &[Token]) -> Vec<String> {
    let names = tokens.iter().filter(|token| token.is_name());
    names.map(|name| name.text.clone()).collect()
}

/// The kind and the name of the item that starts with these, unless it only holds others.
fn keyword(tokens: &[Token]) -> Option<(CulpritKind, String)> {
    const PREFIXES: [&str; 6] = ["pub", "default", "async", "unsafe", "safe", "extern"];
    let names = names(tokens);
    let names = names.iter().map(|name| name.trim_start_matches("r#"));
    let names: Vec<_> = names.skip_while(|name| PREFIXES.contains(name)).collect();
    let (kind, name) = match names[..] {
        ["fn", name, ..] => (CulpritKind::Function, name),
        ["const", ..]
            if names.contains(&"fn")
                && PREFIXES.iter().chain(&["fn"]).any(|word| *word == names[1]) =>
        {
            (
                CulpritKind::Function,
                *names.split(|name| *name == "fn").nth(1)?.first()?,
            )
        }
        ["static", "mut" | "ref", name, ..] | ["const" | "static", name, ..] => {
            (CulpritKind::Constant, name)
        }
        ["struct" | "enum" | "union" | "type", name, ..] => (CulpritKind::Type, name),
        ["macro_rules", name, ..] => (CulpritKind::Macro, name),
        _ => return None,
    };
    Some((kind, name.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_found_in_every_scope_with_their_attributes() {
        let code = "#![no_std]
            /// Prose.
            #[inline]
            pub(crate) const unsafe fn first(of: fn()) -> u8 {
                fn inner() {}
            }
            const ORIGIN: Point = Point {
                x: 0 };
            impl<const N: usize> Grid<N> { fn get(&self) -> Self { include_str!(\"a/b.txt\") } }
            thread_local!(static DEPTH: u8 = 0);
            cfg_if! { if #[cfg(unix)] { struct Handle(u8); } }
            macro_rules! twice { ($x:expr) => { $x + $x } }
            macro_rules! define { () => { fn made() {} }; }
            use fast::{FxMap as Map, set::{Set}};
            impl Default for A { fn default() -> Self {} }";
        let items = read(code);
        let found = items
            .iter()
            .map(|one| format!("{:?} {} {:?}", one.kind, one.name, one.lines));
        assert_eq!(
            Vec::from_iter(found),
            [
                "Function first 3..=6",
                "Constant ORIGIN 7..=8",
                "Function get 9..=9",
                "Constant DEPTH 10..=10",
                "Type Handle 11..=11",
                "Macro twice 12..=12",
                "Function made 13..=13",
                "Type Map 14..=14",
                "Type Set 14..=14",
                "Function default 15..=15"
            ]
        );
        assert_eq!(Vec::from_iter(items[0].inlining()), ["inline"]);
        assert_eq!(
            ["Grid", "b.txt", "ORIGIN"].map(|name| items[2].mentions(name)),
            [true, true, false]
        );
    }

    #[test]
    fn other_numbers_and_variables_keep_the_shape() {
        let [plain, renamed, other] = ["n.min(1_0)", "count.min(0x28)", "n.max(10)"]
            .map(|body| read(&format!("fn f() {{ {body} }}")).remove(0));
        assert_eq!(
            [&renamed, &other].map(|one| plain.has_shape_of(one)),
            [true, false]
        );
        assert!((plain.distance_in_numbers(&renamed).exp() - 41.0 / 11.0).abs() < 1e-9);
    }

    #[test]
    fn comments_and_layout_make_no_other_item() {
        let words = |code| read(code).remove(0).words;
        let plain = words("struct A { b: u8 }");
        assert_eq!(
            plain,
            words("/// Prose.\nstruct A {\n/** More. */ b: u8, // Yet more.\n}")
        );
        assert_ne!(plain, words("struct A { b: u16 }"));
    }
}
