//! A small reader for each format.

pub mod brat;
pub mod columns;
pub mod conllu;
pub mod csv;
mod gliner;
mod label_studio;
pub mod layout;
pub mod lines;
pub mod named_rows;
pub mod parquet;
mod plain_fields;
pub mod pubtator;
mod spacy;
mod values;
mod word_rows;
mod wrench;
