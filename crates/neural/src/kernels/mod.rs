//! The layers, attention and the contrastive loss, each as one operation of burn's.
//!
//! Composed of burn's own operations, as they are on a GPU, they spend most of a CPU's time on
//! passes over intermediate tensors, and a row's result depends on the size of its batch. So on the
//! CPU each runs as one fused kernel, with its own gradient. Tests hold the two forms together.

mod affine;
mod attention;
mod contrast;
mod convolution;
mod dense;
mod embedding;
mod lstm;
mod pooling;
#[cfg(test)]
mod tests;

use std::fmt::Debug;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Int, Tensor, TensorData};

pub use attention::Attention;
pub use contrast::NtXent;
pub use convolution::Convolution;
pub use dense::Dense;
pub use embedding::Embedding;
pub use lstm::Lstm;
pub use pooling::MaxPool;

/// A layer. Its inputs and outputs are rows of values, and its weights one matrix with the biases.
pub trait Kernel: Operation {
    fn inputs(&self) -> usize;

    /// The rows and columns of its weights.
    fn shape(&self) -> [usize; 2];

    /// Its first weights. `draw` gives a number from minus to plus a bound.
    fn start(&self, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32>;
}

/// Makes one matrix of two. Where it is no layer, the `weights` are just its second input.
pub trait Operation: Clone + Debug + Send + 'static {
    /// What the gradient needs from the forward pass.
    type Memory: Clone + Debug + Send;

    /// The columns of its result.
    fn outputs(&self) -> usize;

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2>;

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Self::Memory);

    fn backward(&self, pass: Pass<'_, Self::Memory>, wanted: Slopes<'_>);
}

/// A forward pass, seen from the way back.
pub struct Pass<'a, Memory> {
    input: &'a [f32],
    weights: &'a [f32],
    output: &'a [f32],
    memory: Memory,
    /// Of the loss, by each output.
    slopes: &'a [f32],
}

/// Zeros to add the loss's gradients to, where they are needed.
pub struct Slopes<'a> {
    of_input: Option<&'a mut [f32]>,
    of_weights: Option<&'a mut [f32]>,
}

pub fn apply<K: Operation>(kernel: &K, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    let fused = if input.is_autodiff() || weights.is_autodiff() {
        tracked(kernel, &input, &weights)
    } else {
        untracked(kernel, &input, &weights)
    };
    fused.unwrap_or_else(|| kernel.composed(input, weights))
}

/// `None` unless the tensors are on the CPU.
fn untracked<K: Operation>(
    kernel: &K,
    input: &Tensor<2>,
    weights: &Tensor<2>,
) -> Option<Tensor<2>> {
    let on_cpu = |tensor: &Tensor<2>| tensor.clone().try_into_primitive::<Flex>().ok();
    let (input, weights) = (on_cpu(input)?.to_contiguous(), on_cpu(weights)?.to_contiguous());
    let (output, _) = kernel.forward(floats(&input), floats(&weights));
    Some(Tensor::from_primitive::<Flex>(matrix(output, kernel.outputs())))
}

fn tracked<K: Operation>(kernel: &K, input: &Tensor<2>, weights: &Tensor<2>) -> Option<Tensor<2>> {
    let on_cpu = |tensor: &Tensor<2>| {
        let tensor = tensor.clone().autodiff().try_into_primitive::<Autodiff<Flex>>().ok()?;
        Some((tensor.primitive().to_contiguous(), tensor.node()))
    };
    let columns = [input.dims()[1], weights.dims()[1]];
    let ((input, input_node), (weights, weights_node)) = (on_cpu(input)?, on_cpu(weights)?);
    let (output, memory) = kernel.forward(floats(&input), floats(&weights));
    let output = matrix(output, kernel.outputs());
    let step =
        Fused(kernel.clone(), columns).prepare::<NoCheckpointing>([input_node, weights_node]);
    Some(Tensor::from_primitive::<Autodiff<Flex>>(match step.compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish(([input, weights, output.clone()], memory), output),
        OpsKind::UnTracked(step) => step.finish(output),
    }))
}

/// With the columns of its two inputs.
#[derive(Debug)]
struct Fused<K>(K, [usize; 2]);

impl<K: Operation> Backward<Flex, 2> for Fused<K> {
    type State = ([FlexTensor; 3], K::Memory);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let slopes = gradients.consume::<Flex>(&ops.node).to_contiguous();
        let (tensors, memory) = ops.state;
        let [input, weights, output] = tensors.each_ref().map(floats);
        let zeros =
            |at: usize, like: &[f32]| ops.parents[at].as_ref().map(|_| vec![0.0; like.len()]);
        let (mut of_input, mut of_weights) = (zeros(0, input), zeros(1, weights));
        self.0.backward(
            Pass { input, weights, output, memory, slopes: floats(&slopes) },
            Slopes { of_input: of_input.as_deref_mut(), of_weights: of_weights.as_deref_mut() },
        );
        let found = [of_input, of_weights].into_iter().zip(self.1);
        for (parent, (values, columns)) in ops.parents.into_iter().zip(found) {
            if let Some((parent, values)) = parent.zip(values) {
                gradients.register::<Flex>(parent.id, matrix(values, columns));
            }
        }
    }
}

/// Of a contiguous tensor.
fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().unwrap_or_default()
}

fn matrix(values: Vec<f32>, columns: usize) -> FlexTensor {
    let shape = [values.len() / columns, columns];
    FlexTensor::from_data(TensorData::new(values, shape))
}

/// Lists of these `lengths` as `longest` rows each, for composed forms. Each is filled up with
/// copies of its last item.
fn padded(items: Tensor<2>, lengths: &[usize], longest: usize) -> Tensor<2> {
    let (mut places, mut first) = (Vec::with_capacity(lengths.len() * longest), 0);
    for &length in lengths {
        places.extend((0..longest).map(|at| (first + at.min(length - 1)) as i32));
        first += length;
    }
    let places = TensorData::new(places, [lengths.len() * longest]);
    let places = Tensor::<1, Int>::from_data(places, &items.device());
    items.select(0, places)
}
