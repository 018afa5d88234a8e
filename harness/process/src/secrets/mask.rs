//! Replaces private text by a stand-in: a variable's value by `$NAME`, the home folder by
//! `~`, and the cache folder by `<cache>`.
//!
//! Mask a text before you shorten it, since half a value is no longer recognised.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::credentials::{credentials_among, secrets_in};
use super::testbed_flags::with_digests;

/// Shorter values, such as `1` and `true`, occur in any text by chance.
const MIN_SECRET_LENGTH: usize = 4;
const MIN_VALUE_LENGTH: usize = 6;

/// From this length on a value is unlikely to be an ordinary word, or a part of one.
const DISTINCTIVE_LENGTH: usize = 8;

static MASK: LazyLock<RwLock<Mask>> = LazyLock::new(|| {
    let mut mask = Mask::default();
    mask.add_variables(&inherited(), &[]);
    std::env::home_dir().inspect(|home| mask.add_path(home, "~"));
    RwLock::new(mask)
});

/// Masks the values of all variables too. It is for what a child printed.
pub fn values(text: &str) -> String {
    let mask = MASK.read().unwrap_or_else(PoisonError::into_inner);
    mask.apply(text, Kind::Value)
}

/// Masks credentials and the two folders. It is for our own messages, and for the names and
/// facts that a benchmark gives on purpose, where a setting's value must stay readable.
pub fn secrets(text: &str) -> String {
    let mask = MASK.read().unwrap_or_else(PoisonError::into_inner);
    mask.apply(text, Kind::Folder)
}

/// Adds the variables that the config sets, and the secrets that it lets through.
pub fn add_config(variables: Vec<(String, String)>, passed: &[String]) {
    let mut mask = MASK.write().unwrap_or_else(PoisonError::into_inner);
    mask.configured.extend(variables.iter().cloned());
    mask.add_variables(&[variables, inherited()].concat(), passed);
}

/// Masks the flags in a testbed's name, which is published. Configured values become digests.
pub fn flags(flags: &str) -> String {
    let mask = MASK.read().unwrap_or_else(PoisonError::into_inner);
    mask.apply(&with_digests(flags, &mask.configured), Kind::Folder)
}

pub fn add_cache(folder: &Path) {
    let mut mask = MASK.write().unwrap_or_else(PoisonError::into_inner);
    mask.add_path(folder, "<cache>");
}

fn inherited() -> Vec<(String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let all = std::env::vars_os();
    all.map(|(name, value)| (text(name), text(value))).collect()
}

/// The most private comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Secret,
    Folder,
    Value,
}

#[derive(Default)]
struct Mask {
    /// Each private text with its stand-in. The key starts with the text's length.
    texts: BTreeMap<(usize, String), (Kind, String)>,
    /// The variables that the config sets.
    configured: Vec<(String, String)>,
}

impl Mask {
    fn add(&mut self, text: &str, kind: Kind, stand_in: &str) {
        let new = (kind, stand_in.to_owned());
        let known = self.texts.entry((text.len(), text.to_owned()));
        let known = known.or_insert(new.clone());
        *known = new.min(known.clone());
    }

    fn add_path(&mut self, folder: &Path, stand_in: &str) {
        let resolved = dunce::canonicalize(folder);
        for folder in [folder.components().as_path()]
            .into_iter()
            .chain(resolved.as_deref())
        {
            if folder.parent().is_some() && folder.is_absolute() {
                self.add(&folder.to_string_lossy(), Kind::Folder, stand_in);
            }
        }
    }

    fn add_variables(&mut self, variables: &[(String, String)], passed: &[String]) {
        let credentials = credentials_among(variables);
        for (name, value) in variables {
            let is_secret = passed.contains(name) || credentials.contains(&**name);
            // CI services show theirs beside the log, and they are often a crate's words.
            let is_public = name.starts_with("GITHUB_") || name.starts_with("CI_");
            if !is_secret && (is_public || value.parse::<f64>().is_ok()) {
                continue;
            }
            for form in printed_forms(name, value, is_secret) {
                let is_word = form.bytes().all(|byte| byte.is_ascii_lowercase());
                let shortest = match (is_secret, is_word) {
                    (true, _) => MIN_SECRET_LENGTH,
                    (false, true) => DISTINCTIVE_LENGTH,
                    (false, false) => MIN_VALUE_LENGTH,
                };
                // A benchmark may have a plain word in its name by chance.
                let kind = if is_secret && !is_word {
                    Kind::Secret
                } else {
                    Kind::Value
                };
                if form.len() >= shortest {
                    self.add(&form, kind, &format!("${name}"));
                }
            }
        }
    }

    /// Longer texts go first, since they may hold shorter ones.
    fn apply(&self, text: &str, least_private: Kind) -> String {
        let mut text = Cow::Borrowed(text);
        for ((length, private), (kind, stand_in)) in self.texts.iter().rev() {
            if *kind <= least_private && text.contains(private) {
                let even_in_words = *kind == Kind::Secret && *length >= DISTINCTIVE_LENGTH;
                text = replace(&text, private, stand_in, even_in_words).into();
            }
        }
        text.into_owned()
    }
}

/// A value as it is, and as `{:?}` writes it. A program may also print only one line of a
/// secret, or only the password in it.
fn printed_forms(name: &str, value: &str, is_secret: bool) -> Vec<String> {
    let quoted = format!("{value:?}");
    let mut forms = vec![value.trim(), &quoted[1..quoted.len() - 1]];
    if is_secret {
        let lines = value.lines().map(str::trim);
        forms.extend(lines.filter(|line| line.len() >= DISTINCTIVE_LENGTH));
        forms.extend(secrets_in(name, value));
    }
    forms.into_iter().map(String::from).collect()
}

fn replace(text: &str, private: &str, stand_in: &str, even_in_words: bool) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(private) {
        let end = start + private.len();
        let continues = |inner: Option<char>, outer: Option<char>| {
            inner.is_some_and(char::is_alphanumeric) && outer.is_some_and(char::is_alphanumeric)
        };
        let is_in_word = continues(private.chars().next(), text[..start].chars().next_back())
            || continues(private.chars().next_back(), text[end..].chars().next());
        if even_in_words || !is_in_word {
            masked.extend([&text[done..start], stand_in]);
            done = end;
        }
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask() -> Mask {
        let variables = [
            ("PASSED", "s3cr"),
            ("DATABASE_URL", "postgres://app:hunter2@db/app"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SIGNING_KEY", "first line of it\nsecond \"line\" of it\n"),
            ("ENGINE", "onnx-runtime"),
            ("THREADS", "4"),
            ("ROWS", "1000000"),
            ("MYSQL", "app:letmein9@tcp(db)/app"),
            ("HOME", "/home/me"),
        ];
        let mut mask = Mask::default();
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        mask.add_variables(&variables, &["PASSED".to_owned()]);
        mask.add_path(Path::new("/home/me/"), "~");
        mask.add_path(Path::new("/home/me/.cache/benchtrail"), "<cache>");
        mask.add_path(Path::new("/"), "~");
        mask
    }

    #[test]
    #[cfg(unix)]
    fn output_loses_each_form_of_a_value() {
        for (text, masked) in [
            ("got s3cr, 4 times", "got $PASSED, 4 times"),
            ("letmein9 in 1000000 rows", "$MYSQL in 1000000 rows"),
            ("at postgres://app:hunter2@db/app", "at $DATABASE_URL"),
            (
                "Login(\"app\", \"hunter2\")",
                "Login(\"app\", \"$DATABASE_URL\")",
            ),
            (
                r#""first line of it\nsecond \"line\" of it\n""#,
                r#""$SIGNING_KEY""#,
            ),
            ("bad: second \"line\" of it", "bad: $SIGNING_KEY"),
            (
                "no onnx-runtime, no onnx-runtimes",
                "no $ENGINE, no onnx-runtimes",
            ),
            (
                "/home/me/.cache/benchtrail/a /home/me/b /home/meg",
                "<cache>/a ~/b /home/meg",
            ),
        ] {
            assert_eq!(mask().apply(text, Kind::Value), masked);
        }
    }

    #[test]
    fn a_name_loses_only_secrets() {
        let masked = mask().apply("postgres/onnx-runtime/s3cr", Kind::Folder);
        assert_eq!(masked, "postgres/onnx-runtime/$PASSED");
    }
}
