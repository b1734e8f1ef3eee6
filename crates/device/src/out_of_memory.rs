//! Turns libtorch's failure to allocate, a panic with a C++ backtrace, into an error with advice.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};

const GENERAL_ADVICE: &str = "free some (`nvidia-smi` shows what holds a GPU's), or use a smaller \
                              encoder or another `--device`";

/// How libtorch's two allocators, the CUDA runtime, cuBLAS and cuDNN each say it.
const SIGNS: [&str; 6] = [
    "CUDA out of memory",
    "DefaultCPUAllocator: can't allocate memory",
    "CUDA error: out of memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
];

/// The line of a message that says that memory ran out, if one does.
pub(crate) fn report(message: &str) -> Option<&str> {
    let start = SIGNS.iter().find_map(|sign| message.find(sign))?;
    // A panic from `unwrap` has its line breaks escaped.
    message[start..].split(['\n', '\\']).next()
}

/// Runs `work`, turning a lack of memory into an error that ends with `advice`.
pub fn explain_out_of_memory<T>(advice: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let explained = || anyhow!("the device ran out of memory: {advice}");
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Err(error)) if report(&format!("{error:#}")).is_some() => Err(explained()),
        Ok(result) => result,
        Err(payload) => match payload.downcast_ref::<String>() {
            Some(message) if report(message).is_some() => Err(explained()),
            _ => panic::resume_unwind(payload),
        },
    }
}

/// The same, with advice that fits any work. An explanation given within `work` stands.
pub fn catch_out_of_memory<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    explain_out_of_memory(GENERAL_ADVICE, work)
}

#[cfg(test)]
mod tests {
    use tch::{Tensor, kind::FLOAT_CPU};

    use super::*;

    #[test]
    fn a_failed_allocation_names_the_setting_to_lower() {
        let panics = || Ok(Tensor::empty([1 << 58], FLOAT_CPU));
        let fails = || Ok(Tensor::f_empty([1 << 58], FLOAT_CPU)?);
        for work in [panics, fails] as [fn() -> _; 2] {
            let error = catch_out_of_memory(|| explain_out_of_memory("lower batch_size", work));
            assert!(error.unwrap_err().to_string().ends_with("lower batch_size"));
        }
    }

    #[test]
    #[should_panic(expected = "negative dimension")]
    fn another_panic_goes_on() {
        let _ = catch_out_of_memory(|| Ok(Tensor::empty([-1], FLOAT_CPU)));
    }
}
