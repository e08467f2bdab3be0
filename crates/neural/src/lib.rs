//! Neural networks on burn, and their one training loop. Nothing here knows about traffic or files.
//!
//! | parameters | networks |
//! |---|---|
//! | [`MlpParams`] | dense layers |
//! | [`SaeParams`] | an autoencoder's first half, fine-tuned under a softmax |
//! | [`CnnParams`] | convolutions along a row's columns |
//! | [`PcaCnnParams`] | the same along its principal components |
//! | [`EnsembleParams`] | an LSTM over a row's features and dense layers, averaged |
//!
//! Each learns from a [`Lesson`] on a [`Schedule`], and gives a [`NeuralClassifier`] that serde can
//! store and any [`Device`] can run. On the CPU, no result depends on the number of threads or on
//! the other rows of a batch.
//!
//! [`SimClr`], [`CycleGan`] and the [`Joint`] network over graphs and sequences are no classifiers,
//! but parts to build one from.
//!
//! ```
//! use flowsift_learn::{Classifier, Labelled, Matrix};
//! use flowsift_neural::{Lesson, MlpParams};
//!
//! // The class is 1 where exactly one of the two columns is.
//! let rows = Matrix::new(2, [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0].repeat(50))?;
//! let classes = [0, 1, 1, 0].repeat(50);
//! let model = MlpParams::default().fit(&Lesson::new(Labelled::new(&rows, &classes, 2)?))?;
//! assert!(model.probabilities(&Matrix::new(2, vec![1.0, 0.0])?)?.row(0)[1] > 0.9);
//! # Ok::<(), flowsift_learn::Error>(())
//! ```

#![warn(missing_docs)]

mod attribution;
mod classifier;
mod device;
mod embedders;
mod front;
mod kernels;
mod layer;
mod lesson;
mod methods;
mod network;
mod training;

pub use classifier::{Member, NeuralClassifier};
pub use device::Device;
pub use embedders::{
    Aggregator, Augmentation, Context, CycleGan, CycleGanParams, GraphSage, Joint, JointParams,
    SimClr, SimClrParams, Temporal,
};
pub use lesson::{Lesson, Step, Watcher};
pub use methods::{CnnParams, EnsembleParams, Members, MlpParams, PcaCnnParams, SaeParams};
pub use training::{Epoch, History, Schedule, Venue};
