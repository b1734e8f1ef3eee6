//! Links mentions without a model: `link DICTIONARY TYPE < mentions.txt`.
//!
//! For each line it prints the best id and its score, however low, or two empty cells.

use std::io;

use anyhow::{Context, Result};
use dsner_corpus::Record;
use dsner_corpus::dictionary::{Dictionary, DictionaryFile};
use dsner_corpus::matcher::{Case, Linker, Matcher, Variant};

fn main() -> Result<()> {
    const USAGE: &str = "usage: link DICTIONARY TYPE < mentions.txt";
    let file: DictionaryFile = std::env::args().nth(1).context(USAGE)?.parse()?;
    let label = std::env::args().nth(2).context(USAGE)?;
    let dictionary = Dictionary::load(&[file])?;
    eprintln!("read {} names", dictionary.len());
    let matcher = Matcher::with_variants(dictionary, Case::Ignore, Variant::ALL);
    let linker = Linker::new(matcher, 0.0);
    for line in io::stdin().lines() {
        match linker.link(&Record::from_text(line?).tokens(), &label) {
            Some(link) => println!("{}\t{}", link.id, link.score),
            None => println!("\t"),
        }
    }
    Ok(())
}
