//! Names a stretch of work for a tool that has put NVTX's functions in the process, as the
//! stand-in runtime of `tests/cuda` does. Without one, a range does nothing.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_int},
    marker::PhantomData,
    sync::LazyLock,
};

use libloading::os::unix::Library;

struct Nvtx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
}

static NVTX: LazyLock<Option<Nvtx>> = LazyLock::new(|| {
    let process = Library::this();
    // SAFETY: the fields have the signatures of `nvToolsExt.h`.
    unsafe {
        Some(Nvtx {
            push: *process.get("nvtxRangePushA").ok()?,
            pop: *process.get("nvtxRangePop").ok()?,
        })
    }
});

/// Ends its range when dropped. Ranges nest within a thread, so it cannot be sent to another.
#[must_use]
pub struct Range(PhantomData<*const ()>);

pub fn range(name: &CStr) -> Range {
    if let Some(nvtx) = &*NVTX {
        // SAFETY: NVTX copies the name.
        unsafe { (nvtx.push)(name.as_ptr()) };
    }
    Range(PhantomData)
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Some(nvtx) = &*NVTX {
            // SAFETY: this ends the range that `range` began on this thread.
            unsafe { (nvtx.pop)() };
        }
    }
}
