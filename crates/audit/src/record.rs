//! Rows that are both JSON objects and rows of a Parquet table.

/// Declares a serialisable struct, and `table` to make one column of each field.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl $name {
            pub fn table(rows: &[Self]) -> dsner_corpus::table::Table {
                dsner_corpus::table::Table::new()
                    $(.with(stringify!($field).trim_start_matches("r#"), rows.iter().map(|row| row.$field.clone())))*
            }
        }
    };
}

pub(crate) use record;
