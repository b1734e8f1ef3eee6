//! The one error type that the driver's entry points return.

/// Tells a wrong call from a failure, since they exit differently.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command line is at fault.
    #[error("{0}")]
    Usage(String),
    /// The pipeline, a stage or the machine is at fault.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Failed(_) => 1,
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// The text of a caught panic.
pub(crate) fn panic_text(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}
