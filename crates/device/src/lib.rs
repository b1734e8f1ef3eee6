//! Where tensors live and which number type they are computed in.

use std::{
    fmt,
    panic::{self, AssertUnwindSafe},
    process::Command,
    str::FromStr,
    sync::LazyLock,
};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tch::{Cuda, Kind, Tensor, kind::Element};

/// A device as the user names it: `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Auto,
    Cpu,
    Cuda(usize),
}

impl Device {
    /// The GPUs that this name allows: for `auto`, all of them.
    pub fn gpus(self) -> Vec<Self> {
        match self {
            Self::Auto => (0..Cuda::device_count() as usize).map(Self::Cuda).collect(),
            Self::Cpu => Vec::new(),
            Self::Cuda(_) => vec![self],
        }
    }

    /// Replaces `auto` by what this machine has, and refuses a GPU that it lacks.
    pub fn resolve(self) -> Result<Self> {
        match self {
            Self::Auto if Cuda::is_available() => Ok(Self::Cuda(0)),
            Self::Auto | Self::Cpu => Ok(Self::Cpu),
            Self::Cuda(index) => {
                let count = Cuda::device_count() as usize;
                ensure!(
                    index < count,
                    "device {self} is not available: this machine has {count} usable CUDA \
                     devices. Check `nvidia-smi`, or pass `--device cpu`"
                );
                Ok(self)
            }
        }
    }
}

impl FromStr for Device {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("cuda:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            (_, Some(Ok(index))) => Ok(Self::Cuda(index)),
            _ => bail!("expected auto, cpu, cuda or cuda:N"),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

/// The number type of the matrix products. Master weights are fp32 under either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// bf16 where the hardware multiplies it natively; elsewhere it is slower than fp32.
    #[default]
    Auto,
    Bf16,
    Fp32,
}

/// A device that exists, with the number type to compute in.
#[derive(Clone, Copy, Debug)]
pub struct Compute {
    pub device: tch::Device,
    pub kind: Kind,
}

impl Compute {
    /// The reference that other devices and precisions are compared with.
    pub const CPU_FP32: Self = Self {
        device: tch::Device::Cpu,
        kind: Kind::Float,
    };

    pub fn new(device: Device, precision: Precision) -> Result<Self> {
        keep_freed_memory();
        let device = match device.resolve()? {
            Device::Cuda(index) => tch::Device::Cuda(index),
            _ => tch::Device::Cpu,
        };
        let bf16 = match precision {
            Precision::Auto if device.is_cuda() => gpus_have_bf16(),
            Precision::Auto => cpu_has_bf16(),
            Precision::Bf16 => true,
            Precision::Fp32 => false,
        };
        Ok(Self {
            device,
            kind: if bf16 { Kind::BFloat16 } else { Kind::Float },
        })
    }

    pub fn precision_name(self) -> &'static str {
        if self.kind == Kind::BFloat16 {
            "bf16"
        } else {
            "fp32"
        }
    }

    /// Copies values to the device without waiting for its queue to drain.
    pub fn upload<T: Element>(self, values: &[T]) -> Tensor {
        Tensor::from_slice(values).to_device_(self.device, T::KIND, true, false)
    }
}

/// tch cannot ask a GPU's generation, so the driver's tool does. Where that is absent, the GPU counts as recent.
fn gpus_have_bf16() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
        let listed = Command::new("nvidia-smi").args(query).output();
        listed.map_or(true, |listed| {
            are_ampere_or_later(&String::from_utf8_lossy(&listed.stdout))
        })
    });
    *ANSWER
}

/// `capabilities` has a line for each GPU.
fn are_ampere_or_later(capabilities: &str) -> bool {
    capabilities
        .lines()
        .filter_map(|line| line.trim().parse::<f32>().ok())
        .all(|capability| capability >= 8.0)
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

fn cpu_has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Copies a tensor to the host, flattened. This waits for the device.
pub fn download<T: Element + Copy>(tensor: &Tensor) -> Vec<T> {
    let mut values = vec![T::ZERO; tensor.numel()];
    let count = values.len();
    tensor.to_kind(T::KIND).copy_data(&mut values, count);
    values
}

/// Runs `work`, turning libtorch's out-of-memory panic into an error that ends with `advice`.
pub fn explain_out_of_memory<T>(advice: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map_or("", String::as_str);
        if message.contains("out of memory") || message.contains("can't allocate memory") {
            bail!("the device ran out of memory: {advice}");
        }
        panic::resume_unwind(payload)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_names_read_back() {
        for name in ["auto", "cpu", "cuda:3"] {
            assert_eq!(name.parse::<Device>().unwrap().to_string(), name);
        }
        assert!("cuda:x".parse::<Device>().is_err());
    }

    #[test]
    fn one_old_gpu_rules_out_bf16() {
        assert!(are_ampere_or_later("8.0\n10.0\n"));
        assert!(!are_ampere_or_later("9.0\n7.5\n"));
    }

    #[test]
    fn a_failed_allocation_names_the_setting_to_lower() {
        let too_large = || Ok(Tensor::empty([1 << 58], (Kind::Float, tch::Device::Cpu)));
        let error = explain_out_of_memory("lower batch_size", too_large).unwrap_err();
        assert!(error.to_string().ends_with("lower batch_size"));
    }
}
