//! What happens to a row before a network sees it.

use flowsift_learn::{Error, Matrix, Pca, PcaParams, UnitScale};
use serde::{Deserialize, Serialize};

/// Gives columns that span 1, and whose means over the training rows are 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Front {
    scale: UnitScale,
    /// With the scale of its components.
    projection: Option<(Pca, UnitScale)>,
}

impl Front {
    pub fn fit(rows: &Matrix, is_logged: bool, pca: Option<&PcaParams>) -> Result<Self, Error> {
        let scale = UnitScale::fit(rows, is_logged);
        let project = |params: &PcaParams| {
            let scaled = scale.apply(rows)?;
            let pca = params.fit(&scaled)?;
            let scale = UnitScale::fit(&pca.transform(&scaled)?, is_logged);
            Ok((pca, scale))
        };
        Ok(Self { projection: pca.map(project).transpose()?, scale })
    }

    pub fn columns(&self) -> usize {
        self.scale.columns()
    }

    pub fn outputs(&self) -> usize {
        self.projection.as_ref().map_or(&self.scale, |(_, scale)| scale).columns()
    }

    pub fn pca(&self) -> Option<&Pca> {
        self.projection.as_ref().map(|(pca, _)| pca)
    }

    pub fn is_whole(&self) -> bool {
        let fits =
            |pca: &Pca| pca.columns() == self.columns() && pca.components() == self.outputs();
        self.pca().is_none_or(fits)
    }

    /// Takes whole rows, one after another.
    pub fn apply(&self, rows: &[f32]) -> Result<Vec<f32>, Error> {
        let Some((pca, scale)) = &self.projection else { return Ok(self.scale.centred(rows)) };
        let scaled = self.scale.apply(&Matrix::new(self.columns(), rows.to_vec())?)?;
        Ok(scale.centred(pca.transform(&scaled)?.values()))
    }

    /// Shares what each output contributes to a verdict among the columns that moved it.
    pub fn pass_to_columns(&self, rows: &Matrix, of_outputs: Matrix) -> Result<Matrix, Error> {
        match self.pca() {
            Some(pca) => pca.pass_to_columns(&self.scale.apply(rows)?, &of_outputs),
            None => Ok(of_outputs),
        }
    }
}
