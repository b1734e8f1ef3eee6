//! `include_dir!` notices an edited file by itself, but not a new one.

fn main() {
    println!("cargo:rerun-if-changed=../../pipelines");
    println!("cargo:rerun-if-changed=../../data/demo");
}
