//! Makes users' text safe to show in a terminal.

/// `text` with every character that a terminal would obey written as an escape such as `\u001b`,
/// but for line breaks and tabs. JSON that passes through keeps its meaning.
pub fn printable(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// As [`printable`], for text that must stay on its line and in its column.
pub fn printable_line(text: &str) -> String {
    escape(text, &[])
}

fn escape(text: &str, allowed: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // The two overrides of Unicode's bidirectional algorithm reverse the text that follows.
        let is_obeyed = c.is_control() || matches!(c, '\u{202d}' | '\u{202e}');
        if is_obeyed && !allowed.contains(&c) {
            safe += &format!("\\u{:04x}", c as u32);
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_shown_and_json_keeps_its_meaning() {
        let text = "é\x1b[31m\r\u{9b}\u{202e}\t\n";
        assert_eq!(printable(text), "é\\u001b[31m\\u000d\\u009b\\u202e\t\n");
        assert!(printable_line(text).ends_with("\\u0009\\u000a"));
        let json = printable(&serde_json::json!(text).to_string());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
