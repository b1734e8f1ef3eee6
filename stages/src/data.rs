//! The types of the data that passes between stages.

pub const TEXT: &str = "text";
pub const LABELS: &str = "labels";
pub const NAMES: &str = "names";
pub const ENTRIES: &str = "entries";
pub const LINKER: &str = "linker";
pub const PIECES: &str = "pieces";
pub const MODEL: &str = "model";
pub const TAGGER: &str = "tagger";
pub const LOG: &str = "log";
pub const MENTIONS: &str = "mentions";
pub const PREDICTIONS: &str = "predictions";
pub const TYPES: &str = "types";
pub const SCORES: &str = "scores";
pub const TABLE: &str = "table";
