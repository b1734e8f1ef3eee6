//! Tensors as plain memory, for the code that computes outside libtorch.

#![allow(unsafe_code)]

use std::ops::Range;

use tch::{Device, Kind, Tensor};

const HUGE_PAGE: usize = 2 << 20;

/// Room for a flat buffer, in huge pages where Linux grants them: each step walks through all of it.
pub fn flat_buffer(count: usize, kind: Kind, device: Device) -> Tensor {
    let buffer = Tensor::empty([count as i64], (kind, device));
    #[cfg(target_os = "linux")]
    if device == Device::Cpu {
        let skipped = buffer.data_ptr().align_offset(HUGE_PAGE);
        let length = (count * kind.elt_size_in_bytes()).saturating_sub(skipped);
        // SAFETY: the range lies within the buffer, and the advice changes no content.
        unsafe {
            libc::madvise(
                buffer.data_ptr().wrapping_add(skipped),
                length,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    buffer
}

/// An element type for which every bit pattern is valid. `u16` holds a bf16.
pub trait Plain {
    const KIND: Kind;
}

impl Plain for f32 {
    const KIND: Kind = Kind::Float;
}

impl Plain for i64 {
    const KIND: Kind = Kind::Int64;
}

impl Plain for u16 {
    const KIND: Kind = Kind::BFloat16;
}

fn checked_pointer<T: Plain>(tensor: &Tensor) -> *mut T {
    assert!(tensor.device() == Device::Cpu && tensor.kind() == T::KIND);
    assert!(tensor.is_contiguous() && tensor.numel() > 0);
    tensor.data_ptr().cast()
}

/// # Safety
/// While the slice lives, nothing may write the tensor's storage, which other tensors may share.
pub unsafe fn elements<T: Plain>(tensor: &Tensor) -> &[T] {
    // SAFETY: the tensor is contiguous host memory of this type, and outlives the slice.
    unsafe { std::slice::from_raw_parts(checked_pointer(tensor), tensor.numel()) }
}

/// # Safety
/// While the slice lives, nothing else may read or write these elements. `&mut` does not show that,
/// since tensors share their storage.
pub unsafe fn elements_mut<T: Plain>(tensor: &mut Tensor) -> &mut [T] {
    // SAFETY: as above.
    unsafe { std::slice::from_raw_parts_mut(checked_pointer(tensor), tensor.numel()) }
}

/// Whether no two of these contiguous tensors share an element.
pub fn are_disjoint<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> bool {
    let addresses = |tensor: &Tensor| {
        let start = tensor.data_ptr().addr();
        start..start + tensor.numel() * tensor.kind().elt_size_in_bytes()
    };
    let mut ranges: Vec<Range<usize>> = tensors.into_iter().map(addresses).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.windows(2).all(|pair| pair[0].end <= pair[1].start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_of_one_buffer_are_disjoint_unless_they_overlap() {
        let flat = flat_buffer(10, Kind::Float, Device::Cpu);
        let head = flat.narrow(0, 0, 5);
        assert!(are_disjoint([&flat.narrow(0, 5, 5), &head]));
        assert!(!are_disjoint([&flat.narrow(0, 4, 5), &head]));
    }
}
