//! Numbers as a spreadsheet writes them, where only the whole file tells what `1,234`
//! means.

use anyhow::{Result, bail};

/// What groups digits, and is never a decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];

/// The file's decimal mark, with the row that showed it.
#[derive(Default)]
pub(super) struct Notation(Option<(char, u64)>);

impl Notation {
    pub(super) fn learn(&mut self, text: &str, row: u64) -> Result<()> {
        match (self.0, decimal_mark(text)) {
            (None, Some(mark)) => self.0 = Some((mark, row)),
            (Some((known, first)), Some(mark)) if known != mark => {
                bail!(
                    "`{text}` needs `{mark}` as the decimal mark, and row {first} \
                     needs `{known}`"
                )
            }
            _ => {}
        }
        Ok(())
    }

    /// `point_is_usual` settles `1.234` where no row did.
    pub(super) fn read(&self, text: &str, point_is_usual: bool) -> Result<f64> {
        let mark = match self.0 {
            Some((mark, _)) => mark,
            None if text.contains(',') || text.contains('.') && !point_is_usual => {
                bail!(
                    "`{text}` may have a decimal mark or a thousands separator; \
                     save numbers without separators, and one with other than \
                     three decimals"
                )
            }
            None => '.',
        };
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        let groups: Vec<_> = whole
            .split(|c| SPACERS.contains(&c) || c == other(mark))
            .collect();
        let plain = if text.contains(mark) {
            format!("{}.{fraction}", groups.concat())
        } else {
            groups.concat()
        };
        match plain.replace('−', "-").parse::<f64>() {
            Ok(number)
                if number.is_finite() && groups[1..].last().is_none_or(|last| last.len() == 3) =>
            {
                Ok(number)
            }
            _ => bail!("the value `{text}` is not a number"),
        }
    }
}

fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn decimal_mark(text: &str) -> Option<char> {
    let (at, mark) = text.char_indices().rfind(|&(_, c)| c == '.' || c == ',')?;
    let (before, after) = (
        text[..at].trim_start_matches(['-', '+', '−']),
        &text[at + 1..],
    );
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if before.contains(mark) {
        return Some(other(mark));
    }
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let may_group = (1..=3).contains(&before.len()) && digits(before) && !before.starts_with('0');
    (!(may_group && after.len() == 3 && digits(after))).then_some(mark)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(texts: &[&str], point_is_usual: bool) -> Result<Vec<f64>> {
        let mut notation = Notation::default();
        texts.iter().try_for_each(|text| notation.learn(text, 1))?;
        texts
            .iter()
            .map(|text| notation.read(text, point_is_usual))
            .collect()
    }

    #[test]
    fn one_clear_number_settles_the_rest() {
        assert_eq!(read(&["1,234", "1,234.5"], true).unwrap(), [1234.0, 1234.5]);
        assert_eq!(
            read(&["1,234", "0,125", "1 234,5", "1,5E+03"], true).unwrap(),
            [1.234, 0.125, 1234.5, 1500.0]
        );
        assert_eq!(
            read(&["1.234", "1.234.567"], true).unwrap(),
            [1234.0, 1_234_567.0]
        );
        assert_eq!(
            read(&["1.234", "1e3", "1'000"], true).unwrap(),
            [1.234, 1000.0, 1000.0]
        );
    }

    #[test]
    fn doubt_is_an_error() {
        for texts in [
            &["1,234"][..],
            &["1.234"],
            &["1,5", "1.5"],
            &["NaN"],
            &["12 5"],
            &["01.02.2024"],
            &["5 ms"],
        ] {
            assert!(read(texts, false).is_err(), "{texts:?}");
        }
    }
}
