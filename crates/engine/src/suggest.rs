//! Finds the name that the user probably meant.

/// Lists beyond this length help nobody.
const MAX_LISTED: usize = 24;

fn nearest<'a>(wrong: &str, names: &[&'a str]) -> Option<&'a str> {
    let fold = |name: &str| name.to_lowercase().replace('-', "_");
    let wrong = fold(wrong);
    names
        .iter()
        .map(|&name| {
            (
                strsim::normalized_damerau_levenshtein(&wrong, &fold(name)),
                name,
            )
        })
        .filter(|&(likeness, name)| likeness >= 0.5 || (wrong.len() > 2 && name.contains(&wrong)))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Offers the nearest of `names`, or else all of them.
pub(crate) fn advice<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match nearest(wrong, &names) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none".to_owned(),
        None => format!("choose from {}", listed(names)),
    }
}

pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if quoted.len() > MAX_LISTED {
        let rest = quoted.split_off(MAX_LISTED);
        quoted.push(format!("and {} more", rest.len()));
    }
    quoted.join(", ")
}

/// Whether two names are so close that one must be a slip. Numbered siblings are not.
pub(crate) fn is_typo(written: &str, name: &str) -> bool {
    let allowed = if name.len() < 10 { 1 } else { 2 };
    let siblings =
        written.trim_end_matches(char::is_numeric) == name.trim_end_matches(char::is_numeric);
    !siblings
        && strsim::damerau_levenshtein(&written.to_lowercase(), &name.to_lowercase()) <= allowed
}
