//! `bench`, the product's side of `benches/bench.py`.

use std::{fs, path::Path};

use anyhow::Result;
use dsner_device::Device;
use dsner_stages::bench::measure;

use super::print;

pub fn bench(request: &Path, device: Device) -> Result<()> {
    let request = serde_json::from_slice(&fs::read(request)?)?;
    print(serde_json::to_string(&measure(&request, device)?)?)
}
