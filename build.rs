//! Links libtorch so that the binary finds it without `LD_LIBRARY_PATH` and keeps its CUDA half.

use std::{env, fs, path::Path};

const TORCH_VERSION: &str = "2.11.0";

fn main() {
    let lib = env::var("DEP_TCH_LIBTORCH_LIB").expect("torch-sys exports its library folder");
    check_version(Path::new(&lib));
    println!("cargo:rerun-if-env-changed=DEP_TCH_LIBTORCH_LIB");
    println!("cargo:rustc-link-arg=-Wl,-rpath,{lib}");
    // No symbol of libtorch itself is called, so the linker would drop it, and with it
    // libtorch_cuda: every run would then be on the CPU without a word.
    println!("cargo:rustc-link-arg=-Wl,--no-as-needed");
    println!("cargo:rustc-link-arg=-ltorch");
}

/// torch-sys checks the version of a libtorch archive but not of a wheel. Both have this header.
fn check_version(lib: &Path) {
    let header = lib.join("../include/torch/headeronly/version.h");
    let text = fs::read_to_string(header).unwrap_or_default();
    assert!(
        text.contains(&format!("\"{TORCH_VERSION}\"")),
        "{} does not hold PyTorch {TORCH_VERSION}; unset LIBTORCH and run `just setup`",
        lib.display()
    );
}
