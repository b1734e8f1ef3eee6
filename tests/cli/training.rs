//! What the training stages learn, and what they log.

use std::collections::{BTreeMap, BTreeSet};

use dsner_nn::TensorFile;

use crate::lab::{Lab, NAMES};

/// Each row's step, sentence and word, which the two networks share.
fn places(lab: &Lab) -> Vec<[usize; 3]> {
    let [steps, sentences, words] =
        ["step", "sentence_id", "word_index"].map(|name| lab.logged::<usize>(name));
    (0..steps.len())
        .map(|row| [steps[row], sentences[row], words[row]])
        .collect()
}

/// For each row, the row of the other network at the same place.
fn peers(lab: &Lab) -> Vec<usize> {
    let mut rows: BTreeMap<[usize; 3], Vec<usize>> = BTreeMap::new();
    let places = places(lab);
    for (row, place) in places.iter().enumerate() {
        rows.entry(*place).or_default().push(row);
    }
    places
        .iter()
        .enumerate()
        .map(|(row, place)| rows[place].iter().sum::<usize>() - row)
        .collect()
}

/// Self-trains from a short warm-up, whose models still disagree.
fn self_train(lab: &Lab, settings: &str) {
    let settings: String = settings
        .split(' ')
        .map(|setting| format!(" --set self_train.{setting}"))
        .collect();
    lab.run(&format!(
        "--until self_train --set warm_up.steps=6 {settings}"
    ));
}

fn quantile(lab: &Lab, column: &str, percent: usize) -> f32 {
    let mut values = lab.logged::<f32>(column);
    values.sort_by(f32::total_cmp);
    values[values.len() * percent / 100]
}

#[test]
fn the_tagger_finds_names_that_the_dictionary_lacks() {
    let lab = Lab::new();
    for precision in ["fp32", "bf16"] {
        let stages = ["warm_up", "self_train", "export", "evaluate"];
        let options = stages
            .map(|stage| format!("--set {stage}.precision={precision}"))
            .join(" ");
        lab.run(&format!("{options} --set warm_up.unmatched_name_weight=0"));
        let metrics = lab.metrics();
        assert!(
            metrics["f1"].as_f64().unwrap() > metrics["dictionary"]["f1"].as_f64().unwrap(),
            "{metrics}"
        );
        assert!(
            metrics["papers"]["types"]["LOC"]["recall"]
                .as_f64()
                .unwrap()
                > 80.0
        );
    }
}

#[test]
fn the_loss_mask_follows_from_the_stored_log() {
    let lab = Lab::new();
    self_train(&lab, "delta=0.25");
    let (high, low) = (
        quantile(&lab, "confidence", 30),
        quantile(&lab, "uncertainty", 70),
    );
    self_train(
        &lab,
        &format!(
            "sigma_confidence={high} sigma_uncertainty={low} delta=0.25 delta_within=sentence"
        ),
    );
    let [confidence, uncertainty, weight] =
        ["confidence", "uncertainty", "weight"].map(|name| lab.logged::<f32>(name));
    let [teacher, current, pseudo, distant] = [
        "teacher_label",
        "current_label",
        "pseudo_label",
        "distant_label",
    ]
    .map(|name| lab.logged::<String>(name));
    let [confident, certain, agrees, from_peer] =
        ["confident", "certain", "agrees", "from_peer"].map(|name| lab.logged::<bool>(name));
    let (places, peers, targets) = (places(&lab), peers(&lab), lab.logged::<Vec<f32>>("target"));

    let tags = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"];
    let mut offers: BTreeMap<_, (usize, usize)> = BTreeMap::new();
    for row in 0..weight.len() {
        let filters = [
            confidence[row] > high,
            uncertainty[row] < low,
            teacher[row] == current[row],
        ];
        assert_eq!(filters, [confident[row], certain[row], agrees[row]]);
        assert_eq!(
            weight[row],
            f32::from(filters == [true; 3] || from_peer[row])
        );
        let source = if from_peer[row] { peers[row] } else { row };
        assert_eq!(pseudo[row], teacher[source]);
        assert_eq!(
            targets[row][tags.iter().position(|tag| *tag == pseudo[row]).unwrap()],
            confidence[source]
        );
        assert_eq!(
            current[row],
            *if places[row][0] == 0 {
                &distant[row]
            } else {
                &teacher[peers[row]]
            }
        );
        let (words, sent) = offers
            .entry((places[row][0], places[row][1], row < peers[row]))
            .or_default();
        (*words, *sent) = (*words + 1, *sent + usize::from(from_peer[row]));
    }
    assert!(
        offers
            .values()
            .all(|(words, sent)| *sent == words.div_ceil(4))
    );
    for flags in [confident, certain, agrees, from_peer] {
        assert!(
            flags.contains(&true) && flags.contains(&false),
            "every filter was exercised"
        );
    }

    assert_eq!(
        BTreeSet::from_iter(lab.logged::<usize>("iteration")),
        [1, 2, 3].into()
    );
    let followed = lab.column::<usize>("self_train/followed", "iteration");
    let words = lab
        .column::<usize>("corpus/train_text.parquet", "word_index")
        .len();
    assert_eq!(
        followed.len(),
        4 * 2 * words,
        "both teachers, before training and after each iteration"
    );
}

#[test]
fn a_teacher_starts_no_sentence_inside_an_entity_unless_it_labels_word_by_word() {
    let lab = Lab::new();
    let largest_share = |legal: bool| {
        self_train(&lab, &format!("steps=1 legal_sequences={legal}"));
        let rows = places(&lab)
            .into_iter()
            .zip(lab.logged::<Vec<f32>>("target"));
        rows.filter(|([.., word], _)| *word == 0)
            .map(|(_, target)| target[2] + target[4])
            .fold(0.0, f32::max)
    };
    assert!(largest_share(true) < 1e-20 && largest_share(false) > 1e-8);
}

#[test]
fn depth_drops_the_top_layers_and_frozen_counts_those_of_the_whole_encoder() {
    let lab = Lab::new();
    lab.encoder("encoder-a", 4, lab.read("train.txt").split_whitespace());
    lab.run("--set warm_up.frozen=0.5");
    let layer = |folder: &str, number: usize| {
        let mut file = TensorFile::open(&lab.path(folder).join("model.safetensors")).unwrap();
        let name = format!("roberta.encoder.layer.{number}.output.dense.weight");
        file.read(&name).ok()
    };
    let unchanged = [0, 1, 2, 3].map(|number| {
        let trained = layer("artifacts/tiny/warm_up_a/model", number)?;
        Some(trained.equal(&layer("encoder-a", number).unwrap()))
    });
    assert_eq!(unchanged, [Some(true), Some(true), Some(false), None]);
    let config = lab.read("artifacts/tiny/warm_up_a/model/config.json");
    assert!(config.contains("\"num_hidden_layers\": 3"), "{config}");
}

#[test]
fn a_student_does_not_learn_from_a_masked_step() {
    let lab = Lab::new();
    let settings =
        "exchange=false batch_size=1 steps=60 targets=hard sigma_confidence=0 momentum=1";
    self_train(&lab, settings);
    self_train(
        &lab,
        &format!(
            "{settings} sigma_uncertainty={}",
            quantile(&lab, "uncertainty", 10)
        ),
    );
    let mut selected: BTreeMap<(usize, String), bool> = BTreeMap::new();
    let rows = lab
        .logged::<usize>("step")
        .into_iter()
        .zip(lab.logged::<String>("network"));
    for (key, weight) in rows.zip(lab.logged::<f32>("weight")) {
        *selected.entry(key).or_default() |= weight > 0.0;
    }
    let moved: Vec<bool> = lab
        .column::<f32>("self_train/steps", "gradient_norm")
        .iter()
        .map(|&norm| norm > 0.0)
        .collect();
    assert_eq!(selected.into_values().collect::<Vec<_>>(), moved);
    assert!(moved.contains(&true) && moved.contains(&false));
}

#[test]
fn the_papers_recipe_holds_current_labels_for_a_whole_cycle() {
    let lab = Lab::new();
    lab.edit(
        "tiny.toml",
        "\"recipes/censor\"",
        "[\"recipes/censor\", \"recipes/paper\"]",
    );
    // Teachers that never move, so that their later labels are those of the update.
    lab.run("--set warm_up.steps=6 --set self_train.update_cycle=4 --set self_train.momentum=1");
    let [teacher, current, distant] =
        ["teacher_label", "current_label", "distant_label"].map(|name| lab.logged::<String>(name));
    for (row, ([step, ..], peer)) in places(&lab).into_iter().zip(peers(&lab)).enumerate() {
        assert_eq!(
            current[row],
            *if step < 4 {
                &distant[row]
            } else {
                &teacher[peer]
            }
        );
    }
    assert_ne!(current, distant);
    assert!(
        lab.logged::<Vec<f32>>("target")
            .concat()
            .iter()
            .all(|share| [0.0, 1.0].contains(share))
    );
    assert!(
        lab.read("artifacts/tiny/export/dsner.json")
            .contains("argmax")
    );
}

#[test]
fn components_that_are_off_change_no_decision() {
    let lab = Lab::new();
    let off = ["uncertainty", "exchange", "agreement", "update_cycle"];
    lab.run(&format!(
        "--until audit {}",
        off.map(|name| format!("--set self_train.{name}=false"))
            .join(" ")
    ));
    let components = lab.column::<String>("audit/components.parquet", "component");
    let changed = lab.column::<usize>("audit/components.parquet", "changed");
    assert!(!changed.is_empty());
    assert!(
        components
            .iter()
            .zip(changed)
            .all(|(name, changed)| changed == 0 || name == "confidence")
    );
    assert!(
        lab.logged::<Option<f32>>("uncertainty")
            .iter()
            .all(Option::is_none)
    );
}

#[test]
fn long_sentences_empty_words_and_other_tokenizers_lose_no_word() {
    let lab = Lab::new();
    let mut words = ["Ines", "sailed", "to", "Orm", ""].repeat(90);
    words.push("<s>");
    let mut tags = ["B-PER", "O", "O", "B-LOC", "O"].repeat(90);
    tags.push("O");
    lab.write(
        "long.jsonl",
        &serde_json::json!({ "tokens": words, "tags": tags }).to_string(),
    );
    // A copy of a dev or test file would be left out of the training text.
    lab.write(
        "held.jsonl",
        &lab.read("long.jsonl").replacen('{', "{\"id\":1,", 1),
    );
    lab.encoder("encoder-b", 1, ["Orm", "Ines", "to"]);
    let splits = ["train=long", "gold=long", "dev=held", "test=held"]
        .map(|split| format!("--set corpus.{split}.jsonl"))
        .join(" ");
    lab.run(&format!("{splits} --set self_train.steps=1"));
    assert_eq!(
        BTreeSet::from_iter(lab.logged::<usize>("word_index")),
        (0..451).collect()
    );
    assert_eq!(lab.logged::<usize>("word_index").len(), 2 * 451);
    assert_eq!(
        (lab.metrics()["gold"].as_u64(), lab.metrics()["f1"].as_f64()),
        (Some(180), Some(100.0))
    );
}

#[test]
fn denoise_explains_each_weight_and_warm_up_learns_from_its_table() {
    let lab = Lab::new();
    lab.write(
        "train.txt",
        &(lab.read("train.txt") + "Rain fell on New Orm .\n"),
    );
    lab.write("names.tsv", &format!("{NAMES}Rain\tPER\n"));
    let run = |options: &str| {
        lab.run(&format!(
            "--until warm_up_b --set corpus.gold=false --set warm_up.steps=4 {options}"
        ))
    };
    let weights = || std::fs::read(lab.artifact("warm_up_b/model/model.safetensors")).unwrap();
    run("--set denoise.balance=0");
    let last = |column| {
        let all = lab.column::<String>("denoise/labels.parquet", column);
        all[all.len() - 6..].join(" ")
    };
    assert_eq!(last("distant_tag"), "B-PER O O O B-LOC O");
    assert_eq!(last("tag"), "O O O O B-LOC O");
    assert_eq!(
        last("reason"),
        "common_word outside outside unmatched_name partial_match outside"
    );
    assert!(
        lab.column::<f32>("denoise/labels.parquet", "weight")
            .ends_with(&[0.6, 0.6, 0.6, 0.2, 0.2, 0.6])
    );

    // A setting of `denoise` means the same on a warm-up, and on one that reads the matches themselves.
    let before = weights();
    run("--set denoise.balance=0 --set denoise.outside_weight=0.1");
    let after = weights();
    assert!(after != before);
    for options in [
        "--set denoise.balance=0 --set warm_up.outside_weight=0.1",
        "--set warm_up.balance=0 --set warm_up.outside_weight=0.1 --set warm_up_b.inputs.labels=match.labels",
    ] {
        assert!(run(options).contains("warm_up_b"));
        assert!(weights() == after, "{options}");
    }
}

#[test]
fn published_methods_have_none_of_our_additions_and_no_key_for_what_they_ignore() {
    let lab = Lab::new();
    lab.edit(
        "tiny.toml",
        "\"recipes/censor\"",
        "[\"recipes/censor\", \"recipes/jocor\"]",
    );
    lab.run("--until self_train --set warm_up.steps=4 --set self_train.steps=1");
    let parameters = |stage| {
        let manifest = lab.read(&format!("artifacts/tiny/{stage}/manifest.json"));
        manifest.parse::<serde_json::Value>().unwrap()["parameters"].clone()
    };
    assert!(parameters("warm_up_a")["depth"].is_null());
    assert_eq!(parameters("warm_up_b")["backwards"], false);
    assert_eq!(parameters("warm_up_b")["q"], 0.0);
    assert!(
        lab.column::<f32>("denoise/labels.parquet", "weight")
            .iter()
            .all(|&weight| weight == 1.0)
    );

    let status = |setting| {
        let options =
            format!("--set warm_up.steps=4 --set self_train.steps=1 --set self_train.{setting}");
        lab.plan(&options)["self_train"].clone()
    };
    assert!(status("delta=0.9").starts_with("cached"));
    assert!(status("forget_rate=0.5").starts_with("run"));
}

#[test]
fn a_collapsed_model_is_passed_over_and_with_no_other_nothing_is_exported() {
    let lab = Lab::new();
    let unlabelled = "--until export --set corpus.dev=false";
    let ruinous =
        format!("{unlabelled} --set self_train.learning_rate=1 --set self_train.steps=60");
    let table = lab.ok(&format!("run tiny.toml {ruinous}"));
    let record = lab.read("artifacts/tiny/self_train/model/training.json");
    assert!(table.contains("the first has collapsed"), "{table}{record}");
    lab.write("new.txt", "Ana Velm sailed to Orm .\n");
    let tagged = lab.json("tag artifacts/tiny/export new.txt");
    assert_eq!(
        tagged["tags"],
        serde_json::json!(["B-PER", "I-PER", "O", "O", "B-LOC", "O"])
    );

    let only = "--set export.inputs.models=[\"warm_up_b.model\"] --set warm_up_b.learning_rate=0.5";
    lab.fails(
        &format!("run tiny.toml {unlabelled} {only}"),
        1,
        &["has collapsed", "learning_rate"],
    );
}

#[test]
fn exported_weights_are_as_readable_as_the_other_files() {
    let lab = Lab::new();
    lab.run("--until export --set warm_up.steps=2 --set self_train.steps=1");
    let mode = |file| {
        lab.artifact("export")
            .join(file)
            .metadata()
            .unwrap()
            .permissions()
    };
    assert_eq!(mode("model.safetensors"), mode("config.json"));
}

#[test]
fn a_roberta_that_does_not_state_its_padding_id_keeps_its_positions() {
    let lab = Lab::new();
    let weights = || {
        assert!(
            lab.run("--until warm_up_b --set warm_up.steps=2")
                .contains("warm_up_b")
        );
        std::fs::read(lab.artifact("warm_up_b/model/model.safetensors")).unwrap()
    };
    let stated = weights();
    lab.edit("encoder-b/config.json", "\"pad_token_id\": 1,", "");
    assert!(weights() == stated);
}
