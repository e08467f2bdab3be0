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
    /// Also returns the rows, scaled.
    pub fn fit(
        rows: &Matrix,
        is_logged: bool,
        pca: Option<&PcaParams>,
    ) -> Result<(Self, Matrix), Error> {
        let scale = UnitScale::fit(rows, is_logged);
        let scaled = Matrix::new(rows.columns(), scale.centred(rows.values()))?;
        let project = |params: &PcaParams| {
            let pca = params.fit(&scaled)?;
            let scale = UnitScale::fit(&pca.transform(&scaled)?, is_logged);
            Ok((pca, scale))
        };
        Ok((Self { projection: pca.map(project).transpose()?, scale }, scaled))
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

    /// The first stage. Both take whole rows, one after another.
    pub fn scaled(&self, rows: &[f32]) -> Vec<f32> {
        self.scale.centred(rows)
    }

    /// The second stage.
    pub fn projected(&self, scaled: Vec<f32>) -> Result<Vec<f32>, Error> {
        let Some((pca, scale)) = &self.projection else { return Ok(scaled) };
        Ok(scale.centred(pca.transform(&Matrix::new(self.columns(), scaled)?)?.values()))
    }

    /// Shares what each output contributes to a verdict among the columns, by how far their scaled
    /// values have `moved`.
    pub fn pass_to_columns(
        &self,
        moved: Vec<f32>,
        of_outputs: Vec<f32>,
    ) -> Result<Vec<f32>, Error> {
        let Some(pca) = self.pca() else { return Ok(of_outputs) };
        let (moved, given) =
            (Matrix::new(self.columns(), moved)?, Matrix::new(self.outputs(), of_outputs)?);
        Ok(pca.pass_to_columns(&moved, &given)?.into_values())
    }
}
