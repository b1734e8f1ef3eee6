//! Settings that each part of training declares for itself, and that users write in one flat table.
//!
//! Serde's `flatten` would join them too, but it loses line numbers and the errors for unknown keys.

use std::{
    fmt,
    ops::{Bound, RangeBounds},
};

pub use serde;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, MapAccess, Visitor},
    ser::SerializeMap,
};

/// Which values unset settings take. Each builds on the one before.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Defaults {
    /// The method as published. These are the values that [`settings!`] declares.
    Plain,
    /// With savings that make it affordable on a CPU.
    Light,
    /// With dsner's own additions too.
    Tuned,
}

/// Implemented by [`settings!`].
pub trait Settings: Default {
    fn keys() -> Vec<&'static str>;

    /// Takes the value of `key` from `map`, if the key is one of these.
    fn read<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error>;

    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;

    /// Takes from `defaults` each setting that is not among the `given` keys.
    fn fill(&mut self, defaults: Self, given: &[String]);
}

/// Declares a struct of settings with their plain defaults. The keys of the structs in `includes`
/// count as its own.
#[macro_export]
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty = $default:expr,)* }
        $(includes { $($group:ident: $group_type:ty,)* })?
    ) => {
        $(#[$attribute])*
        pub struct $name {
            $($(#[$doc])* pub $key: $type,)*
            $($(pub $group: $group_type,)*)?
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* $($($group: Default::default(),)*)? }
            }
        }

        const _: () = {
            use $crate::settings::{Settings, serde::{de::MapAccess, ser::SerializeMap}};

            impl Settings for $name {
                fn keys() -> Vec<&'static str> {
                    [vec![$(stringify!($key)),*] $($(, <$group_type>::keys())*)?].concat()
                }

                fn read<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error> {
                    match key {
                        $(stringify!($key) => self.$key = map.next_value()?,)*
                        _ => return Ok($($(self.$group.read(key, map)? ||)*)? false),
                    }
                    Ok(true)
                }

                fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                    $(map.serialize_entry(stringify!($key), &self.$key)?;)*
                    $($(self.$group.write(map)?;)*)?
                    Ok(())
                }

                fn fill(&mut self, defaults: Self, given: &[String]) {
                    $(if !given.iter().any(|key| key == stringify!($key)) {
                        self.$key = defaults.$key;
                    })*
                    $($(self.$group.fill(defaults.$group, given);)*)?
                }
            }
        };
    };
}

/// Makes [`Settings`] one table for serde. `$defaults` gets what the table gave, and returns the
/// values for what it did not.
#[macro_export]
macro_rules! settings_table {
    ($name:ident, $defaults:expr) => {
        const _: () = {
            use $crate::settings::{
                Settings,
                serde::{self, ser::SerializeMap},
            };

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(
                    &self,
                    serializer: S,
                ) -> Result<S::Ok, S::Error> {
                    let mut map = serializer.serialize_map(None)?;
                    self.write(&mut map)?;
                    map.end()
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(
                    deserializer: D,
                ) -> Result<Self, D::Error> {
                    static KEYS: std::sync::LazyLock<Vec<&str>> =
                        std::sync::LazyLock::new($name::keys);
                    $crate::settings::deserialize(deserializer, &KEYS, $defaults)
                }
            }
        };
    };
}

/// # Panics
/// If two included structs declare one key.
pub fn deserialize<'de, T: Settings, D: Deserializer<'de>>(
    deserializer: D,
    keys: &'static [&'static str],
    defaults: fn(&T) -> T,
) -> Result<T, D::Error> {
    struct TableVisitor<T>(&'static [&'static str], fn(&T) -> T);

    impl<'de, T: Settings> Visitor<'de> for TableVisitor<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a table of settings")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<T, M::Error> {
            let (mut settings, mut given) = (T::default(), Vec::new());
            while let Some(key) = map.next_key::<String>()? {
                if !settings.read(&key, &mut map)? {
                    return Err(Error::unknown_field(&key, self.0));
                }
                given.push(key);
            }
            settings.fill(self.1(&settings), &given);
            Ok(settings)
        }
    }

    for (at, key) in keys.iter().enumerate() {
        assert!(!keys[..at].contains(key), "two settings are named `{key}`");
    }
    deserializer.deserialize_struct("Settings", keys, TableVisitor(keys, defaults))
}

/// The range in which a setting must lie.
pub struct Limit {
    pub key: &'static str,
    pub value: f64,
    pub range: (Bound<f64>, Bound<f64>),
}

pub fn limit(key: &'static str, value: f64, range: impl RangeBounds<f64>) -> Limit {
    let range = (range.start_bound().cloned(), range.end_bound().cloned());
    Limit { key, value, range }
}

/// The keys of each row whose condition holds.
pub fn keys_where(rows: &[(bool, &[&'static str])]) -> Vec<&'static str> {
    let holding = rows.iter().filter(|(holds, _)| *holds);
    holding.flat_map(|(_, keys)| keys.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    settings! {
        pub struct Inner {
            rate: f64 = 0.0,
            cycle: Option<usize> = None,
        }
    }

    settings! {
        pub struct Outer {
            defaults: Defaults = Defaults::Tuned,
        }
        includes { inner: Inner, }
    }

    settings_table!(Outer, |given: &Outer| {
        let mut defaults = Outer::default();
        if given.defaults == Defaults::Tuned {
            defaults.inner = Inner {
                rate: 0.5,
                cycle: Some(3),
            };
        }
        defaults
    });

    #[test]
    fn given_keys_win_over_the_defaults_that_the_table_names() {
        let resolve = |table| to_value(from_value::<Outer>(table).unwrap()).unwrap();
        assert_eq!(
            resolve(json!({ "cycle": null })),
            json!({ "defaults": "tuned", "rate": 0.5, "cycle": null })
        );
        assert_eq!(
            resolve(json!({ "cycle": 2, "defaults": "plain" })),
            json!({ "defaults": "plain", "rate": 0.0, "cycle": 2 })
        );
        assert!(from_value::<Outer>(json!({ "rat": 1 })).is_err());
    }
}
