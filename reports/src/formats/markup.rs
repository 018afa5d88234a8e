//! Puts any text into GitHub's Markdown so that none of it is markup, a link or a mention.

use model::text;

/// The most characters that are shown of one name, reason or log.
const LONGEST: usize = 2000;

pub(super) fn folded(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{content}</details>\n\n")
}

pub(super) fn cut(text: &str) -> String {
    text::shortened(text, LONGEST)
}

pub(super) fn span(text: &str) -> String {
    let text = text::shortened(&text::printable(text), 400);
    if text.is_empty() {
        return text;
    }
    if !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    // A bar would end a table's cell even in a span. Between tags Markdown still
    // applies, so all signs go.
    let entity = |c: char| {
        if c.is_ascii_punctuation() {
            format!("&#{};", c as u8)
        } else {
            c.into()
        }
    };
    format!(
        "<code>{}</code>",
        text.chars().map(entity).collect::<String>()
    )
}

pub(super) fn block(text: &str) -> String {
    fenced("text", text)
}

/// Its fence is longer than any run of backticks inside.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let text = text::printable_lines(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n\n")
}
