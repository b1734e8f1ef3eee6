//! What a stage asks of a cluster. None of it is in the cache key.

use serde::Deserialize;

use crate::Problems;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Resources {
    pub cpus: Option<usize>,
    pub memory: Option<String>,
    pub gpus: usize,
    /// As the cluster names it, such as `h100`. It matters only to a stage that has `gpus`.
    pub gpu_type: Option<String>,
    /// Features that the node must have, which is how some clusters tell GPUs apart.
    pub constraint: Option<String>,
    pub time: Option<String>,
    pub partition: Option<String>,
}

impl Resources {
    /// The GPUs, as `sbatch --gres` takes them.
    pub fn gres(&self) -> Option<String> {
        (self.gpus > 0).then(|| match &self.gpu_type {
            Some(name) => format!("gpu:{name}:{}", self.gpus),
            None => format!("gpu:{}", self.gpus),
        })
    }

    pub fn check(&self, problems: &mut Problems) {
        let is_number =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        problems.range("cpus", self.cpus.unwrap_or(1), 1..=65_000);
        let is_name = |text: &String| !text.is_empty() && !text.contains([':', ',', ' ']);
        if !self.gpu_type.as_ref().is_none_or(is_name) {
            problems.add(
                "gpu_type",
                "must be a type alone, such as \"h100\"; `sinfo -o %G` lists them",
            );
        }
        let is_size = |text: &str| {
            is_number(
                text.trim_end_matches('B')
                    .trim_end_matches(['K', 'M', 'G', 'T']),
            )
        };
        if self
            .memory
            .as_ref()
            .is_some_and(|size| !is_size(&size.to_uppercase()))
        {
            problems.add(
                "memory",
                "must be a whole number and a unit, such as \"16G\"",
            );
        }
        if self
            .time
            .as_ref()
            .is_some_and(|time| !time.split(['-', ':']).all(is_number))
        {
            problems.add(
                "time",
                "must be as Slurm writes it, such as \"4:00:00\" or \"2-00:00:00\"",
            );
        }
    }
}

/// The variables that hold a child's numerical libraries to `count` threads.
pub(crate) fn threads(count: usize) -> [(&'static str, String); 3] {
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"]
        .map(|name| (name, count.to_string()))
}
