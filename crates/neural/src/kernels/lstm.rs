//! A long short-term memory over a whole sequence, which gives its last hidden state.

use burn::tensor::Tensor;
use burn::tensor::activation::sigmoid;
use flowsift_learn::product::{Strided, add_product};
use flowsift_learn::simd;
use flowsift_learn::simd::exp;
use serde::{Deserialize, Serialize};

use super::{Kernel, Operation, Pass, Slopes, affine};

/// The weights are four dense layers, one under another, over a step's input and the hidden state:
/// for the input, forget and output gates, and for the candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lstm {
    pub steps: usize,
    /// Of each step's input.
    pub size: usize,
    pub hidden: usize,
}

/// What one step worked out for all rows.
#[derive(Clone, Debug)]
pub struct Moment {
    /// The input, and the hidden state before it.
    seen: Vec<f32>,
    gates: [Vec<f32>; 4],
    cells_before: Vec<f32>,
    squashed_cells: Vec<f32>,
}

impl Kernel for Lstm {
    fn inputs(&self) -> usize {
        self.steps * self.size
    }

    fn shape(&self) -> [usize; 2] {
        [4 * (self.size + self.hidden + 1), self.hidden]
    }

    fn start(&self, draw: &mut dyn FnMut(f32) -> f32) -> Vec<f32> {
        let mut gates = [(); 4].map(|()| affine::start(self.size + self.hidden, self.hidden, draw));
        // An open forget gate lets the first steps be heard from the start.
        gates[1].iter_mut().rev().take(self.hidden).for_each(|bias| *bias = 1.0);
        gates.concat()
    }
}

impl Operation for Lstm {
    type Memory = Vec<Moment>;

    fn outputs(&self) -> usize {
        self.hidden
    }

    fn composed(&self, input: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let mut state = Tensor::zeros([input.dims()[0], self.hidden], &weights.device());
        let (mut cells, height) = (state.clone(), self.shape()[0] / 4);
        for step in 0..self.steps {
            let seen =
                Tensor::cat(vec![input.clone().narrow(1, step * self.size, self.size), state], 1);
            let [admit, keep, emit, candidate] = [0, 1, 2, 3].map(|gate| {
                affine::composed(seen.clone(), weights.clone().narrow(0, gate * height, height))
            });
            cells = sigmoid(keep) * cells + sigmoid(admit) * candidate.tanh();
            state = sigmoid(emit) * cells.clone().tanh();
        }
        state
    }

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<Moment>) {
        let Self { steps, size, hidden } = *self;
        let rows = input.len() / self.inputs();
        let (mut states, mut cells) = (vec![0.0; rows * hidden], vec![0.0; rows * hidden]);
        let mut moments = Vec::with_capacity(steps);
        for step in 0..steps {
            let mut seen = Vec::with_capacity(rows * (size + hidden));
            for (row, state) in input.chunks_exact(self.inputs()).zip(states.chunks_exact(hidden)) {
                seen.extend_from_slice(&row[step * size..][..size]);
                seen.extend_from_slice(state);
            }
            let mut gates =
                by_gate(weights).map(|it| affine::forward(Strided::rows(&seen, size + hidden), it));
            let cells_before = cells.clone();
            let squashed_cells = simd!(advance(&mut gates, &mut cells, &mut states));
            moments.push(Moment { seen, gates, cells_before, squashed_cells });
        }
        (states, moments)
    }

    fn backward(&self, pass: Pass<'_, Vec<Moment>>, mut wanted: Slopes<'_>) {
        let Self { size, hidden, .. } = *self;
        let reversed = by_gate(pass.weights).map(|weights| affine::reversed(weights, hidden));
        let (mut of_states, mut of_cells) = (pass.slopes.to_vec(), vec![0.0; pass.slopes.len()]);
        let width = size + hidden;
        for (step, mut moment) in pass.memory.into_iter().enumerate().rev() {
            simd!(retreat(&mut moment, &mut of_cells, &of_states));
            let Moment { mut seen, gates: of_sums, .. } = moment;
            if let Some(of_weights) = &mut wanted.of_weights {
                for (of_sums, of_weights) in
                    of_sums.iter().zip(of_weights.chunks_mut((width + 1) * hidden))
                {
                    affine::add_weight_slopes(Strided::rows(&seen, width), of_sums, of_weights);
                }
            }
            seen.fill(0.0);
            for (of_sums, reversed) in of_sums.iter().zip(&reversed) {
                add_product(Strided::rows(of_sums, hidden), reversed, width, &mut seen);
            }
            for (row, of_seen) in seen.chunks_exact(width).enumerate() {
                of_states[row * hidden..][..hidden].copy_from_slice(&of_seen[size..]);
                if let Some(of_input) = &mut wanted.of_input {
                    of_input[row * self.inputs() + step * size..][..size]
                        .copy_from_slice(&of_seen[..size]);
                }
            }
        }
    }
}

fn by_gate(weights: &[f32]) -> [&[f32]; 4] {
    [0, 1, 2, 3].map(|gate| &weights[gate * weights.len() / 4..][..weights.len() / 4])
}

/// Turns the sums into gates, and moves the cells and states on by a step. Returns the squashed
/// cells. Each loop is plain enough to be vectorised.
#[inline(always)]
fn advance(gates: &mut [Vec<f32>; 4], cells: &mut [f32], states: &mut [f32]) -> Vec<f32> {
    let [admit, keep, emit, candidate] = gates;
    for gate in [&mut *admit, &mut *keep, &mut *emit] {
        for share in gate {
            *share = logistic(*share);
        }
    }
    for offered in &mut *candidate {
        *offered = tanh(*offered);
    }
    for ((cell, keep), (admit, offered)) in
        cells.iter_mut().zip(&*keep).zip(admit.iter().zip(&*candidate))
    {
        *cell = keep * *cell + admit * offered;
    }
    let mut squashed = cells.to_vec();
    for ((state, squashed), emit) in states.iter_mut().zip(&mut squashed).zip(&*emit) {
        *squashed = tanh(*squashed);
        *state = emit * *squashed;
    }
    squashed
}

/// Turns the gates into the slopes by their sums, and moves the slopes by the cells back a step.
#[inline(always)]
fn retreat(moment: &mut Moment, of_cells: &mut [f32], of_states: &[f32]) {
    let Moment { gates: [admit, keep, emit, candidate], cells_before, squashed_cells, .. } = moment;
    let bend = |share: f32| share * (1.0 - share);
    let outputs = of_states.iter().zip(&*squashed_cells);
    for ((of_cell, emit), (of_state, squashed)) in of_cells.iter_mut().zip(emit).zip(outputs) {
        *of_cell += of_state * *emit * (1.0 - squashed * squashed);
        *emit = of_state * squashed * bend(*emit);
    }
    for ((admit, offered), of_cell) in admit.iter_mut().zip(candidate).zip(&*of_cells) {
        (*admit, *offered) =
            (of_cell * *offered * bend(*admit), of_cell * *admit * (1.0 - *offered * *offered));
    }
    for ((keep, of_cell), before) in keep.iter_mut().zip(of_cells).zip(&*cells_before) {
        (*keep, *of_cell) = (*of_cell * before * bend(*keep), *of_cell * *keep);
    }
}

#[inline(always)]
fn logistic(x: f32) -> f32 {
    let odds = exp(-x.abs());
    (if x >= 0.0 { 1.0 } else { odds }) / (1.0 + odds)
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    let fall = exp(-2.0 * x.abs());
    ((1.0 - fall) / (1.0 + fall)).copysign(x)
}
