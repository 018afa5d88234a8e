//! How the config's JSON Schema describes the values that are read from text.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::Pattern;

pub(super) enum Percent {}
pub(super) enum Quantity {}
pub(super) enum Time {}

macro_rules! kind {
    ($kind:ty, $name:literal, $schema:tt) => {
        impl JsonSchema for $kind {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

kind!(Pattern, "pattern", { "type": "string", "examples": ["parse|render"] });
kind!(Percent, "percentage", { "type": ["string", "integer"], "pattern": "^ *[+.0-9]", "examples": ["2.5%"] });
kind!(Quantity, "amount", { "type": ["string", "number"], "examples": ["200 ms", "24 fps", 2] });
kind!(Time, "time", { "type": ["string", "number"], "pattern": "^ *[.0-9]", "examples": ["15s", "2m"] });
