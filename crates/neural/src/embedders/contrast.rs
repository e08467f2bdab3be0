//! SimCLR (Chen, Kornblith, Norouzi and Hinton, 2020): an embedding, learned without labels, in
//! which two altered views of a row lie close together.

use std::ops::Range;

use burn::tensor::Tensor;
use flowsift_learn::splits::Split;
use flowsift_learn::{
    Error, Matrix, UnitScale, check_columns, check_range, deserialize_checked, require,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use super::{MOST_UNITS, Wiring, matrix, train};
use crate::kernels::{self, NtXent};
use crate::layer::Layer;
use crate::training::{Objective, Trainer};
use crate::{Device, Member, Schedule, Venue};

const ROWS_PER_EPOCH: usize = 16_384;
const RATE: f64 = 0.003;
/// The encoder's. The one after them serves the loss alone.
const KEPT_LAYERS: usize = 2;

/// How a view differs from its row.
#[derive(Clone, Debug, Default)]
pub struct Augmentation {
    /// The columns of each group are multiplied by one factor, drawn from its range.
    pub stretches: Vec<(Vec<usize>, Range<f32>)>,
    /// The columns of each feature.
    pub features: Vec<Range<usize>>,
    /// The chance that a feature is taken from another row.
    pub swapped: f32,
}

/// The settings of [`SimClr`].
#[derive(Clone, Debug)]
pub struct SimClrParams {
    /// Of an embedding, from 4 to 1,024.
    pub size: usize,
    /// From 0.05 to 10.
    pub temperature: f32,
    /// The rows that are told apart in a step, from 2 to 4,096.
    pub batch: usize,
    /// From 1 to 100,000. Each draws up to 16,384 rows.
    pub epochs: usize,
    /// Decides the first weights, the batches and the views.
    pub seed: u64,
}

/// A trained encoder.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct SimClr(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    member: Member,
}

fn layers(columns: usize, size: usize) -> [Layer; 3] {
    [Layer::relu(columns, size), Layer::relu(size, size), Layer::linear(size, size / 2)]
}

impl SimClrParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("embedding", self.size, 4, MOST_UNITS)?;
        check_range("temperature", self.temperature, 0.05, 10.0)?;
        check_range("contrast_batch", self.batch, 2, 4096)?;
        check_range("contrast_epochs", self.epochs, 1, 100_000)
    }

    /// `rows` are not scaled yet.
    pub fn fit(
        &self,
        rows: &Matrix,
        scale: &UnitScale,
        augmentation: &Augmentation,
        venue: Venue<'_>,
    ) -> Result<SimClr, Error> {
        self.validate()?;
        check_columns(scale.columns(), rows.columns())?;
        let Augmentation { stretches, features, .. } = augmentation;
        let stretched = stretches.iter().flat_map(|it| &it.0).map(|column| column + 1);
        let reach =
            stretched.chain(features.iter().map(|it| it.end)).fold(rows.columns(), usize::max);
        check_columns(reach, rows.columns())?;
        if rows.rows() == 0 {
            return Err(Error::NoRows);
        }
        let Self { batch, epochs, seed, .. } = *self;
        let schedule =
            Schedule { batch, epochs, seed, rate: RATE, warm_up: 20, ..Schedule::default() };
        let split = Split { train: (0..rows.rows()).collect(), test: Vec::new() };
        let layers = layers(rows.columns(), self.size);
        let objective = Agreement { params: self, layers: &layers, rows, scale, augmentation };
        let trainer = Trainer::on(venue, &schedule, split, ROWS_PER_EPOCH);
        Ok(SimClr(Parts { member: train(trainer, "SimCLR", &layers, &objective)? }))
    }
}

struct Agreement<'a> {
    params: &'a SimClrParams,
    layers: &'a [Layer],
    rows: &'a Matrix,
    scale: &'a UnitScale,
    augmentation: &'a Augmentation,
}

impl Agreement<'_> {
    fn views(&self, rows: &[usize], random: &mut Pcg64) -> Vec<f32> {
        let Augmentation { stretches, features, swapped } = self.augmentation;
        let mut views = self.rows.select(rows).into_values();
        for view in views.chunks_exact_mut(self.rows.columns()) {
            let other = self.rows.row(rows[random.random_range(0..rows.len())]);
            for columns in features.iter().filter(|it| !it.is_empty()) {
                if random.random::<f32>() < *swapped {
                    view[columns.clone()].copy_from_slice(&other[columns.clone()]);
                }
            }
            for (columns, range) in stretches {
                let factor = range.start + random.random::<f32>() * (range.end - range.start);
                columns.iter().for_each(|&column| view[column] *= factor);
            }
        }
        self.scale.centred(&views)
    }
}

impl Objective for Agreement<'_> {
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], random: Option<&mut Pcg64>) -> Tensor<1> {
        let wiring = Wiring { layers: self.layers, weights };
        let seed = random.map_or(0, |random| random.random::<u64>());
        let project = |seed: u64| {
            let views = self.views(rows, &mut Pcg64::seed_from_u64(seed));
            wiring.forward(wiring.input(views, self.rows.columns()))
        };
        let (one, other) = rayon::join(|| project(seed), || project(!seed));
        let loss = NtXent { size: one.dims()[1], temperature: self.params.temperature };
        kernels::apply(&loss, one, other).sum() / 2.0
    }

    /// That of drawing lots among the other views of a full batch.
    fn plain_loss(&self) -> f32 {
        (2.0 * self.params.batch.min(self.rows.rows()) as f32 - 1.0).ln()
    }

    /// A row is told apart from all others of its batch.
    fn rows_per_task(&self) -> usize {
        self.params.batch
    }
}

impl SimClr {
    /// All its layers.
    pub fn member(&self) -> &Member {
        &self.0.member
    }

    /// It runs there from now on.
    pub fn move_to(&mut self, device: &Device) {
        self.0.member.network.move_to(device);
    }

    /// Of at least one row, scaled as in training.
    pub fn embed(&self, scaled: &Matrix) -> Result<Matrix, Error> {
        let encoder = Wiring::of(self.member()).take(KEPT_LAYERS);
        matrix(encoder.forward(encoder.rows(scaled)?))
    }
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let stack = self.member.network.stack();
        let size = stack.0.first().map_or(0, Layer::outputs);
        require(stack.0 == layers(stack.inputs(), size), "its encoder's layers do not fit together")
    }
}

deserialize_checked!(SimClr, Parts);
