//! From a loss to the gradients of a network's trained weights.

use tch::Tensor;

use crate::parameters::Parameters;

/// The record of a forward pass, from which its gradients are computed.
#[must_use]
pub enum Tape {
    /// Autograd saw all of it.
    Autograd,
    /// Part of it ran outside autograd.
    Custom(Box<Backward>),
}

type Backward = dyn FnOnce(&Parameters, &Tensor) -> Vec<Tensor>;

impl Tape {
    /// Tensors that lie end to end over the trained weights. The next call may overwrite them.
    pub fn gradients(self, parameters: &Parameters, loss: &Tensor) -> Vec<Tensor> {
        match self {
            Self::Autograd => {
                Tensor::run_backward(&[loss], parameters.trained_views(), false, false)
            }
            Self::Custom(backward) => backward(parameters, loss),
        }
    }
}
