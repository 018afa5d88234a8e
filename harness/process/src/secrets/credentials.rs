//! Recognises the variables that hold a credential, by their names and by their values.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

/// A word of a name that means a credential. It may end a longer word, as in `PGPASSWORD`.
/// The first group holds the words that mean nothing else in a compiler's options.
static CREDENTIAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "(?x)^(?:
            (.*(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PASSCODE|CREDENTIAL|WEBHOOK))
            |.*(?:KEY|PASS|PASSFILE|PW|PWD|AUTH)
            |PSW|PIN|PAT|CRED|COOKIE|DSN|JWT|BEARER|SAS|SIG|OTP|AUTHORIZATION|MNEMONIC
            |KEYSTORE|KUBECONFIG|NETRC|CONNECTIONSTRING
        )S?[0-9]*$",
    )
});

/// The phrases in which such a word is part of a setting, as in `KEY_SIZE` and `MAX_TOKENS`.
/// It is matched against the word between its neighbours.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) ^(MAX|MIN|NUM|N|CPU|CORE|THREAD|CACHE|SORT|PARTITION|LLVM)\x20
        |\x20(OLDPWD|(BY|COM|LOW|HIGH|BAND|MULTI|SUB)PASS|(MON|TUR|HOT)KEY)S?\x20
        |\x20(SIZE|LEN|LENGTH|BIT|BYTE|COUNT|RANGE|SPACE|DIST|DISTRIBUTION|TYPE|KIND|MODE|METHOD
            |FORMAT|ALGORITHM|PREFIX|PLUGIN|PROVIDER|CORE|CPU|THREAD|LIMIT|TIMEOUT|TTL|PER)S?$",
    )
});

/// The forms in which credentials are usually written. Each has one group, for the secret part.
const WRITTEN_FORMS: [&str; 11] = [
    // A URL with a password, which is no port, or with a token in place of the user.
    r"://[^/\s:@]*:(\d*[^\s@\d/][^\s@]*|\d+)@",
    r"://([^/\s:@]{16,})@",
    // The same without a scheme, as in a proxy's or a database's address.
    r"^[^/\s:@]+:([^/\s@]+)@[\w.(-]+",
    r"^\w+/([^/\s@]+)@(?://)?[\w.-]+:\d+",
    // The options of curl, mysql and others.
    r"(?:^|\s)(?:-u|--user)[ =]?[^\s:]+:(\S+)",
    r"(?:^|\s)-u ?\w+ -p(\S+)",
    r"(?i)(?:--(?:password|token|secret)|\bbearer) (\S{4,})",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY|AGE-SECRET-KEY-\w+)",
    r"(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks)/(\S+)",
    // A JSON web token, and the tokens whose issuers give them a prefix.
    r"\b(eyJ[\w-]{8,}\.[\w.-]{8,}|A[KS]IA[A-Z0-9]{16}\b)",
    r"(?x)\b((?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|dckr_pat_)[\w-]{10,}
        |(?:npm_|hf_|cio|AIza|pypi-|sk-(?:\w+-)*)[A-Za-z0-9]{20,})",
];

/// A name and a value inside a value: an option, a query, a header or a JSON field.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?:-D)?(\w[\w-]*)["']?\s*(?:=\s*["']?|:\s*["']|: +)(?:(?i:basic|bearer|token) )?([^\s"';&,]{4,})"#,
    )
});

/// A shorter credential may be part of another value by chance.
const MIN_EMBEDDED_LENGTH: usize = 12;

/// Longer than the hash in the name of a built file, or a part of a UUID.
const MIN_RANDOM_LENGTH: usize = 20;

/// Returns the names of the variables that hold a credential, or a copy of another's.
pub fn credentials_among(variables: &[(String, String)]) -> BTreeSet<&str> {
    let is_credential = |(name, value): &&(String, String)| {
        has_credential_name(name, value)
            || !secrets_in(name, value).is_empty()
            || is_random(name, value)
    };
    let found: Vec<_> = variables.iter().filter(is_credential).collect();
    let is_copied =
        |secret: &&String| secret.len() >= MIN_EMBEDDED_LENGTH && !secret.starts_with('/');
    let secrets = Vec::from_iter(found.iter().map(|(_, value)| value).filter(is_copied));
    let copies = variables
        .iter()
        .filter(|(_, value)| secrets.iter().any(|secret| value.contains(*secret)));
    let mut names: BTreeSet<_> = copies.chain(found).map(|(name, _)| &**name).collect();
    // git refuses to run with only a part of its numbered settings.
    let is_of_git = |name: &&str| {
        ["COUNT", "KEY_", "VALUE_"]
            .iter()
            .any(|part| name.starts_with(&format!("GIT_CONFIG_{part}")))
    };
    if names.iter().any(is_of_git) {
        names.extend(variables.iter().map(|(name, _)| &**name).filter(is_of_git));
    }
    names
}

/// Returns the passwords and tokens that are written inside a variable's value.
pub(super) fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    static FORMS: LazyLock<[Regex; 11]> = LazyLock::new(|| WRITTEN_FORMS.map(regex));
    let is_image = value.contains("@sha256:");
    let written = FORMS
        .iter()
        .filter(|_| !is_image)
        .flat_map(|form| form.captures_iter(value));
    let fields = FIELD.captures_iter(value).map(|field| field.extract().1);
    let fields = fields.filter(|[field, inner]| {
        let last = words(field).pop().unwrap_or_default();
        let word = CREDENTIAL_WORD.captures(&last);
        word.is_some_and(|word| word.get(1).is_some() || !name.ends_with("FLAGS"))
            && has_credential_name(field, inner)
    });
    written
        .map(|found| found.extract::<1>().1[0])
        .chain(fields.map(|[_, inner]| inner))
        .collect()
}

/// `KEY_SIZE=4096` and `USE_AUTH=false` are settings, but `DB_PASS=4096` is a password.
fn has_credential_name(name: &str, value: &str) -> bool {
    let is_number = value.parse::<f64>().is_ok();
    if is_choice(value) || name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let padded = [vec![String::new()], words(name), vec![String::new()]].concat();
    let means_credential = |three: &[String]| {
        let is_count = is_number && (three[1].ends_with("KEYS") || three[1].ends_with("TOKENS"));
        CREDENTIAL_WORD.is_match(&three[1]) && !is_count && !SETTING.is_match(&three.join(" "))
    };
    // The two are those of the password managers 1Password and Bitwarden.
    padded.windows(3).any(means_credential)
        || name.starts_with("OP_SESSION")
        || name == "BW_SESSION"
}

/// Whether it is a switch or a log level.
fn is_choice(value: &str) -> bool {
    const CHOICES: &str =
        " 0 1 true false yes no on off none auto default error warn info debug trace";
    CHOICES
        .split(' ')
        .any(|choice| value.eq_ignore_ascii_case(choice))
}

/// Splits a name at punctuation and where lower case turns to upper case.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| regex("[A-Z]+[a-z]*[0-9]*|[a-z]+[0-9]*"));
    WORD.find_iter(name)
        .map(|word| word.as_str().to_uppercase())
        .collect()
}

/// Whether the value is one word with a long run of random characters, which the name doesn't
/// explain. Forty hexadecimal digits are taken for a commit's hash.
fn is_random(name: &str, value: &str) -> bool {
    const EXPLANATIONS: [&str; 12] = [
        "SHA", "HASH", "DIGEST", "CHECKSUM", "COMMIT", "REV", "REVISION", "REF", "VERSION",
        "BRANCH", "ID", "SEED",
    ];
    let is_in_run = |c: char| c.is_ascii_alphanumeric() || c == '+';
    // Words keep to one case for a while, and random text changes at every other character.
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_random = |run: &str| {
        let changes = run.as_bytes().chunk_by(|a, b| class(a) == class(b)).count();
        let is_commit = run.len() == 40 && run.bytes().all(|byte| byte.is_ascii_hexdigit());
        run.len() >= MIN_RANDOM_LENGTH
            && 10 * changes >= 3 * run.len()
            && run.contains(char::is_numeric)
            && !is_commit
    };
    value.chars().all(|c| is_in_run(c) || "/=_-.:".contains(c))
        && value.split(|c| !is_in_run(c)).any(is_random)
        && !["/", ".", "sha256:", "http"]
            .iter()
            .any(|start| value.starts_with(start))
        && !words(name)
            .iter()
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
            KUBECONFIG PGPASSFILE AZURE_STORAGE_SAS SESSION_COOKIE API_KEY2 SECRET_KEY_BASE \
            API_KEYS GH_TOKENS ENCRYPTIONKEY MASTERPASS SMTPPASS ROOTPW OP_SESSION_ours";
        for name in names.split_whitespace() {
            assert_eq!(withheld(&[(name, "hunter")]), [name]);
        }
        for name in ["DB_PASS", "DB_PASSWORD_PROD"] {
            assert_eq!(withheld(&[(name, "4096")]), [name]);
        }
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
            "app/hunter2@db:1521/app",
            "https://example.org/maps?key=hunter2",
            "user=app pass=hunter2",
            "-u app -phunter2",
            "--silent -u me:hunter2",
            "X-Api-Key: hunter2",
            "password: hunter2",
            &format!("nats://{random}@example.org"),
            &format!("SG.{random}.{random}"),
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
    fn the_numbered_settings_of_git_are_withheld_together() {
        let group = |value| {
            [
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "a.b"),
                ("GIT_CONFIG_VALUE_0", value),
            ]
        };
        assert_eq!(withheld(&group("*")), [""; 0]);
        assert_eq!(
            withheld(&group("AUTHORIZATION: basic aHVudGVyMg==")).len(),
            3
        );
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
            ("KEY_DIST", "zipf"),
            ("BENCH_KEY_SIZES", "16,64"),
            ("BENCH_KEYS", "100000"),
            ("PIN_CORES", "2-3"),
            ("CPU_PIN", "3"),
            ("AUTH_MODE", "plain"),
            ("LLVM_PASS_PLUGIN", "/opt/pass.so"),
            ("SCCACHE_S3_KEY_PREFIX", "app"),
            ("CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "cargo:token"),
            (
                "CUDA_VISIBLE_DEVICES",
                "GPU-5f1c9a0b-e47d-2386-8ab0-c4d19e7f3a62",
            ),
            ("WEIGHTS", "Qwen/Qwen3-30B-A3B-Instruct-2507"),
            ("PROGRAM", "target/release/deps/app-5f1c9a0be47d2386"),
            ("IMAGE", "rust:1.80@sha256:5f1c9a0be47d23868ab0c4d19e7f3a62"),
            ("PACKAGE", "http://localhost:4873/@scope/package"),
            (
                "RUSTFLAGS",
                r#"--cfg auth="basic" -Cllvm-args=-pass-remarks=inline"#,
            ),
            ("CFLAGS", "-DMAX_TOKEN=1024 -pthread"),
            ("RUST_LOG", "info,auth=debug"),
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
