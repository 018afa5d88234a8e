//! Where workflows get benchtrail's action, and how a workflow says so.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

/// As this repository's own workflows, which are the templates, name it.
pub(super) const OWN_STEP: &str = "      - uses: ./.github/actions/benchtrail\n";

const ACTION: &str = ".github/actions/benchtrail";

/// Either form that [`Source::steps`] writes.
static STEPS: LazyLock<Regex> = LazyLock::new(|| {
    let cloned = r#"- name: Fetch benchtrail's action\s+env: \{ SOURCE: (?<url>".*"), REF: (?<rev>".*") \}(?s:.*?)- uses: \./\.git/benchtrail/"#;
    let named = r"- uses: (?<repository>[\w-][\w.-]*/[\w.-]+)/";
    let end = r"\.github/actions/benchtrail(?:@(?<at>\S+))?[^\n]*\n";
    Regex::new(&format!("      (?:{cloned}|{named}){end}")).expect("it is valid")
});

/// A git URL, with a tag, a branch or a commit. The default stands for one that is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Source {
    url: String,
    reference: Option<String>,
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains("${{") || text.contains(char::is_control) {
            return Err("it must be a git URL, with an optional #TAG or #COMMIT");
        }
        let (url, reference) = text.trim().rsplit_once('#').unwrap_or((text.trim(), ""));
        // A runner has no key for SSH, and cargo doesn't take this short form.
        let url = match url
            .strip_prefix("git@")
            .and_then(|rest| rest.split_once(':'))
        {
            Some((host, path)) => format!("https://{host}/{path}"),
            None => url.to_owned(),
        };
        if let Some((scheme, rest)) = url.split_once("://") {
            let user = rest
                .split('/')
                .next()
                .and_then(|host| host.rsplit_once('@'));
            // SSH needs a user's name, which is no secret.
            if user.is_some_and(|(user, _)| scheme != "ssh" || user.contains(':')) {
                return Err("it has a user or a token in it, which would be committed");
            }
            if ["/tree/", "/blob/"].iter().any(|part| {
                rest.splitn(3, '/')
                    .nth(2)
                    .is_some_and(|path| path.contains(part))
            }) {
                return Err(
                    "it is a page of a repository; write its git URL, and the branch after #",
                );
            }
        }
        Ok(Self {
            url,
            reference: (!["", "HEAD"].contains(&reference)).then(|| reference.to_owned()),
        })
    }
}

impl Source {
    /// The release that this executable is, if its package has an address.
    pub(crate) fn own() -> Self {
        let url = env!("CARGO_PKG_REPOSITORY").to_owned();
        let tag = concat!("v", env!("CARGO_PKG_VERSION"));
        let reference = (!url.is_empty()).then(|| tag.to_owned());
        Self { url, reference }
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.url.is_empty()
    }

    /// Whether a runner, which has no key for SSH and none of the user's folders, can fetch it.
    pub(crate) fn is_on_the_web(&self) -> bool {
        matches!(self.url.split_once("://"), Some(("https" | "http", _)))
    }

    /// Whether it names one commit, or the release that this executable is. Whoever controls
    /// the repository can move any other name, and so run new code in the user's workflows.
    pub(crate) fn is_pinned(&self) -> bool {
        let is_hash = |text: &str| {
            [40, 64].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
        };
        self.reference.as_deref().is_some_and(is_hash) || *self == Self::own()
    }

    /// The same source, at the commit that `look_up` finds for its URL and its name.
    pub(crate) fn pinned(
        self,
        look_up: impl FnOnce(&str, &str) -> Result<Option<String>>,
    ) -> Result<Self> {
        if self.is_pinned() {
            return Ok(self);
        }
        let (url, name) = (&self.url, self.reference.as_deref().unwrap_or("HEAD"));
        let commit = look_up(url, name)
            .and_then(|commit| commit.context("it has no such tag or branch"))
            .with_context(|| {
                format!(
                    "cannot pin {url}#{name} to a commit; check the address, or give --source \
                     with a whole commit hash after #"
                )
            })?;
        Ok(Self {
            reference: Some(commit),
            ..self
        })
    }

    /// That of a file which `init` wrote earlier.
    pub(crate) fn named_in(text: &str) -> Option<Self> {
        let unquoted = |text: &str| serde_json::from_str::<String>(text).ok();
        let found = STEPS.captures(text)?;
        let written = if found.name("url").is_some() {
            format!("{}#{}", unquoted(&found["url"])?, unquoted(&found["rev"])?)
        } else {
            let reference = found.name("at")?.as_str();
            format!("https://github.com/{}#{reference}", &found["repository"])
        };
        written.parse().ok().filter(Self::is_known)
    }

    /// Makes such a file name this source, and keeps all else in it.
    pub(crate) fn put_into(&self, text: &str) -> String {
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let steps = |_: &Captures| self.steps().replace('\n', ending);
        STEPS.replace_all(text, steps).into_owned()
    }

    /// `uses` takes only a repository on GitHub, at a name or a whole hash. Any other
    /// source is cloned into `.git`, where it is no change to the working tree.
    pub(super) fn steps(&self) -> String {
        if let Some((repository, reference)) = self.on_github() {
            return format!("      - uses: {repository}/{ACTION}@{reference}\n");
        }
        let url = quoted(&self.url);
        let reference = quoted(self.reference.as_deref().unwrap_or_default());
        format!(
            r#"      - name: Fetch benchtrail's action
        env: {{ SOURCE: {url}, REF: {reference} }}
        run: |
          rm -rf .git/benchtrail
          git clone --quiet -- "${{SOURCE:?is empty, so run cargo benchtrail init with --source}}" .git/benchtrail
          git -C .git/benchtrail checkout --quiet "$REF"
      - uses: ./.git/benchtrail/{ACTION}
"#
        )
    }

    fn on_github(&self) -> Option<(&str, &str)> {
        let path = self.url.strip_prefix("https://github.com/")?;
        let repository = path.trim_end_matches('/').trim_end_matches(".git");
        let reference = self.reference.as_deref()?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/".contains(c);
        let fits = repository.matches('/').count() == 1
            && repository.chars().chain(reference.chars()).all(is_plain);
        fits.then_some((repository, reference))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match &self.reference {
            Some(reference) => write!(to, "{}#{reference}", self.url),
            None => to.write_str(&self.url),
        }
    }
}

/// A JSON string is a YAML string too.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_source_replaces_any_other_and_is_read_back() {
        let sources = [
            "https://github.com/a/b#v1.2.3",
            "https://github.com/a/b",
            "https://github.com/tree/blob#main",
            "https://forge.example/a $1 \"b\".git#main",
        ]
        .map(|text| text.parse::<Source>().unwrap());
        let file = |source: &Source| format!("# Mine\n{0}        with: {{}}\n{0}", source.steps());
        assert_eq!(
            sources[0].steps(),
            "      - uses: a/b/.github/actions/benchtrail@v1.2.3\n"
        );
        assert_eq!(Source::named_in(&file(&Source::default())), None);
        for new in &sources {
            assert_eq!(Source::named_in(&file(new)).as_ref(), Some(new));
            for old in sources.iter().chain([&Source::default()]) {
                assert_eq!(new.put_into(&file(old)), file(new));
            }
            assert_eq!(new.put_into(OWN_STEP), OWN_STEP);
        }
        let crlf = |source| file(source).replace('\n', "\r\n");
        assert_eq!(sources[1].put_into(&crlf(&sources[0])), crlf(&sources[1]));
        assert_eq!("git@github.com:a/b".parse(), Ok(sources[1].clone()));
        assert!(sources.iter().all(Source::is_on_the_web));
        assert!(!"a/b".parse::<Source>().unwrap().is_on_the_web());
        for text in [
            "https://me:key@a/b",
            "https://a/b/c/tree/main",
            "https://a/${{ secrets.KEY }}",
        ] {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }
}
