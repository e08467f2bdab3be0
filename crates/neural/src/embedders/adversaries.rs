//! CycleGAN (Zhu, Park, Isola and Efros, 2017) between normal rows and anomalous ones.
//!
//! Each side has a generator, which adds a change to a row to take it to the other side, and a
//! discriminator. One that only told real rows from made ones would end up guessing, so each also
//! learns that the other side's real rows are not its own.

use burn::tensor::Tensor;
use burn::tensor::activation::log_sigmoid;
use flowsift_learn::splits::Split;
use flowsift_learn::{Error, Matrix, check_columns, check_range, deserialize_checked, require};
use rand::RngExt;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use super::{GAIN, Wiring, matrix, train};
use crate::layer::Layer;
use crate::training::{Objective, Trainer};
use crate::{Device, Member, Schedule, Venue};

const HIDDEN: usize = 64;
const PAIRS_PER_EPOCH: usize = 2048;
const PAIRS_PER_STEP: usize = 128;
const PAIRS_PER_TASK: usize = 64;
/// Of the mean distance by which a row misses itself after going there and back, as Zhu et al. have it.
const CYCLE_WEIGHT: f32 = 10.0;
const GENERATOR_LAYERS: usize = 2;
const DISCRIMINATOR_LAYERS: usize = 3;

/// The settings of [`CycleGan`].
#[derive(Clone, Debug)]
pub struct CycleGanParams {
    /// From 1e-6 to 0.1.
    pub rate: f64,
    /// From 1 to 100,000. Each draws up to 2,048 pairs of rows.
    pub epochs: usize,
    /// Decides the first weights and the pairs.
    pub seed: u64,
}

/// Two trained generators and two discriminators. All take scaled rows, and at least one.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct CycleGan(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    member: Member,
}

fn layers(columns: usize) -> Vec<Layer> {
    let side = [
        Layer::relu(columns, HIDDEN),
        Layer::linear(HIDDEN, columns),
        Layer::relu(columns, HIDDEN),
        Layer::relu(HIDDEN, HIDDEN),
        Layer::linear(HIDDEN, 1),
    ];
    [side.clone(), side].concat()
}

struct Side<'a> {
    /// From this side to the other.
    generator: Wiring<'a>,
    discriminator: Wiring<'a>,
}

impl<'a> Side<'a> {
    /// The normal one, and the anomalous one.
    fn both(mut wiring: Wiring<'a>) -> [Self; 2] {
        [(); 2].map(|()| Self {
            generator: wiring.take(GENERATOR_LAYERS),
            discriminator: wiring.take(DISCRIMINATOR_LAYERS),
        })
    }

    fn send(&self, rows: Tensor<2>) -> Tensor<2> {
        self.generator.forward(rows.clone()) + rows
    }
}

impl CycleGanParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("gan_rate", self.rate, 1e-6, 0.1)?;
        check_range("gan_epochs", self.epochs, 1, 100_000)
    }

    /// Takes the normal rows and the anomalous ones, scaled.
    pub fn fit(&self, sides: [&Matrix; 2], venue: Venue<'_>) -> Result<CycleGan, Error> {
        self.validate()?;
        check_columns(sides[0].columns(), sides[1].columns())?;
        if sides.iter().any(|side| side.rows() == 0) {
            return Err(Error::NoRows);
        }
        let Self { rate, epochs, seed } = *self;
        let schedule = Schedule {
            rate,
            epochs,
            seed,
            batch: PAIRS_PER_STEP,
            warm_up: 0,
            ..Schedule::default()
        };
        let pairs = sides[0].rows().saturating_mul(sides[1].rows()).min(PAIRS_PER_EPOCH);
        let split = Split { train: (0..pairs).collect(), test: Vec::new() };
        let layers = layers(sides[0].columns());
        let trainer = Trainer::on(venue, &schedule, split, pairs);
        let member = train(trainer, "CycleGAN", &layers, &Contest { layers: &layers, sides })?;
        Ok(CycleGan(Parts { member }))
    }
}

/// The losses of all four networks in one. Each sees its opponent's part as fixed.
struct Contest<'a> {
    layers: &'a [Layer],
    sides: [&'a Matrix; 2],
}

impl Objective for Contest<'_> {
    fn loss(
        &self,
        weights: &[Tensor<2>],
        pairs: &[usize],
        mut random: Option<&mut Pcg64>,
    ) -> Tensor<1> {
        let fixed: Vec<_> = weights.iter().map(|it| it.clone().inner()).collect();
        let wiring = Wiring { layers: self.layers, weights };
        let (learning, fixed) =
            (Side::both(wiring), Side::both(Wiring { weights: &fixed, ..wiring }));
        let real = self.sides.map(|side| {
            let draw =
                |pair: &usize| random.as_mut().map_or(*pair, |it| it.random::<u32>() as usize);
            let rows: Vec<usize> = pairs.iter().map(draw).map(|it| it % side.rows()).collect();
            wiring.input(side.select(&rows).into_values(), side.columns())
        });
        let count = pairs.len();
        // Of a discriminator's own rows, the made ones and the other side's.
        let [signs, shares] = [[1.0, -1.0, -1.0], [-1.0, -0.5, -0.5]]
            .map(|by_kind| wiring.tensor(by_kind.map(|it| vec![it; count]).concat(), 1));
        let [one, other] = [[0, 1], [1, 0]].map(|[from, to]| {
            let made = learning[from].send(real[from].clone());
            let missed = (learning[to].send(made.clone()) - real[from].clone()).abs().sum();
            let unconvincing = -log_sigmoid(fixed[to].discriminator.forward(made.clone())).sum();
            let shown = Tensor::cat(vec![real[to].clone(), made.inner(), real[from].clone()], 0);
            let verdicts = learning[to].discriminator.forward(shown);
            let mistaken = (log_sigmoid(verdicts * signs.clone()) * shares.clone()).sum();
            missed * (CYCLE_WEIGHT / self.sides[0].columns() as f32) + unconvincing + mistaken
        });
        one + other
    }

    /// Each of three verdicts on each side is a toss of a coin.
    fn plain_loss(&self) -> f32 {
        6.0 * std::f32::consts::LN_2
    }

    fn rows_per_task(&self) -> usize {
        PAIRS_PER_TASK
    }

    fn is_contest(&self) -> bool {
        true
    }
}

impl CycleGan {
    /// All its layers.
    pub fn member(&self) -> &Member {
        &self.0.member
    }

    /// It runs there from now on.
    pub fn move_to(&mut self, device: &Device) {
        self.0.member.network.move_to(device);
    }

    /// What normal rows would be like as anomalies.
    pub fn anomalies(&self, normal: &Matrix) -> Result<Matrix, Error> {
        let [side, _] = Side::both(Wiring::of(self.member()));
        matrix(side.send(side.generator.rows(normal)?) / GAIN)
    }

    /// The log-odds that a row is a real anomaly, less those that it is a real normal row.
    pub fn score(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let [normal, anomalous] = Side::both(Wiring::of(self.member())).map(|it| it.discriminator);
        let rows = normal.rows(rows)?;
        matrix(anomalous.forward(rows.clone()) - normal.forward(rows))
    }
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        let stack = self.member.network.stack();
        require(stack.0 == layers(stack.inputs()), "its adversaries' layers do not fit together")
    }
}

deserialize_checked!(CycleGan, Parts);
