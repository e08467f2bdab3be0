//! How far a row is from the nearest normal ones.

use flowsift_learn::{Error, Matrix, Neighbour, Neighbours, splits};
use serde::{Deserialize, Serialize};

use super::auto::AutoParams;

/// In deviations. Further out, one column's square would round the others away.
const FARTHEST: f32 = 1000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Novelty {
    scales: Scales,
    neighbours: usize,
    normal: Neighbours,
}

/// For each column, after [`compressed`].
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scales {
    centres: Vec<f32>,
    factors: Vec<f32>,
}

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

/// Amounts differ by their ratio. Beyond 1 this is nearly the logarithm, and it keeps the sign.
fn compressed(value: f32) -> f32 {
    // Most cells of one-hot columns, and worth skipping.
    if value == 0.0 { 0.0 } else { value.abs().ln_1p().copysign(value) }
}

impl Scales {
    fn fit(rows: &Matrix) -> Result<Self, Error> {
        let compress = |row: &[f32], out: &mut [f32]| {
            out.iter_mut().zip(row).for_each(|(out, &value)| *out = compressed(value));
        };
        let standardiser =
            flowsift_learn::Standardiser::fit(&rows.map_rows(rows.columns(), compress)?);
        let (floor, constant, power) = (knob("FLOOR", 0.0), knob("CONST", 1.0), knob("POWER", 1.0));
        let scale = |(mean, deviation): (f64, f64)| {
            let factor = if deviation > 0.0 { deviation.max(floor).powf(-power) } else { constant };
            (mean as f32, factor as f32)
        };
        let (centres, factors) = standardiser.moments().map(scale).unzip();
        Ok(Self { centres, factors })
    }

    /// A gap is put at the centre.
    fn apply(&self, rows: &Matrix) -> Result<Matrix, Error> {
        rows.map_rows(rows.columns(), |row, out| {
            let scales = self.centres.iter().zip(&self.factors);
            for ((out, &value), (centre, factor)) in out.iter_mut().zip(row).zip(scales) {
                if value.is_finite() {
                    *out = ((compressed(value) - centre) * factor).clamp(-FARTHEST, FARTHEST);
                }
            }
        })
    }
}

impl Novelty {
    /// `normal` are the indices of the normal ones among `rows`.
    pub fn fit(rows: &Matrix, normal: &[usize], params: &AutoParams) -> Result<Self, Error> {
        let sample = splits::sample(normal.len(), params.normal_rows, params.seed);
        let kept = rows.select(&sample.iter().map(|&index| normal[index]).collect::<Vec<_>>());
        let scales = Scales::fit(if knob("ALL", 0.0) > 0.0 { rows } else { &kept })?;
        let neighbours = params.neighbours.min(kept.rows());
        Ok(Self { normal: Neighbours::new(scales.apply(&kept)?)?, neighbours, scales })
    }

    pub fn normal_rows(&self) -> usize {
        self.normal.reference().rows()
    }

    pub fn is_whole(&self, width: usize) -> bool {
        let widths = [
            self.scales.centres.len(),
            self.scales.factors.len(),
            self.normal.reference().columns(),
        ];
        widths == [width; 3] && (1..=self.normal_rows()).contains(&self.neighbours)
    }

    pub fn distances(&self, rows: &Matrix) -> Result<Vec<f32>, Error> {
        let nearest = self.normal.nearest(&self.scales.apply(rows)?, self.neighbours)?;
        let mean =
            |own: &[Neighbour]| own.iter().map(|it| it.distance).sum::<f32>() / own.len() as f32;
        Ok(nearest.chunks(self.neighbours).map(mean).collect())
    }

    /// Each row's distance, shared among the columns by their squared differences.
    pub fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let scaled = self.scales.apply(rows)?;
        let nearest = self.normal.nearest(&scaled, self.neighbours)?;
        let mut shares = vec![0.0; scaled.values().len()];
        let each_row = shares.chunks_mut(rows.columns()).zip(scaled.iter_rows());
        for ((shares, row), own) in each_row.zip(nearest.chunks(self.neighbours)) {
            for neighbour in own.iter().filter(|neighbour| neighbour.distance > 0.0) {
                let other = self.normal.reference().row(neighbour.row as usize);
                let weight = 1.0 / (neighbour.distance * own.len() as f32);
                for ((share, value), other) in shares.iter_mut().zip(row).zip(other) {
                    *share += (value - other).powi(2) * weight;
                }
            }
        }
        Matrix::new(rows.columns(), shares)
    }
}
