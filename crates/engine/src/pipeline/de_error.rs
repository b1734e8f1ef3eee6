//! Serde's errors, in the words of someone who writes TOML.

use std::fmt::{self, Display};

use serde::de;

use super::fault::{Fault, Span};
use crate::suggest;

#[derive(Debug)]
pub(crate) enum Error {
    /// From serde, which knows no lines. The innermost value that it passes places it.
    Loose {
        message: String,
        help: Option<String>,
    },
    Placed(Fault),
}

impl Error {
    pub(super) fn at(self, span: &Span) -> Fault {
        match self {
            Self::Loose {
                message,
                help: Some(help),
            } => span.fault(message).help(help),
            Self::Loose {
                message,
                help: None,
            } => span.fault(message),
            Self::Placed(fault) => fault,
        }
    }

    pub(super) fn unknown(what: &str, name: &str, expected: &[&str]) -> Self {
        let help = Some(suggest::advice(name, expected.iter().copied()));
        Self::Loose {
            message: format!("unknown {what} `{name}`"),
            help,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Placed(fault)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loose { message, .. } => f.write_str(message),
            Self::Placed(fault) => f.write_str(&fault.in_one_line()),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::Loose {
            message: message.to_string(),
            help: None,
        }
    }

    fn invalid_type(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Seq => "a list".to_owned(),
            de::Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::custom(format!(
            "expected {}, found {found}",
            in_plain_words(expected)
        ))
    }

    fn invalid_value(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::custom(format!(
            "{found} is out of range: expected {}",
            in_plain_words(expected)
        ))
    }

    fn unknown_variant(name: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("choice", name, expected)
    }

    fn unknown_field(name: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("key", name, expected)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("the key `{name}` is missing"))
    }
}

/// Serde describes what it expects in Rust's terms.
fn in_plain_words(expected: &dyn de::Expected) -> String {
    let expected = expected.to_string();
    match expected.as_str() {
        "f32" | "f64" => "a number".to_owned(),
        "usize" | "u64" => "a whole number, 0 or more".to_owned(),
        "u8" => format!("a whole number from 0 to {}", u8::MAX),
        "u16" => format!("a whole number from 0 to {}", u16::MAX),
        "u32" => format!("a whole number from 0 to {}", u32::MAX),
        "isize" | "i64" | "i32" => "a whole number".to_owned(),
        "a boolean" => "true or false".to_owned(),
        "a sequence" => "a list in square brackets".to_owned(),
        name if name == "a map" || name.starts_with("struct ") => "a table".to_owned(),
        _ => expected,
    }
}
