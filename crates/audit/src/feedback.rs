//! The lists that users copy from an audit into their pipeline, round after round.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// An entry that the audited run already had, as `match` records it.
#[derive(Serialize, Deserialize)]
pub(crate) struct FeedbackRow {
    /// `additions` or `never`.
    list: String,
    name: String,
    r#type: Option<String>,
}

/// A dictionary file that `match` reads as it is. It starts with the entries of earlier rounds, so
/// that copying it over their file loses none.
pub(crate) fn to_tsv<'a>(
    earlier: &'a [FeedbackRow],
    list: &str,
    suggested: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<String> {
    let earlier = earlier.iter().filter(|row| row.list == list);
    let earlier = earlier.map(|row| (&*row.name, row.r#type.as_deref().unwrap_or_default()));
    let mut file = csv::WriterBuilder::new()
        .delimiter(b'\t')
        .from_writer(Vec::new());
    file.write_record(["name", "type"])?;
    let mut seen = HashSet::new();
    for (name, label) in earlier.chain(suggested).filter(|entry| seen.insert(*entry)) {
        file.write_record([name, label].map(guard_formula))?;
    }
    Ok(String::from_utf8(file.into_inner()?)?)
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula.
pub fn guard_formula(text: &str) -> String {
    match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_earlier_entries_once_and_holds_no_formula() {
        let earlier = [
            ("never", "@home"),
            ("additions", "Orm"),
            ("additions", "Pell"),
        ];
        let earlier = earlier.map(|(list, name)| FeedbackRow {
            list: list.into(),
            name: name.into(),
            r#type: (list == "additions").then(|| "LOC".into()),
        });
        let tsv = |list, new| to_tsv(&earlier, list, [new].into_iter()).unwrap();
        assert_eq!(
            tsv("never", ("rain", "=2+2")),
            "name\ttype\n'@home\t\nrain\t'=2+2\n"
        );
        assert_eq!(
            tsv("additions", ("Orm", "LOC")),
            "name\ttype\nOrm\tLOC\nPell\tLOC\n"
        );
    }
}
