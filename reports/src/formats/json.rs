//! Any document as one line of JSON.

use std::io::{self, Write};

use model::text::{is_hidden, printable_lines};
use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

pub(super) fn write(document: &impl Serialize, to: &mut dyn Write) -> io::Result<()> {
    document.serialize(&mut Serializer::with_formatter(&mut *to, Escaped))?;
    writeln!(to)
}

/// For a page's script, which shows the texts in it.
pub(crate) fn for_script(data: &impl Serialize) -> io::Result<String> {
    let mut bytes = Vec::new();
    data.serialize(&mut Serializer::with_formatter(&mut bytes, SpelledOut))?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// Writes every hidden character as an escape, which a program reads back unchanged.
struct Escaped;

impl Formatter for Escaped {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut rest = text;
        while let Some((at, c)) = rest.char_indices().find(|&(_, c)| is_hidden(c)) {
            write!(to, "{}\\u{:04x}", &rest[..at], u32::from(c))?;
            rest = &rest[at + c.len_utf8()..];
        }
        to.write_all(rest.as_bytes())
    }
}

/// Replaces every hidden character with the text that a page's HTML has for it.
struct SpelledOut;

impl Formatter for SpelledOut {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // A fragment has no backslash of its own.
        to.write_all(printable_lines(text).replace('\\', "\\\\").as_bytes())
    }

    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        escape: CharEscape,
    ) -> io::Result<()> {
        let c = match escape {
            CharEscape::AsciiControl(byte) => char::from(byte),
            CharEscape::Backspace => '\u{8}',
            CharEscape::FormFeed => '\u{c}',
            CharEscape::CarriageReturn => '\r',
            other => return CompactFormatter.write_char_escape(to, other),
        };
        self.write_string_fragment(to, &c.to_string())
    }
}
