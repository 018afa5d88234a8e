//! Recognises the variables that hold a credential, by their names and by their values.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

/// A word of a name that means a credential. The first group may end a longer word, as in
/// `PGPASSWORD`. The second may not, or `BYPASS` and `COMPAT` would match.
static CREDENTIAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?x)^(
        .*(TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|PASSCODE|CREDENTIALS?|AUTH|ASKPASS|WEBHOOK)
        |(API|APP|ACCESS|PRIVATE|PRIV|SSH|GPG|DEPLOY|MASTER|SIGNING|LICENSE)?KEY
        |(SSH|PG|DB|STORE|KEY)?PASS(FILE)?
        |PWD|PW|PSW|PIN|PAT|CREDS?|COOKIE|DSN|JWT|BEARER|SAS|OTP|AUTHORIZATION|MNEMONIC
        |KEYSTORE|KUBECONFIG|NETRC|CONNECTIONSTRING
    )[0-9]*$";
    Regex::new(pattern).expect("it is valid")
});

/// The forms in which credentials are usually written.
static CREDENTIAL_VALUE: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        // A URL with a password, or with a token in place of the user.
        r"://[^/\s:@]*:[^\s@]+@|https?://[^/\s:@]{16,}@",
        // The same without a scheme, as in a proxy's or a database's address.
        r"^[^/\s:@]+:[^/\s@]+@[\w.(-]+",
        // An option, a connection string, a query or a JSON field.
        r#"(?ix) (^|[^:\w]) \w*
            (pass(word|wd|phrase)|\bpwd|secret|token|auth|(api|access|account|private)[_-]?key|\bsig)
            ["']? \s* (= \s* ["']? [^\s"']{4} | : \s* ["'])"#,
        r"(?i)--(password|token|secret) \S|\bauthorization:|\bbearer [\w.~+/-]{8}",
        r"-----BEGIN [A-Z ]*PRIVATE KEY|AGE-SECRET-KEY-",
        r"hooks\.slack\.com/|discord(app)?\.com/api/webhooks/",
        // A JSON web token, and the tokens whose issuers give them a prefix.
        r"\beyJ[\w-]{8,}\.[\w-]{8,}",
        r"\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(live|test)_|dckr_pat_)[\w-]{10}",
        r"\b(npm_|hf_|cio|AIza|pypi-|sk-(\w+-)*)[A-Za-z0-9]{20}|\bA[KS]IA[A-Z0-9]{16}\b",
    ])
    .expect("they are valid")
});

/// A shorter credential may be part of another value by chance.
const MIN_EMBEDDED_LENGTH: usize = 12;

/// Base64 needs this many characters for 18 random bytes.
const MIN_RANDOM_LENGTH: usize = 24;

/// Returns the names of the variables that hold a credential, or a copy of another's.
pub fn credentials_among(variables: &[(String, String)]) -> BTreeSet<&str> {
    let is_credential = |(name, value): &&(String, String)| {
        has_credential_name(name, value)
            || CREDENTIAL_VALUE.is_match(value)
            || is_random(name, value)
    };
    let found: Vec<_> = variables.iter().filter(is_credential).collect();
    let is_copied =
        |secret: &&String| secret.len() >= MIN_EMBEDDED_LENGTH && !secret.starts_with('/');
    let secrets: Vec<_> = found
        .iter()
        .map(|(_, value)| value)
        .filter(is_copied)
        .collect();
    let copies = variables
        .iter()
        .filter(|(_, value)| secrets.iter().any(|secret| value.contains(*secret)));
    copies.chain(found).map(|(name, _)| &**name).collect()
}

/// `KEY_SIZE=4096` and `USE_AUTH=false` are settings, but `DB_PASS=4096` is a password.
fn has_credential_name(name: &str, value: &str) -> bool {
    let words = words(name);
    let is_credential = |word: &String| CREDENTIAL_WORD.is_match(word);
    if is_switch(value) || name == "PWD" {
        false
    } else if value.parse::<f64>().is_ok() {
        words.last().is_some_and(is_credential)
    } else {
        words.iter().any(is_credential)
    }
}

fn is_switch(value: &str) -> bool {
    ["", "0", "1", "true", "false", "yes", "no", "on", "off"].contains(&&*value.to_lowercase())
}

/// Splits a name at punctuation and where lower case turns to upper case.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]+[a-z]*[0-9]*|[a-z]+[0-9]*").expect("it is valid"));
    let words = WORD.find_iter(name);
    words.map(|word| word.as_str().to_uppercase()).collect()
}

/// Whether the value is a long run of random characters, and the name doesn't explain it.
fn is_random(name: &str, value: &str) -> bool {
    const EXPLANATIONS: [&str; 12] = [
        "SHA", "HASH", "DIGEST", "CHECKSUM", "COMMIT", "REV", "REVISION", "REF", "VERSION",
        "BRANCH", "ID", "SEED",
    ];
    let is_encoded = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    // Words keep to one case for a while, and random text changes at every other character.
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let runs = value.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let is_commit = value.len() == 40 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    value.len() >= MIN_RANDOM_LENGTH
        && !is_commit
        && value.bytes().all(is_encoded)
        && value.contains(|c: char| c.is_ascii_digit())
        && 10 * runs.count() >= 3 * value.len()
        && !std::path::Path::new(value).has_root()
        && !(words(name).iter())
            .any(|word| EXPLANATIONS.contains(&word.trim_end_matches(char::is_numeric)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn withheld(variables: &[(&str, &str)]) -> Vec<String> {
        let owned = |(name, value): &(&str, &str)| (name.to_string(), value.to_string());
        let variables: Vec<_> = variables.iter().map(owned).collect();
        credentials_among(&variables)
            .into_iter()
            .map(String::from)
            .collect()
    }

    #[test]
    fn a_name_gives_a_credential_away() {
        let names = "DEPLOY_KEY PGPASSWORD DB_PASS SYSTEM_ACCESSTOKEN npm_config__authToken \
            DOCKER_AUTH_CONFIG GITHUB_TOKEN aws_secret AWS_ACCESS_KEY_ID MYSQL_PWD SSHPASS \
            SSH_AUTH_SOCK GIT_ASKPASS CI_JOB_JWT_V2 SENTRY_DSN SLACK_WEBHOOK_URL REDISCLI_AUTH \
            GOOGLE_APPLICATION_CREDENTIALS CARGO_REGISTRIES_OWN_TOKEN OPENAI_APIKEY GH_PAT \
            ORG_GRADLE_PROJECT_signingKey dbPassword REGISTRY_CREDS_PSW INPUT_GITHUB-TOKEN \
            KUBECONFIG PGPASSFILE AZURE_STORAGE_SAS SESSION_COOKIE API_KEY2 SECRET_KEY_BASE";
        for name in names.split_whitespace() {
            assert_eq!(withheld(&[(name, "hunter")]), [name]);
        }
        assert_eq!(withheld(&[("DB_PASS", "4096")]), ["DB_PASS"]);
    }

    /// The values are made up, and put together so that no scanner takes them for real ones.
    #[test]
    fn a_value_gives_a_credential_away() {
        let random = "q7Zk2LmW9xTb4RvN8cYd1HsF6";
        for value in [
            "postgres://app:hunter2@db/app",
            "redis://:hunter2@cache",
            "app:hunter2@tcp(db:3306)/app",
            "Server=db;User Id=app;Password=hunter2",
            "-Xmx1g -Dhttp.proxyPassword=hunter2",
            r#"{"auths": {"example.org": {"auth": "aHVudGVyMg=="}}}"#,
            "Authorization: Basic aHVudGVyMg==",
            "https://example.org/file?sv=1&sig=abcd",
            "5f1c9a0be47d23868ab0c4d19e7f3a62",
            random,
            &format!("https://{random}@example.org/app.git"),
            &format!("-----BEGIN OPENSSH {} KEY-----\nabc", "PRIVATE"),
            &format!("ghp_{}", "a".repeat(36)),
            &format!("user AKIA{}", "A".repeat(16)),
        ] {
            assert_eq!(withheld(&[("SETTING", value)]), ["SETTING"], "{value}");
        }
        let copy = [
            ("A_TOKEN", "correct horse"),
            ("OPTIONS", "-t 'correct horse'"),
        ];
        assert_eq!(withheld(&copy), ["A_TOKEN", "OPTIONS"]);
    }

    #[test]
    fn ordinary_variables_are_no_credentials() {
        let ordinary = [
            ("RAYON_NUM_THREADS", "4"),
            ("MALLOC_CONF", "background_thread:true,narenas:2"),
            ("OPENSSL_DIR", "/opt/openssl-3.0.13"),
            ("PWD", "/home/me/app"),
            ("OLDPWD", "/home/me"),
            ("PATH", "/home/me/.cargo/bin:/opt/llvm@17/bin:/usr/bin"),
            (
                "TMPDIR",
                "/var/folders/x7/5f1c9a0be47d23868ab0c4d19e7f3a62/T/",
            ),
            ("TOKENIZERS_PARALLELISM", "auto"),
            ("MAX_TOKENS", "512"),
            ("KEY_SIZE", "4096"),
            ("USE_AUTH", "false"),
            ("GLIBC_COMPAT", "old"),
            ("CACHE_BYPASS", "all"),
            ("GIT_AUTHOR_NAME", "me"),
            ("DATABASE_URL", "postgres://app@localhost:5432/app"),
            ("REMOTE", "git@example.org:app/app.git"),
            ("BASE", "5f1c9a0be47d23868ab0c4d19e7f3a625f1c9a0b"),
            ("IMAGE_SHA256", "5f1c9a0be47d23868ab0c4d19e7f3a62"),
            ("RUSTFLAGS", "-C target-cpu=native --cfg tokio_unstable"),
            ("RUST_LOG", "app::auth=info,app::token=debug"),
            ("CARGO_BUILD_TARGET", "x86_64-unknown-linux-musl"),
            (
                "RUSTUP_TOOLCHAIN",
                "nightly-2026-01-01-x86_64-unknown-linux-gnu",
            ),
            ("MODEL", "sentence-transformers/all-MiniLM-L6-v2"),
        ];
        assert_eq!(withheld(&ordinary), [""; 0]);
    }
}
