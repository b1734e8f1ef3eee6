//! The pipelines and the demo corpus, embedded so that an installed program runs them anywhere.

use dsner_engine::Builtins;
use include_dir::include_dir;

pub static BUILTINS: Builtins = Builtins(&[
    (
        "pipelines",
        include_dir!("$CARGO_MANIFEST_DIR/../../pipelines"),
    ),
    (
        "data/demo",
        include_dir!("$CARGO_MANIFEST_DIR/../../data/demo"),
    ),
]);
