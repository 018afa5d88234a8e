//! Writes the manual's reference from the code, and holds the pages to it.
//! `UPDATE_EXPECT=1` rewrites them.

use clap::{Arg, Command};
use expect_test::expect_file;
use indexmap::IndexMap;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::cli::arguments as cli;
use crate::project::config::Config;

/// Options under these headings are listed once, with the commands that take them.
const SHARED: [&str; 4] = ["Selection", "Measuring", "Report", "Places"];

const OPTIONS: &str = "# Commands and options

This page lists what `cargo benchtrail COMMAND --help` prints. With no command, `run` is meant. Every command takes `--verbose`, which shows each
child process and why each build and benchmark is taken or skipped. An option replaces its key in [the config](config.md).
[Troubleshooting](troubleshooting.md#exit-codes) has the exit codes.
";

const CONFIG: &str = r#"# `benchtrail.toml`

```toml
threshold = "3%"
features = ["simd"]

[[rule]]
benchmarks = "parse"
metric = "allocations"
threshold = "0%"
```

The file is optional, and `cargo benchtrail init --config` writes one with commented examples. It lies at the workspace's root. It is read from the
working tree, so it also applies to commits older than itself. An unknown key is an error. For completion in an editor, use [its JSON Schema](schemas/config.json).

A *pattern* is a regular expression on benchmark ids. A *percentage* is written as `"2.5%"`, a *time* as `"15s"`, and an *amount* as `"200 ms"`.
A *command line* is either a line for the shell, or a list of a program and its arguments.
"#;

fn cell(text: impl ToString) -> String {
    text.to_string().replace('\n', " ").replace('|', "\\|")
}

/// Its first two cells.
fn option(argument: &Arg) -> String {
    let mut meaning = cell(argument.get_help().cloned().unwrap_or_default());
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values: Vec<_> = values.iter().map(|one| one.get_name()).collect();
        if !values.is_empty() {
            meaning += &format!(" [one of: {}]", values.join(", "));
        }
        for default in argument.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    meaning.extend(
        argument
            .get_env()
            .map(|name| format!(" [variable: {}]", name.display())),
    );
    let short = argument.get_short().map(|letter| format!("`-{letter}`, "));
    format!(
        "| {}`{argument}` | {} |",
        short.unwrap_or_default(),
        meaning.trim()
    )
}

fn options(mut grammar: Command) -> String {
    grammar.build();
    let mut page = OPTIONS.to_owned();
    let mut shared = IndexMap::from(SHARED.map(|heading| (heading, IndexMap::<_, Vec<_>>::new())));
    for command in grammar
        .get_subcommands()
        .filter(|one| one.get_name() != "help")
    {
        let name = command.get_name();
        page += &format!("\n## `{name}`\n\n{}.\n", command.get_about().unwrap());
        if let Some(examples) = command.get_after_help() {
            let lines = examples.to_string().replace("\n  ", "\n");
            page += &format!("\n```sh{}\n```\n", lines.trim_start_matches("Examples:"));
        }
        let mut own = String::new();
        for argument in command.get_arguments() {
            if argument.is_hide_set() || argument.is_global_set() || argument.get_id() == "help" {
                continue;
            }
            match argument
                .get_help_heading()
                .and_then(|one| shared.get_mut(one))
            {
                Some(group) => group.entry(option(argument)).or_default().push(name),
                None => own += &(option(argument) + "\n"),
            }
        }
        if !own.is_empty() {
            page += &format!("\n| Argument | Meaning |\n|---|---|\n{own}");
        }
    }
    for (heading, group) in shared {
        page += &format!(
            "\n## Shared options: {heading}\n\n| Option | Meaning | Commands |\n|---|---|---|\n"
        );
        page.extend(
            group
                .iter()
                .map(|(row, names)| format!("{row} {} |\n", names.join(", "))),
        );
    }
    page
}

fn kind(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str() {
        return name.rsplit('/').next().unwrap().replace("%20", " ");
    }
    if let Some(choices) = schema.get("anyOf").or(schema.get("allOf")) {
        return kind(&choices[0]);
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("array") => format!("list of {}s", kind(&schema["items"])),
        Some("object") => "table".to_owned(),
        name => name.unwrap().to_owned(),
    }
}

/// A table's keys, and then each table inside it.
fn keys(table: &Value, definitions: &Value) -> String {
    let (mut rows, mut inner) = (String::new(), String::new());
    for (key, schema) in table["properties"].as_object().unwrap() {
        let meaning = schema["description"].as_str();
        let meaning = cell(meaning.unwrap_or_else(|| panic!("`{key}` needs a doc comment")));
        if schema["items"]["$ref"].is_string() {
            let keys = keys(&definitions[kind(&schema["items"])], definitions);
            inner += &format!("\n## `[[{key}]]`\n\n{meaning}\n{keys}");
        } else {
            let required = table["required"].as_array();
            let is_required = required.is_some_and(|all| all.iter().any(|one| one == key));
            let mark = if is_required { ", required" } else { "" };
            rows += &format!("| `{key}` | {}{mark} | {meaning} |\n", kind(schema));
        }
    }
    format!("\n| Key | Kind | Meaning |\n|---|---|---|\n{rows}{inner}")
}

#[test]
fn the_page_of_options_is_the_grammars() {
    expect_file!["../../../docs/options.md"].assert_eq(&options(cli::grammar()));
}

#[test]
fn the_page_and_the_schema_of_the_config_are_its_types() {
    let generator = SchemaSettings::draft07().into_generator();
    let schema = generator.into_root_schema_for::<Config>().to_value();
    expect_file!["../../../docs/schemas/config.json"].assert_eq(&format!("{schema:#}\n"));
    let page = CONFIG.to_owned() + &keys(&schema, &schema["definitions"]);
    expect_file!["../../../docs/config.md"].assert_eq(&page);
    Config::parse(
        CONFIG
            .split("```")
            .nth(1)
            .unwrap()
            .trim_start_matches("toml"),
    )
    .unwrap();
}
