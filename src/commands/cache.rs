//! `runs` and `gc`.

use anyhow::Result;
use dsner::BUILTINS;
use dsner_engine::{Pipeline, Store};

use super::print;
use crate::arguments::{Gc, Runs};

pub fn runs(arguments: Runs) -> Result<()> {
    let store = Store::open(arguments.cache.artifacts)?;
    if let Some(id) = arguments.forget {
        store.forget(&id)?;
        return print(format!(
            "forgot run {id}; `dsner gc` frees what only it used"
        ));
    }
    let name = arguments
        .pipeline
        .map(|pipeline| Pipeline::name_of(pipeline, BUILTINS))
        .transpose()?;
    print(store.runs(name.as_deref())?)
}

pub fn gc(arguments: Gc) -> Result<()> {
    print(Store::open(arguments.cache.artifacts)?.gc(arguments.keep, arguments.dry_run)?)
}
