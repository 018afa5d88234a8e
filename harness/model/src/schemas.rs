//! Keeps each document's JSON Schema true to its types. `UPDATE_EXPECT=1` rewrites the files.

use expect_test::expect_file;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::{Between, Comparison, Report};

fn of<T: JsonSchema>() -> String {
    let generator = SchemaSettings::draft07().for_serialize().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<T>().as_value())
}

#[test]
fn the_schemas_are_those_of_the_types() {
    expect_file!["../../../docs/schemas/comparison.json"].assert_eq(&of::<Comparison>());
    expect_file!["../../../docs/schemas/report.json"].assert_eq(&of::<Report>());
    expect_file!["../../../docs/schemas/range.json"].assert_eq(&of::<Between>());
}
