//! From the name of a device to one that this machine can use.

use std::{
    fmt,
    str::FromStr,
    sync::{LazyLock, Once},
};

use anyhow::{Context, Result, anyhow, bail};

use crate::{
    cuda_driver::{self, Card, Driver, Unavailable},
    support::Build,
};

static DRIVER: LazyLock<Result<Driver, Unavailable>> = LazyLock::new(cuda_driver::probe);

/// A device as the user names it: `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Auto,
    Cpu,
    Cuda(usize),
}

impl Device {
    /// The GPUs that this name allows. For `auto` they are all the usable ones, but those without
    /// bf16 only if none has it: a stage's precision is settled before it is lent a GPU.
    pub fn gpus(self) -> Vec<Self> {
        match self {
            Self::Auto => {
                let count = DRIVER.as_ref().map_or(0, |driver| driver.cards.len());
                let usable = (0..count).filter(|&index| card(index).is_ok());
                let (newer, older): (Vec<_>, _) =
                    usable.partition(|&index| card(index).is_ok_and(Card::has_bf16));
                let chosen = if newer.is_empty() { older } else { newer };
                chosen.into_iter().map(Self::Cuda).collect()
            }
            Self::Cpu => Vec::new(),
            Self::Cuda(_) => vec![self],
        }
    }

    /// Replaces `auto` by what this machine has, and refuses a GPU that cannot be used.
    pub fn resolve(self) -> Result<Self> {
        match self {
            Self::Auto => Ok(self.gpus().first().copied().unwrap_or_else(|| {
                explain_the_cpu();
                Self::Cpu
            })),
            Self::Cpu => Ok(self),
            Self::Cuda(index) => card(index)
                .map(|_| self)
                .with_context(|| format!("device {self} is not available")),
        }
    }
}

/// The GPU of this number, or why libtorch cannot compute on it.
pub(crate) fn card(index: usize) -> Result<&'static Card> {
    let driver = DRIVER
        .as_ref()
        .map_err(|reason| anyhow!("{reason}. Check `nvidia-smi`, or pass `--device cpu`"))?;
    let card = driver.cards.get(index).with_context(|| {
        format!(
            "the last visible GPU is cuda:{}",
            driver.cards.len().saturating_sub(1)
        )
    })?;
    Build::linked().check(driver.version, card)?;
    Ok(card)
}

/// Says once why `auto` is the CPU: as a warning where there seems to be a GPU.
fn explain_the_cpu() {
    static SAID: Once = Once::new();
    SAID.call_once(|| match (&*DRIVER, card(0)) {
        (Err(reason @ (Unavailable::NoDriver | Unavailable::NoCard)), _) => {
            tracing::info!("using the CPU, as {reason}");
        }
        (_, Err(reason)) => tracing::warn!("using the CPU, as {reason}"),
        (_, Ok(_)) => {}
    });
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
}
