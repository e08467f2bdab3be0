//! How far a row is from the nearest normal ones.

use std::f64::consts::LN_2;

use flowsift_learn::{Error, Matrix, Neighbour, Neighbours, Standardiser};
use serde::{Deserialize, Serialize};

/// In deviations. Further out, one column's square would round the others away.
const FARTHEST: f32 = 1000.0;
/// Traffic clusters, so its search ends sooner. Other rows get a near neighbour, and so do those
/// that the threshold is set on.
const VISITS: usize = 128;
/// Without a floor, a rare but harmless flag or category would outweigh all other columns.
const LEAST_DEVIATION: f64 = 0.5;
/// What no normal row has ever had counts for more.
const CONSTANT_DEVIATION: f64 = LEAST_DEVIATION / 3.0;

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
        let rows = rows.map_rows(rows.columns(), compress)?;
        let mut bounds = vec![[f32::INFINITY, f32::NEG_INFINITY]; rows.columns()];
        for row in rows.iter_rows() {
            for ([least, most], &value) in
                bounds.iter_mut().zip(row).filter(|(_, value)| value.is_finite())
            {
                (*least, *most) = (least.min(value), most.max(value));
            }
        }
        let scale = |((mean, deviation), [least, most]): ((f64, f64), [f32; 2])| {
            // Of a column of 0 and 1, the range is ln 2. One in smaller units has a lower floor.
            let floor = LEAST_DEVIATION * (f64::from(most - least) / LN_2).min(1.0);
            let deviation = if most > least { deviation.max(floor) } else { CONSTANT_DEVIATION };
            (mean as f32, deviation.recip().min(f32::MAX.into()) as f32)
        };
        let (centres, factors) = Standardiser::fit(&rows).moments().zip(bounds).map(scale).unzip();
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
    /// The columns that are `passed_over` count for nothing.
    pub fn fit(normal: &Matrix, neighbours: usize, passed_over: &[bool]) -> Result<Self, Error> {
        let mut scales = Scales::fit(normal)?;
        scales.factors.iter_mut().zip(passed_over).filter(|it| *it.1).for_each(|it| *it.0 = 0.0);
        let neighbours = neighbours.min(normal.rows());
        Ok(Self { normal: Neighbours::new(scales.apply(normal)?)?, neighbours, scales })
    }

    /// Takes further normal rows, at the scales that it has.
    pub fn extend(&mut self, rows: &Matrix) -> Result<(), Error> {
        let all = [self.normal.reference().values(), self.scales.apply(rows)?.values()].concat();
        self.normal = Neighbours::new(Matrix::new(rows.columns(), all)?)?;
        Ok(())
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
        let nearest = self.normal.near(&self.scales.apply(rows)?, self.neighbours, VISITS)?;
        let mean =
            |own: &[Neighbour]| own.iter().map(|it| it.distance).sum::<f32>() / own.len() as f32;
        Ok(nearest.chunks(self.neighbours).map(mean).collect())
    }

    /// Each row's distance, shared among the columns by their squared differences.
    pub fn contributions(&self, rows: &Matrix) -> Result<Matrix, Error> {
        let scaled = self.scales.apply(rows)?;
        let nearest = self.normal.near(&scaled, self.neighbours, VISITS)?;
        self.normal.contributions(&scaled, &nearest)
    }
}
