//! The fields of each JSON document, which scripts rely on.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::generated::{Graph, LEVELS, counting};
use crate::run::{Folder, command, json};

fn fields(value: &Value, path: &str, all: &mut BTreeSet<String>) {
    match value {
        Value::Object(object) => object
            .iter()
            .for_each(|(key, value)| fields(value, &format!("{path}.{key}"), all)),
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .for_each(|item| fields(item, &format!("{path}[]"), all)),
        _ => _ = all.insert(path.to_owned()),
    }
}

#[test]
fn help_and_json_stay_as_they_are() {
    let folder = Folder::new();
    Graph::mean(&[]).save(&folder, LEVELS);
    folder.write("in.y4m", counting("24:1", 3));
    let (mut help, mut all) = (Vec::new(), BTreeSet::new());
    for name in ["encode", "profile", "doctor"] {
        help.extend(command(name).arg("--help").unwrap().stdout);
        let mut run = command(name);
        run.env("ORT_DYLIB_PATH", "/no/such/runtime.so")
            .env("ENCODER_SYSFS", "/no/such/folder");
        run.current_dir(folder.path(""))
            .arg("--model=model.onnx")
            .args((name != "doctor").then_some("in.y4m"));
        fields(&json(&mut run), name, &mut all);
    }
    let found = String::from_utf8(help).unwrap()
        + &all
            .into_iter()
            .map(|field| field + "\n")
            .collect::<String>();
    expect_test::expect_file!["../data/documents.txt"].assert_eq(&found);
}
