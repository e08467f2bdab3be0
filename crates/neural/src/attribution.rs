//! Integrated gradients (Sundararajan, Taly and Yan, 2017) of a class's log-odds, along the line
//! from the mean training row, which is 0, to a row.

use flowsift_learn::Error;

use crate::classifier::softmax;
use crate::device::values;
use crate::network::Network;

/// The midpoints of so many equal parts of the line.
pub const POINTS: usize = 16;

/// Adds `weight` times each input's contribution to `out`. `places` has each row's output.
pub fn add_contributions(
    network: &Network,
    rows: &[f32],
    places: &[Option<usize>],
    weight: f32,
    out: &mut [f32],
) -> Result<(), Error> {
    let (inputs, outputs) = (network.stack().inputs(), network.stack().outputs());
    let mut points = Vec::with_capacity(POINTS * rows.len());
    for row in rows.chunks_exact(inputs) {
        for point in 0..POINTS {
            points.extend(row.iter().map(|value| value * (point as f32 + 0.5) / POINTS as f32));
        }
    }
    let points = network.device().tensor(points, inputs).autodiff().require_grad();
    let logits = network.forward(points.clone());

    // The log-odds rise with the class's own logit, and fall with each rival's by its share.
    let mut slopes = values(logits.clone().inner())?;
    for (index, slopes) in slopes.chunks_exact_mut(outputs).enumerate() {
        let Some(own) = places[index / POINTS].filter(|_| outputs > 1) else {
            slopes.fill(0.0);
            continue;
        };
        slopes[own] = f32::MIN;
        softmax(slopes);
        slopes.iter_mut().for_each(|share| *share = -*share);
        slopes[own] = 1.0;
    }
    let gradients = (logits * network.device().tensor(slopes, outputs)).sum().backward();
    let Some(gradients) = points.grad(&gradients).map(values).transpose()? else { return Ok(()) };

    for (at, (out, value)) in out.iter_mut().zip(rows).enumerate() {
        let own = gradients[at / inputs * inputs * POINTS + at % inputs..].iter().step_by(inputs);
        let contribution = weight * value * own.take(POINTS).sum::<f32>() / POINTS as f32;
        *out += if contribution.is_finite() { contribution } else { 0.0 };
    }
    Ok(())
}
