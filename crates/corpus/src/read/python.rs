//! Python's way of printing lists and dicts, which pandas puts in the cells of a CSV file.

use std::str::Chars;

/// The JSON text for a Python or NumPy literal, in which `NaN` and `Infinity` become null. What is
/// no literal gives `None`, or text that is not JSON.
pub(crate) fn to_json(python: &str) -> Option<String> {
    let (mut json, mut chars) = (String::new(), python.chars());
    loop {
        let rest = chars.as_str().trim_start();
        chars = rest.chars();
        let Some(c) = chars.next() else {
            return Some(json);
        };
        // NumPy prints no commas between items.
        let follows_value = json.ends_with(|last| !matches!(last, '[' | '{' | ',' | ':'));
        if follows_value && !matches!(c, ']' | ')' | '}' | ',' | ':') {
            json.push(',');
        }
        match c {
            '(' => json.push('['),
            ')' => json.push(']'),
            '[' | ']' | '{' | '}' | ',' | ':' => json.push(c),
            '\'' | '"' => push_string(&mut json, &mut chars, c)?,
            _ => {
                let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+');
                let (word, after) = rest.split_at(rest.find(|c| !is_bare(c))?);
                json.push_str(match word {
                    "" => return None,
                    "None" | "nan" | "NaN" | "Infinity" | "-Infinity" => "null",
                    "True" => "true",
                    "False" => "false",
                    other => other,
                });
                chars = after.chars();
            }
        }
    }
}

/// Copies a string up to its closing `quote`, changing the escapes that JSON lacks.
fn push_string(json: &mut String, chars: &mut Chars, quote: char) -> Option<()> {
    json.push('"');
    loop {
        match chars.next()? {
            c if c == quote => break,
            '"' => json.push_str("\\\""),
            '\\' => match chars.next()? {
                '\'' => json.push('\''),
                'x' => json.push_str("\\u00"),
                'U' => {
                    let digits: String = chars.take(8).collect();
                    json.push(char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?);
                }
                other => json.extend(['\\', other]),
            },
            c => json.push(c),
        }
    }
    json.push('"');
    Some(())
}
