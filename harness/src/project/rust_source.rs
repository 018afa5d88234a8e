//! Reads Rust source as tokens, so that comments, strings and layout mislead no search.
//!
//! It goes by tokens and not by the grammar, so it also sees into macros. proc-macro2's
//! types stay in this file.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The text of one file. It is split into tokens only when a search needs them.
pub(crate) struct Source {
    text: String,
    tokens: OnceCell<Vec<Token>>,
}

/// A name, a literal, a sign, an attribute, or a pair of brackets with their contents.
pub(crate) struct Token {
    /// Of brackets it is the opening one, and of an attribute it is `#[` or `#![`.
    pub text: String,
    pub inner: Vec<Token>,
    /// Lines are counted from one.
    pub lines: RangeInclusive<u32>,
}

impl Source {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            tokens: OnceCell::new(),
        }
    }

    /// A file that can't be read is empty.
    pub(crate) fn read(path: impl AsRef<Path>) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        Self::new(String::from_utf8_lossy(&bytes))
    }

    /// Reads those of the files that hold Rust.
    pub(crate) fn read_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Self> {
        let is_rust = |path: &Path| path.extension() == Some("rs".as_ref());
        let paths = paths.into_iter().filter(|path| is_rust(path.as_ref()));
        paths.map(Self::read).collect()
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.tokens.get_or_init(|| tokens(&self.text))
    }

    /// The tokens, for a search that needs this word. A file without the word gives none,
    /// which saves splitting most files.
    pub(crate) fn tokens_if_it_has(&self, word: &str) -> &[Token] {
        match self.text.contains(word) {
            true => self.tokens(),
            false => &[],
        }
    }

    /// Whether the tokens of `pattern`, such as `Command::new()`, follow each other anywhere.
    /// Its brackets match whatever they hold, and its first name may end a longer one.
    pub(crate) fn has(&self, pattern: &str) -> bool {
        let pattern = tokens(pattern);
        let matches = |found: &[Token]| {
            found[0].text.ends_with(&pattern[0].text)
                && (1..pattern.len()).all(|at| found[at].is(&pattern[at].text))
        };
        pattern.iter().all(|token| self.text.contains(&token.text))
            && lists(self.tokens()).any(|list| list.windows(pattern.len()).any(matches))
    }

    /// Whether a name or a literal contains this text.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        all(self.tokens_if_it_has(text)).any(|token| token.text.contains(text))
    }

    /// The values of all string literals, with those in attributes.
    pub(crate) fn strings(&self) -> impl Iterator<Item = String> {
        all(self.tokens()).filter_map(Token::string)
    }
}

impl Token {
    pub(crate) fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// Keywords count as names.
    pub(crate) fn is_name(&self) -> bool {
        self.text
            .starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !self.text.contains(['"', '\''])
    }

    pub(crate) fn is_group(&self) -> bool {
        ["(", "[", "{"].contains(&&*self.text)
    }

    pub(crate) fn is_attribute(&self) -> bool {
        self.is("#[") || self.is("#![")
    }

    /// The attributes that this one may stand for, without their brackets. A `cfg_attr`
    /// stands for those after its condition.
    pub(crate) fn attributes(&self) -> Vec<&[Token]> {
        match &self.inner[..] {
            _ if !self.is_attribute() => Vec::new(),
            [name, list] if name.is("cfg_attr") => list.arguments().skip(1).collect(),
            own => vec![own],
        }
    }

    /// What the brackets hold, split at its commas.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &[Token]> {
        let parts = self.inner.split(|token| token.is(","));
        parts.filter(|part| !part.is_empty())
    }

    /// The value of a string literal of any kind.
    pub(crate) fn string(&self) -> Option<String> {
        let (prefix, rest) = self.text.split_once('"')?;
        let (body, _) = rest.rsplit_once('"')?;
        Some(match prefix.contains('r') {
            true => body.to_owned(),
            false => unescape(body),
        })
    }
}

/// The values of the string literals outside comments and attributes, in their order.
pub(crate) fn string_literals(code: &str) -> Vec<String> {
    fn gather(tokens: &[Token], found: &mut Vec<String>) {
        for token in tokens.iter().filter(|token| !token.is_attribute()) {
            found.extend(token.string());
            gather(&token.inner, found);
        }
    }
    let mut found = Vec::new();
    gather(&tokens(code), &mut found);
    found
}

/// Comments and doc comments are left out. A text that is no Rust has no tokens.
pub(crate) fn tokens(code: &str) -> Vec<Token> {
    let tokens = convert(code.parse().unwrap_or_default());
    // The lexer would otherwise keep every file that it has seen.
    proc_macro2::extra::invalidate_current_thread_spans();
    tokens
}

/// These tokens, and then the contents of each pair of brackets in them, at any depth.
pub(crate) fn lists(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut pending = vec![tokens];
    std::iter::from_fn(move || {
        let list = pending.pop()?;
        let inner = list.iter().rev().map(|token| &token.inner[..]);
        pending.extend(inner.filter(|inner| !inner.is_empty()));
        Some(list)
    })
}

/// Every token, at any depth.
pub(crate) fn all(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    lists(tokens).flatten()
}

/// Splits after each semicolon and each block, which is where items and statements end.
pub(crate) fn statements(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.split_inclusive(|token| token.is(";") || token.is("{"))
}

/// The text of each token in order, with the closing brackets.
pub(crate) fn words(tokens: &[Token]) -> Vec<&str> {
    let mut all = Vec::new();
    for token in tokens {
        all.push(&*token.text);
        all.extend(words(&token.inner));
        all.extend(match &*token.text {
            "(" => Some(")"),
            "{" => Some("}"),
            "[" | "#[" | "#![" => Some("]"),
            _ => None,
        });
    }
    all
}

fn convert(stream: TokenStream) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for tree in stream {
        let (mut first, last) = (tree.span().start().line, tree.span().end().line);
        let (text, inner) = match tree {
            TokenTree::Group(group) => {
                let opening = match (group.delimiter(), &tokens[..]) {
                    (Delimiter::Bracket, [.., hash, bang]) if hash.is("#") && bang.is("!") => "#![",
                    (Delimiter::Bracket, [.., hash]) if hash.is("#") => "#[",
                    (Delimiter::Bracket, _) => "[",
                    (Delimiter::Brace, _) => "{",
                    (Delimiter::Parenthesis | Delimiter::None, _) => "(",
                };
                let mut signs = tokens.drain(tokens.len() + 1 - opening.len()..);
                first = signs.next().map_or(first, |sign| *sign.lines.start() as _);
                (opening.to_owned(), convert(group.stream()))
            }
            other => (other.to_string(), Vec::new()),
        };
        let lines = first as u32..=last as u32;
        let token = Token { text, inner, lines };
        // A doc comment arrives as an attribute.
        if !(token.is_attribute() && token.inner.first().is_some_and(|name| name.is("doc"))) {
            tokens.push(token);
        }
    }
    tokens
}

/// The lexer has already refused the escapes that Rust doesn't have.
fn unescape(body: &str) -> String {
    let by_number = |digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let (mut value, mut rest) = (String::new(), body);
    while let Some((plain, escape)) = rest.split_once('\\') {
        value += plain;
        let mut letters = escape.chars();
        let (kind, after) = (letters.next(), letters.as_str());
        let letter;
        (letter, rest) = match kind {
            Some('n') => (Some('\n'), after),
            Some('r') => (Some('\r'), after),
            Some('t') => (Some('\t'), after),
            Some('0') => (Some('\0'), after),
            Some('\n' | '\r') => (None, after.trim_ascii_start()),
            Some('x') => {
                let (digits, after) = after.split_at_checked(2).unwrap_or_default();
                (by_number(digits), after)
            }
            Some('u') => {
                let (digits, after) = after.split_once('}').unwrap_or_default();
                (by_number(digits.trim_start_matches('{')), after)
            }
            itself => (itself, after),
        };
        value.extend(letter);
    }
    value + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_unescaped_and_other_quotes_are_no_strings() {
        let code = r###"
            //! "inner doc"
            #[path = "attribute"] /** "doc" */ mod a;
            fn f<'a>() { // "comment"
                g('"', "a\\b\"\u{e9}\x41\n", /* "block" */ b'"', [r#"raw "\n""#], b"bytes");
                m!(c"one \
                    line");
            }"###;
        assert_eq!(
            string_literals(code),
            ["a\\b\"éA\n", r#"raw "\n""#, "bytes", "one line"]
        );
        assert_eq!(string_literals("\"no end"), [""; 0]);
    }

    #[test]
    fn a_search_ignores_layout_and_comments() {
        let source = Source::new("fn f() { StdCommand ::\n new(x); /* dlopen */ \"print!()\"; }");
        assert!(source.has("Command::new()") && source.mentions("print"));
        assert!(!source.has("print!()") && !source.mentions("dlopen"));
    }
}
