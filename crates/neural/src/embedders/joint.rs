//! GraphSAGE and the transformer, trained together with what scores their embeddings: a linear head
//! on each, and an LSTM over all. A third embedding may be given ready-made.

use burn::tensor::Tensor;
use burn::tensor::activation::log_sigmoid;
use flowsift_learn::splits::{self, Split};
use flowsift_learn::{
    Error, Lists, Matrix, UnitScale, check_columns, check_range, deserialize_checked, require,
};
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use super::{GraphSage, MOST_UNITS, Temporal, Wiring, matrix, train};
use crate::kernels::Lstm;
use crate::layer::Layer;
use crate::network::Dropout;
use crate::training::{Objective, Trainer};
use crate::{Device, Member, Schedule, Venue};

const ROWS_PER_EPOCH: usize = 50_000;
const ROWS_PER_TASK: usize = 64;
/// Plenty for finding the range of the items' values.
const ROWS_FOR_SCALES: usize = 4000;

/// What surrounds each of some rows. It is asked for a few at a time, so it need not all be held.
pub trait Context: Sync {
    /// Two lists for each row, as [`GraphSage`] takes them: of the nodes at its two ends.
    fn nodes(&self, rows: &[usize]) -> Result<Lists, Error>;

    /// A list for each row, the oldest item first.
    fn sequences(&self, rows: &[usize]) -> Result<Lists, Error>;
}

/// The parts of a [`Joint`] network. It needs one of the first three.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointParams {
    /// Embeds the two ends of a row.
    pub graph: Option<GraphSage>,
    /// Embeds its sequence.
    pub temporal: Option<Temporal>,
    /// The size of the embedding that is given.
    pub given: Option<usize>,
    /// The units of the LSTM, from 1 to 1,024. It steps over the transformer's states, and the
    /// other embeddings are added to each.
    pub lstm: Option<usize>,
}

/// Trained, with a log-odds from each of its parts.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Joint(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    shape: JointParams,
    scales: Scales,
    member: Member,
}

/// Of the nodes' values, and of the sequences'.
type Scales = [Option<UnitScale>; 2];
/// Of the graph, the sequence and the row, where the network has them.
type Embeddings = [Option<Tensor<2>>; 3];

impl JointParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        self.graph.iter().try_for_each(GraphSage::validate)?;
        self.temporal.iter().try_for_each(Temporal::validate)?;
        check_range("embedding", self.given.unwrap_or(1), 1, MOST_UNITS)?;
        check_range("hidden", self.lstm.unwrap_or(1), 1, MOST_UNITS)?;
        check_range("embeddings", self.widths().iter().flatten().count(), 1, 3)
    }

    /// Learns which rows are positive. `given` has a row for each, and the test rows of `split`
    /// judge progress.
    pub fn fit(
        &self,
        context: &impl Context,
        given: Option<&Matrix>,
        (are_positive, split): (&[bool], Split),
        schedule: &Schedule,
        venue: Venue<'_>,
    ) -> Result<Joint, Error> {
        self.validate()?;
        schedule.validate()?;
        check_columns(self.given.unwrap_or(0), given.map_or(0, Matrix::columns))?;
        let rows = given.map_or(are_positive.len(), |it| it.rows().min(are_positive.len()));
        if split.train.is_empty() || split.train.iter().chain(&split.test).any(|&it| it >= rows) {
            return Err(Error::NoRows);
        }
        let sample = splits::sample_of(&split.train, ROWS_FOR_SCALES, schedule.seed);
        let scale = |lists: Result<Lists, Error>| Ok(UnitScale::fit(lists?.items(), true));
        let scales = [
            self.graph.as_ref().map(|_| scale(context.nodes(&sample))).transpose()?,
            self.temporal.as_ref().map(|_| scale(context.sequences(&sample))).transpose()?,
        ];
        // What the context gave for these rows, it gives for all.
        self.check_scales(&scales)?;
        let positives = split.train.iter().filter(|&&row| are_positive[row]).count();
        let sizes = [split.train.len() - positives, positives].map(|size| size as f64);
        let (class_weights, entropy) = schedule.class_weights(&sizes);
        let (layers, dropout) = (self.layers(), schedule.dropout);
        let objective = Supervision {
            shape: self,
            layers: &layers,
            scales: &scales,
            context,
            given,
            are_positive,
            class_weights,
            entropy,
            dropout,
        };
        let trainer = Trainer::on(venue, schedule, split, ROWS_PER_EPOCH);
        let member = train(trainer, "embeddings", &layers, &objective)?;
        Ok(Joint(Parts { shape: self.clone(), scales, member }))
    }

    /// Of the graph's embedding, the transformer's states and the given embedding.
    pub fn widths(&self) -> [Option<usize>; 3] {
        let states = self.temporal.as_ref().map(|it| it.steps * it.size());
        [self.graph.as_ref().map(|it| 2 * it.size), states, self.given]
    }

    /// Of what each head sees: for a sequence, that is its last state.
    fn head_widths(&self) -> [Option<usize>; 3] {
        let [graph, _, given] = self.widths();
        [graph, self.temporal.as_ref().map(Temporal::size), given]
    }

    fn embedder_layers(&self) -> [Vec<Layer>; 2] {
        let (graph, temporal) = (self.graph.as_ref(), self.temporal.as_ref());
        [graph.map(GraphSage::layers), temporal.map(Temporal::layers)]
            .map(Option::unwrap_or_default)
    }

    fn layers(&self) -> Vec<Layer> {
        let mut layers = self.embedder_layers().concat();
        layers.extend(self.head_widths().into_iter().flatten().map(|it| Layer::linear(it, 1)));
        if let Some(hidden) = self.lstm {
            let (steps, size) =
                self.temporal.as_ref().map_or((1, hidden), |it| (it.steps, it.size()));
            let [graph, _, given] = self.widths();
            layers.extend([graph, given].into_iter().flatten().map(|it| Layer::linear(it, size)));
            layers.extend([Layer::Lstm(Lstm { steps, size, hidden }), Layer::linear(hidden, 1)]);
        }
        layers
    }

    fn check_scales(&self, scales: &Scales) -> Result<(), Error> {
        let channels = [
            self.graph.as_ref().map(|it| it.channels),
            self.temporal.as_ref().map(|it| it.channels),
        ];
        channels.iter().zip(scales).try_for_each(|(channels, scale)| {
            check_columns(channels.unwrap_or(0), scale.as_ref().map_or(0, UnitScale::columns))
        })
    }

    fn embed(
        &self,
        mut wiring: Wiring<'_>,
        scales: &Scales,
        context: &impl Context,
        rows: &[usize],
    ) -> Result<[Option<Tensor<2>>; 2], Error> {
        let [for_graph, for_temporal] = self.embedder_layers().map(|it| wiring.take(it.len()));
        let scaled = |lists: Lists, scale: &UnitScale, per_row: usize| {
            check_columns(scale.columns(), lists.items().columns())?;
            check_columns(per_row * rows.len(), lists.count())?;
            lists.map(|values| scale.centred(values))
        };
        let graph = self.graph.as_ref().zip(scales[0].as_ref()).map(|(graph, scale)| {
            let ends = graph.embed(for_graph, &scaled(context.nodes(rows)?, scale, 2)?);
            Ok(ends.reshape([rows.len(), 2 * graph.size]))
        });
        let temporal = self.temporal.as_ref().zip(scales[1].as_ref()).map(|(temporal, scale)| {
            Ok(temporal.embed(for_temporal, &scaled(context.sequences(rows)?, scale, 1)?))
        });
        Ok([graph.transpose()?, temporal.transpose()?])
    }

    /// A column for each head, and one for the LSTM.
    fn score(
        &self,
        mut wiring: Wiring<'_>,
        embeddings: Embeddings,
        dropout: Option<Dropout<'_>>,
    ) -> Tensor<2> {
        wiring.take(self.embedder_layers().iter().map(Vec::len).sum());
        let mut scores = Vec::new();
        for (embedding, width) in
            embeddings.iter().flatten().zip(self.head_widths().iter().flatten())
        {
            let last = embedding.clone().narrow(1, embedding.dims()[1] - width, *width);
            scores.push(wiring.take(1).forward(last));
        }
        if self.lstm.is_some() {
            let [graph, states, given] = embeddings;
            let steady = [graph, given].into_iter().flatten().map(|it| wiring.take(1).forward(it));
            let steady = steady.reduce(|sum, next| sum + next);
            let steps = self.temporal.as_ref().map_or(1, |it| it.steps);
            let steady = steady.map(|it| Tensor::cat(vec![it; steps], 1));
            scores.extend(steady.into_iter().chain(states).reduce(|sum, next| sum + next).map(
                |it| {
                    let memory = wiring.apply(0, it);
                    wiring
                        .apply(1, dropout.into_iter().fold(memory, |it, dropout| dropout.apply(it)))
                },
            ));
        }
        Tensor::cat(scores, 1)
    }
}

/// The mean of each score's cross-entropy.
struct Supervision<'a, C> {
    shape: &'a JointParams,
    layers: &'a [Layer],
    scales: &'a Scales,
    context: &'a C,
    given: Option<&'a Matrix>,
    are_positive: &'a [bool],
    class_weights: Vec<f32>,
    entropy: f32,
    dropout: f64,
}

impl<C: Context> Objective for Supervision<'_, C> {
    fn loss(&self, weights: &[Tensor<2>], rows: &[usize], random: Option<&mut Pcg64>) -> Tensor<1> {
        let wiring = Wiring { layers: self.layers, weights };
        let Ok([graph, states]) = self.shape.embed(wiring, self.scales, self.context, rows) else {
            // The loop takes this as the end of training.
            return weights[0].clone().sum() * f32::NAN;
        };
        let given = self.given.map(|it| wiring.tensor(it.select(rows).into_values(), it.columns()));
        let dropout = random.map(|random| Dropout(self.dropout, random));
        let scores = self.shape.score(wiring, [graph, states, given], dropout);
        let count = scores.dims()[1] as f32;
        let by_row = |of: &dyn Fn(bool) -> f32| {
            wiring.tensor(rows.iter().map(|&row| of(self.are_positive[row])).collect(), 1)
        };
        let signs = by_row(&|is_positive| if is_positive { 1.0 } else { -1.0 });
        let shares = by_row(&|is_positive| -self.class_weights[usize::from(is_positive)] / count);
        (log_sigmoid(scores * signs) * shares).sum()
    }

    fn plain_loss(&self) -> f32 {
        self.entropy
    }

    fn rows_per_task(&self) -> usize {
        ROWS_PER_TASK
    }
}

impl Joint {
    /// As it was trained.
    pub fn shape(&self) -> &JointParams {
        &self.0.shape
    }

    /// All its layers.
    pub fn member(&self) -> &Member {
        &self.0.member
    }

    /// It runs there from now on.
    pub fn move_to(&mut self, device: &Device) {
        self.0.member.network.move_to(device);
    }

    /// For at least one row: the embeddings of its two ends, and the transformer's states.
    pub fn embed(
        &self,
        context: &impl Context,
        rows: &[usize],
    ) -> Result<[Option<Matrix>; 2], Error> {
        let [graph, states] =
            self.shape().embed(Wiring::of(self.member()), &self.0.scales, context, rows)?;
        Ok([graph.map(matrix).transpose()?, states.map(matrix).transpose()?])
    }

    /// Takes those two, and the given embedding, of at least one row. Gives a column of log-odds
    /// for each that it has, and one for the LSTM.
    pub fn score(&self, embeddings: [Option<&Matrix>; 3]) -> Result<Matrix, Error> {
        let wiring = Wiring::of(self.member());
        let rows = embeddings.iter().flatten().map(|it| it.rows()).min().unwrap_or(0);
        for (width, embedding) in self.shape().widths().into_iter().zip(embeddings) {
            check_columns(width.unwrap_or(0), embedding.map_or(0, Matrix::columns))?;
            if embedding.is_some_and(|it| it.rows() != rows.max(1)) {
                return Err(Error::NoRows);
            }
        }
        let tensor = |it: &Matrix| wiring.tensor(it.values().to_vec(), it.columns());
        matrix(self.shape().score(wiring, embeddings.map(|it| it.map(tensor)), None))
    }
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        self.shape.validate()?;
        self.shape.check_scales(&self.scales)?;
        require(
            self.member.network.stack().0 == self.shape.layers(),
            "its layers are not those of its shape",
        )
    }
}

deserialize_checked!(Joint, Parts);
