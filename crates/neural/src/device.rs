//! Where tensors live, and how values get there and back.

use burn::tensor::{Tensor, TensorData};
use flowsift_learn::Error;

/// What runs a network.
#[derive(Clone, Debug)]
pub struct Device(burn::tensor::Device);

impl Device {
    /// The threads of rayon's current pool.
    pub fn cpu() -> Self {
        Self(burn::tensor::Device::flex())
    }

    /// The most powerful adapter that wgpu finds. It needs the cargo feature `gpu`.
    pub fn gpu() -> Result<Self, Error> {
        #[cfg(feature = "gpu")]
        {
            // An adapter can be opened only once in a process.
            static OPENED: std::sync::LazyLock<Result<Device, Error>> =
                std::sync::LazyLock::new(|| {
                    burn::tensor::Device::wgpu_options().init().map(Device).map_err(failure)
                });
            OPENED.clone()
        }
        #[cfg(not(feature = "gpu"))]
        Err(failure("this build has no GPU support; build it with `--features gpu`"))
    }

    /// How many of these rows to take at once: a GPU wants many, and a thread `for_a_thread`.
    pub(crate) fn rows_at_once(&self, for_a_thread: usize) -> usize {
        if self.0 == Self::cpu().0 { for_a_thread } else { 64 * for_a_thread }
    }

    pub(crate) fn tensor(&self, values: Vec<f32>, columns: usize) -> Tensor<2> {
        let shape = [values.len() / columns, columns];
        Tensor::from_data(TensorData::new(values, shape), &self.0)
    }

    pub(crate) fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        Self(tensor.device().without_autodiff())
    }
}

pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, Error> {
    tensor.try_into_vec_as().map_err(failure)
}

fn failure(cause: impl ToString) -> Error {
    Error::Device(cause.to_string())
}
