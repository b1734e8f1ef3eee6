//! How Rust values become Arrow columns, and back.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, LargeStringArray, ListArray, PrimitiveArray,
};
use arrow::datatypes::{ArrowPrimitiveType, Float32Type, Float64Type, Int64Type};

type Native<T> = <T as ArrowPrimitiveType>::Native;

/// A value that a column can be made of.
///
/// Integers are all stored as `Int64`, because subtracting unsigned columns in pandas wraps around.
pub trait ToColumn: Sized {
    #[doc(hidden)]
    fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef;
}

/// A value that a column can be read as. `&str` borrows from the table, so it costs no allocation.
pub trait FromColumn<'a>: Sized {
    /// What a null reads as, if this type has room for one.
    #[doc(hidden)]
    fn null() -> Option<Self> {
        None
    }

    /// `None` if the array is of another type, or holds a number out of range.
    #[doc(hidden)]
    fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>>;
}

pub(super) fn values<'a, T: FromColumn<'a>>(array: &'a dyn Array) -> Result<Vec<T>> {
    let wanted = std::any::type_name::<T>();
    T::from_array(array)
        .with_context(|| {
            format!(
                "its {} values cannot be read as {wanted}",
                array.data_type()
            )
        })?
        .map(|value| {
            value
                .or_else(T::null)
                .with_context(|| format!("a null cannot be read as {wanted}"))
        })
        .collect()
}

impl<T: ToColumn> ToColumn for Option<T> {
    fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        T::to_array(values.map(Option::flatten))
    }
}

impl<'a, T: FromColumn<'a>> FromColumn<'a> for Option<T> {
    fn null() -> Option<Self> {
        Some(None)
    }

    fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        Some(T::from_array(array)?.map(Some))
    }
}

/// A number stored as `$arrow`, alone or in lists. `$fits` says whether a stored one can be read.
macro_rules! number {
    ($rust:ty, $arrow:ty, $fits:expr) => {
        impl ToColumn for $rust {
            fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                let stored = values.map(|value| value.map(|n| n as Native<$arrow>));
                Arc::new(stored.collect::<PrimitiveArray<$arrow>>())
            }
        }

        impl<'a> FromColumn<'a> for $rust {
            fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
                let array = array.as_primitive_opt::<$arrow>()?;
                let fits = array.iter().flatten().all($fits);
                fits.then(|| array.iter().map(|value| value.map(|n| n as $rust)))
            }
        }

        impl ToColumn for &[$rust] {
            fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                let lists = values.map(|list| Some(list?.iter().map(|&n| Some(n as _))));
                Arc::new(ListArray::from_iter_primitive::<$arrow, _, _>(lists))
            }
        }

        impl ToColumn for Vec<$rust> {
            fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                let lists = values.map(|list| Some(list?.into_iter().map(|n| Some(n as _))));
                Arc::new(ListArray::from_iter_primitive::<$arrow, _, _>(lists))
            }
        }

        impl<'a> FromColumn<'a> for Vec<$rust> {
            fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
                let lists = array.as_list_opt::<i32>()?;
                let items = values::<$rust>(lists.values()).ok()?;
                let rows = lists.value_offsets().windows(2).enumerate();
                Some(rows.map(move |(row, ends)| {
                    lists
                        .is_valid(row)
                        .then(|| items[ends[0] as usize..ends[1] as usize].to_vec())
                }))
            }
        }
    };
}

number!(u32, Int64Type, |n| u32::try_from(n).is_ok());
number!(usize, Int64Type, |n| usize::try_from(n).is_ok());
number!(i64, Int64Type, |_| true);
number!(f32, Float32Type, |_| true);
number!(f64, Float64Type, |_| true);

impl ToColumn for bool {
    fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        Arc::new(BooleanArray::from(values.collect::<Vec<_>>()))
    }
}

impl<'a> FromColumn<'a> for bool {
    fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        Some(array.as_boolean_opt()?.iter())
    }
}

macro_rules! string {
    ($($rust:ty),*) => {$(
        impl ToColumn for $rust {
            fn to_array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                Arc::new(values.collect::<LargeStringArray>())
            }
        }
    )*};
}

string!(&str, &String, String);

impl<'a> FromColumn<'a> for &'a str {
    fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        Some(array.as_string_opt::<i64>()?.iter())
    }
}

impl<'a> FromColumn<'a> for String {
    fn from_array(array: &'a dyn Array) -> Option<impl Iterator<Item = Option<Self>>> {
        Some(<&str>::from_array(array)?.map(|value| value.map(str::to_owned)))
    }
}
