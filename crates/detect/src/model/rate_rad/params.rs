//! The settings of `rate-rad`. The defaults are the paper's, where it has any.

use flowsift_learn::{BoostParams, Error, check_range};
use flowsift_neural::{
    Aggregator, CycleGanParams, GraphSage, JointParams, Schedule, SimClrParams, Temporal,
};
use serde::{Deserialize, Serialize};

use super::surroundings::{FLOW_VALUES, NODE_VALUES, PACKET_VALUES};
use crate::model::Needs;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RateRadParams {
    pub graph: bool,
    pub aggregator: Aggregator,
    pub neighbours: usize,
    /// The size of a host's embedding, and of a row's.
    pub embedding: usize,

    pub contrast: bool,
    pub temperature: f64,
    pub contrast_batch: usize,
    pub contrast_epochs: usize,

    pub temporal: bool,
    pub kernel: usize,
    pub heads: usize,
    pub head_size: usize,
    /// At 0, the sequence is of the client's flows even where there are packets.
    pub packets: u16,
    pub recent_flows: usize,

    pub gan: bool,
    pub gan_rate: f64,
    pub gan_epochs: usize,
    /// What the made anomalies weigh together, against all real ones.
    pub synthetic: f64,

    pub boost: bool,
    pub trees: usize,
    pub depth: usize,
    pub tree_rate: f64,

    /// How many principal components of each embedding the trees see.
    pub components: usize,
    /// Whether they see the row's own columns too.
    pub raw_features: bool,
    /// With those, a second set of trees sees them and nothing else. The first leans too much on
    /// embeddings that have already fitted the training rows.
    pub plain: bool,

    pub lstm: bool,
    pub hidden: usize,
    pub steps: usize,

    pub sem: bool,
    pub max_rows: usize,
    /// Of GraphSAGE, the transformer, the heads and the LSTM. Its validation rows also serve the fusion.
    #[serde(flatten)]
    pub schedule: Schedule,
}

impl Default for RateRadParams {
    fn default() -> Self {
        Self {
            graph: true,
            aggregator: Aggregator::Max,
            neighbours: 25,
            embedding: 128,
            contrast: true,
            temperature: 0.5,
            contrast_batch: 512,
            contrast_epochs: 10,
            temporal: true,
            kernel: 3,
            heads: 4,
            head_size: 16,
            packets: 1000,
            recent_flows: 20,
            gan: true,
            gan_rate: 0.0002,
            gan_epochs: 50,
            synthetic: 0.1,
            boost: true,
            trees: 500,
            depth: 6,
            tree_rate: 0.1,

            components: 8,
            raw_features: true,
            plain: true,
            lstm: true,
            hidden: 64,
            steps: 10,
            sem: true,
            max_rows: 200_000,
            schedule: Schedule {
                epochs: 20,
                batch: 256,
                rate: 0.003,
                warm_up: 20,
                patience: 4,
                validation: 0.111,
                balance: 0.25,
                ..Schedule::default()
            },
        }
    }
}

impl RateRadParams {
    pub fn validate(&self) -> Result<(), Error> {
        check_range("packets", self.packets, 0, 1000)?;
        check_range("recent_flows", self.recent_flows, 1, 100)?;
        check_range("synthetic", self.synthetic, 0.0, 10.0)?;
        check_range("components", self.components, 1, 1024)?;
        check_range("hidden", self.hidden, 1, 1024)?;
        check_range("max_rows", self.max_rows, 100, 100_000_000)?;
        check_range("tree_rate", self.tree_rate, 0.001, 1.0)?;
        self.graph_sage().validate()?;
        self.transformer(FLOW_VALUES).validate()?;
        self.sim_clr().validate()?;
        self.cycle_gan().validate()?;
        self.boosting().validate()?;
        self.schedule.validate()
    }

    /// The most that it would look at, if the rows have it all.
    pub fn needs(&self, windows: bool) -> Needs {
        let only_if = |is_used: bool, count: usize| if is_used { count } else { 0 };
        Needs {
            seconds: false,
            windows,
            neighbours: only_if(windows && self.graph, self.neighbours),
            flows: only_if(windows && self.temporal, self.recent_flows),
            packets: only_if(self.temporal, self.packets.into()) as u32,
        }
    }

    fn graph_sage(&self) -> GraphSage {
        let Self { neighbours, aggregator, embedding, .. } = *self;
        GraphSage { channels: NODE_VALUES, neighbours, aggregator, size: embedding }
    }

    fn transformer(&self, channels: usize) -> Temporal {
        let Self { kernel, heads, head_size, steps, .. } = *self;
        Temporal { channels, kernel, heads, head_size, steps }
    }

    /// `None` if there is nothing to embed.
    pub(super) fn joint(&self, needs: Needs) -> Option<JointParams> {
        let channels = [(needs.packets > 0, PACKET_VALUES), (needs.flows > 0, FLOW_VALUES)];
        let params = JointParams {
            graph: (needs.neighbours > 0).then(|| self.graph_sage()),
            temporal: channels.iter().find(|it| it.0).map(|it| self.transformer(it.1)),
            given: self.contrast.then_some(self.embedding),
            lstm: self.lstm.then_some(self.hidden),
        };
        params.widths().iter().any(Option::is_some).then_some(params)
    }

    pub(super) fn sim_clr(&self) -> SimClrParams {
        SimClrParams {
            size: self.embedding,
            temperature: self.temperature as f32,
            batch: self.contrast_batch,
            epochs: self.contrast_epochs,
            seed: self.schedule.seed,
        }
    }

    pub(super) fn cycle_gan(&self) -> CycleGanParams {
        CycleGanParams { rate: self.gan_rate, epochs: self.gan_epochs, seed: self.schedule.seed }
    }

    pub(super) fn boosting(&self) -> BoostParams {
        let Self { trees, depth, tree_rate, schedule: Schedule { seed, .. }, .. } = *self;
        BoostParams { trees, depth, rate: tree_rate, seed, ..BoostParams::default() }
    }
}
