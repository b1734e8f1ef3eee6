//! Standard output, on which users' text stays text.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use dsner_audit::guard_formula;
use dsner_engine::terminal::printable;
use serde::Serialize;
use serde_json::Value;

/// Unlike `println!`, this returns a closed pipe as an error.
pub fn print(result: impl Display) -> Result<()> {
    let text = printable(result.to_string().trim_end());
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn print_csv(rows: &[impl Serialize]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (number, row) in rows.iter().enumerate() {
        // Through text, so that a single-precision number keeps its short form.
        let fields: serde_json::Map<String, Value> =
            serde_json::from_str(&serde_json::to_string(row)?)?;
        if number == 0 {
            writer.write_record(fields.keys())?;
        }
        writer.write_record(fields.values().map(cell))?;
    }
    Ok(io::stdout().write_all(&writer.into_inner()?)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => guard_formula(&printable(text)),
        other => other.to_string(),
    }
}
