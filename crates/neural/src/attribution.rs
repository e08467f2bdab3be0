//! Integrated gradients (Sundararajan, Taly and Yan, 2017) of a class's log-odds, along the line
//! from an origin to a row.

use flowsift_learn::{Error, Matrix};

use crate::Lesson;
use crate::classifier::softmax;
use crate::device::values;
use crate::network::Network;

/// The midpoints of so many equal parts of the line.
pub const POINTS: usize = 16;

/// For each class in turn, the row that its rows are compared with: the mean of the normal class,
/// or else of all the other classes. The mean of all rows would hide what marks a large class.
pub fn origins(lesson: &Lesson<'_>, rows: &Matrix) -> Vec<f32> {
    let (columns, sizes) = (rows.columns(), lesson.class_sizes());
    let (mut sums, mut total) = (vec![vec![0.0; columns]; sizes.len()], vec![0.0; columns]);
    for (row, &class) in rows.iter_rows().zip(lesson.classes()) {
        sums[class as usize].iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    for sums in &sums {
        total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
    }
    let cell = |cell: usize| match (cell / columns, cell % columns) {
        (1.., at) if lesson.has_normal_class && sizes[0] > 0 => sums[0][at] / sizes[0] as f64,
        (class, at) => (total[at] - sums[class][at]) / (rows.rows() - sizes[class]).max(1) as f64,
    };
    (0..sizes.len() * columns).map(|at| cell(at) as f32).collect()
}

/// How far each value lies from that of its origin.
pub fn moves(origins: &[f32], rows: &[f32]) -> Vec<f32> {
    rows.iter().zip(origins).map(|(value, origin)| value - origin).collect()
}

/// Adds `weight` times each input's contribution to `out`. `places` has each row's output.
pub fn add_contributions(
    network: &Network,
    [origins, moves]: [&[f32]; 2],
    places: &[Option<usize>],
    weight: f32,
    out: &mut [f32],
) -> Result<(), Error> {
    let (inputs, outputs) = (network.stack().inputs(), network.stack().outputs());
    let mut points = Vec::with_capacity(POINTS * moves.len());
    for (origin, moves) in origins.chunks_exact(inputs).zip(moves.chunks_exact(inputs)) {
        for point in 0..POINTS {
            let share = (point as f32 + 0.5) / POINTS as f32;
            points.extend(origin.iter().zip(moves).map(|(origin, moved)| origin + moved * share));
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

    for (at, (out, moved)) in out.iter_mut().zip(moves).enumerate() {
        let own = gradients[at / inputs * inputs * POINTS + at % inputs..].iter().step_by(inputs);
        let contribution = weight * moved * own.take(POINTS).sum::<f32>() / POINTS as f32;
        *out += if contribution.is_finite() { contribution } else { 0.0 };
    }
    Ok(())
}
