//! Where tensors live and which number type they are computed in.
//!
//! Choosing a device creates no CUDA context; the first tensor on it does. So the driver of a run
//! can choose for its stages and leave each GPU to them.

mod choice;
mod cuda_driver;
mod libtorch;
mod nvtx;
mod out_of_memory;
mod process;
mod support;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor, kind::Element};

pub use self::{
    choice::Device,
    nvtx::{Range, range},
    out_of_memory::{catch_out_of_memory, explain_out_of_memory},
    process::claim_process,
};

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
        let (device, has_bf16) = match device.resolve()? {
            Device::Cuda(index) => {
                process::prepare_for_cuda();
                (tch::Device::Cuda(index), choice::card(index)?.has_bf16())
            }
            _ => (tch::Device::Cpu, cpu_has_bf16()),
        };
        let bf16 = match precision {
            Precision::Auto => has_bf16,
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
