//! Which drivers and cards each wheel of PyTorch 2.11 serves, and what to install otherwise.

use anyhow::{Result, bail, ensure};

use crate::cuda_driver::{Card, Version};

const TURING: Version = Version(7, 5);
const BLACKWELL: Version = Version(10, 0);
/// The CUDA versions that PyTorch publishes wheels for, in the order in which they are suggested.
const WHEELS: [Version; 3] = [Version(13, 0), Version(12, 6), Version(12, 8)];

/// A build of libtorch, by the CUDA that it was compiled with.
pub(crate) struct Build(Option<Version>);

impl Build {
    pub fn linked() -> Self {
        let version = || Version::of_cuda(tch::utils::version_cudart() as i32);
        Self(tch::utils::has_cudart().then(version))
    }

    /// Refuses a card or a driver on which this build would fail at its first kernel.
    pub fn check(&self, driver: Version, card: &Card) -> Result<()> {
        let (name, capability) = (&card.name, card.capability);
        let Some(cuda) = self.0 else {
            bail!(
                "this PyTorch was built without CUDA, so it cannot use the {name}. {}",
                remedy(driver, card)
            );
        };
        ensure!(
            has_kernels(cuda, capability),
            "the {name} has compute capability {capability}, for which this PyTorch (CUDA {cuda}) \
             has no kernels. {}",
            remedy(driver, card)
        );
        ensure!(
            runs_on(cuda, driver),
            "the NVIDIA driver serves CUDA {driver}, and this PyTorch (CUDA {cuda}) needs driver \
             {} or later. {}",
            oldest_driver(cuda),
            remedy(driver, card)
        );
        Ok(())
    }
}

fn has_kernels(cuda: Version, capability: Version) -> bool {
    if cuda < Version(12, 8) {
        (Version(5, 0)..BLACKWELL).contains(&capability)
    } else {
        capability >= TURING
    }
}

/// A driver serves every CUDA of its own major version.
fn runs_on(cuda: Version, driver: Version) -> bool {
    driver.0 >= cuda.0
}

fn oldest_driver(cuda: Version) -> u32 {
    if cuda.0 >= 13 { 580 } else { 525 }
}

fn remedy(driver: Version, card: &Card) -> String {
    let mut wheels = WHEELS
        .into_iter()
        .filter(|&cuda| has_kernels(cuda, card.capability));
    let install = |Version(major, minor)| {
        format!(
            "PyTorch's cu{major}{minor} wheel where dsner finds PyTorch (`pip install \
             --force-reinstall torch==2.11.0 --index-url \
             https://download.pytorch.org/whl/cu{major}{minor}`)"
        )
    };
    let served = wheels.clone().find(|&cuda| runs_on(cuda, driver));
    match (served, wheels.next()) {
        (Some(cuda), _) => format!("Install {}", install(cuda)),
        (None, Some(cuda)) => format!(
            "Install driver {} or later, with {}",
            oldest_driver(cuda),
            install(cuda)
        ),
        (None, None) => "No wheel of PyTorch 2.11 serves this card".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_wheel_that_serves_both_the_card_and_the_driver() {
        // PyTorch's CUDA, the driver's CUDA, the compute capability, and the advice.
        let cases = [
            (Some(13000), 13000, (7, 5), None),
            (Some(13000), 13010, (12, 0), None),
            (Some(12060), 12020, (7, 0), None),
            (Some(13000), 13000, (7, 0), Some("Install PyTorch's cu126")),
            (Some(13000), 12040, (9, 0), Some("Install PyTorch's cu126")),
            (Some(13000), 12080, (10, 0), Some("Install PyTorch's cu128")),
            (Some(12060), 13000, (12, 0), Some("Install PyTorch's cu130")),
            (Some(13000), 11040, (7, 0), Some("Install driver 525")),
            (Some(13000), 11040, (3, 7), Some("No wheel")),
            (None, 13000, (8, 0), Some("without CUDA")),
        ];
        for (cuda, driver, (major, minor), advice) in cases {
            let card = Card {
                name: "card".into(),
                capability: Version(major, minor),
            };
            let checked = Build(cuda.map(Version::of_cuda)).check(Version::of_cuda(driver), &card);
            match advice {
                None => checked.unwrap(),
                Some(advice) => assert!(checked.unwrap_err().to_string().contains(advice)),
            }
        }
    }
}
