//! Settings that hold for a whole process, and so are made only where it is dsner's own.

use std::{panic, sync::Once};

use crate::{libtorch, out_of_memory};

static CLAIMED: Once = Once::new();

/// Declares that this process is dsner's alone: a command, or a stage.
///
/// The allocator then keeps freed memory, running out of memory prints no panic, and libtorch is
/// made deterministic once a GPU is chosen. A program that embeds dsner, and may use libtorch
/// itself, keeps its own settings unless it calls this.
pub fn claim_process() {
    CLAIMED.call_once(|| {
        keep_freed_memory();
        let default = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            match panic.payload_as_str().and_then(out_of_memory::report) {
                Some(report) => tracing::info!("libtorch: {report}"),
                None => default(panic),
            }
        }));
    });
}

pub(crate) fn prepare_for_cuda() {
    static LOADED: Once = Once::new();
    static CONFIGURED: Once = Once::new();
    LOADED.call_once(|| {
        if let Err(error) = libtorch::load_nvrtc_builtins() {
            tracing::warn!("CUDA kernels that are compiled at run time may fail: {error:#}");
        }
    });
    if CLAIMED.is_completed() {
        CONFIGURED.call_once(libtorch::configure_cuda);
    }
}

/// Makes the allocator reuse large blocks. By default it returns each activation to the system
/// and pays a page fault per 4 KiB to get it back.
#[allow(unsafe_code)]
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` only sets allocator thresholds, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}
