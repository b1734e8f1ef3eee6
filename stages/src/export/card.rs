//! The model card, and the Python file that it shows.

use std::{fs, path::Path};

use anyhow::Result;
use dsner_nn::Tagger;
use dsner_tagging::{Search, TunedDecoding};

pub fn write(folder: &Path, tagger: &Tagger, fit: Option<&TunedDecoding>) -> Result<()> {
    fs::write(folder.join("tagger.py"), include_str!("tagger.py"))?;
    Ok(fs::write(folder.join("README.md"), card(tagger, fit))?)
}

fn card(tagger: &Tagger, fit: Option<&TunedDecoding>) -> String {
    let accuracy = fit.map_or("It had no dev set, so its accuracy is unmeasured.".into(), |fit| {
        format!(
            "Its F1 is {:.2} on the dev set that chose it and its decoding, so expect less on new text.",
            fit.f1
        )
    });
    let search = match tagger.decoder.search {
        Search::Argmax => "takes each word's likeliest tag",
        Search::DropStrays => {
            "takes each word's likeliest tag and drops entities that start with `I-`"
        }
        Search::Viterbi => {
            "takes the likeliest sequence in which every `I-` continues an entity (Viterbi)"
        }
    };
    let merge = if tagger.decoder.merge {
        ", then joins touching entities of one type"
    } else {
        ""
    };
    let types: Vec<String> = tagger
        .model
        .tags
        .types()
        .iter()
        .map(|name| format!("`{}`", name.replace('`', "'")))
        .collect();
    format!(
        include_str!("model_card.md"),
        types = types.join(", "),
        accuracy = accuracy,
        search = search,
        merge = merge
    )
}
