//! The networks of `rate-rad`, and what they make of rows.
//!
//! A *case* is a row's columns, followed by the embeddings of its graph and its sequence. The score
//! is a function of that alone, which is what reasons vary.

use flowsift_learn::{Error, Matrix, Pca, UnitScale};
use flowsift_neural::{CycleGan, Device, Joint, Member, SimClr};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Part, Surroundings};

/// Their states stay in the cache.
const ROWS_PER_TASK: usize = 96;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedders {
    pub scale: UnitScale,
    pub contrast: Option<SimClr>,
    pub joint: Option<Joint>,
    pub gan: Option<CycleGan>,
    /// One for each embedding, for the trees.
    pub projections: Vec<Pca>,
    pub trees_see_columns: bool,
}

/// What the networks make of some cases.
pub struct Embedded {
    pub columns: Matrix,
    pub scaled: Matrix,
    /// Of the graph, the transformer's states and the contrastive embedding.
    outputs: [Option<Matrix>; 3],
}

impl Embedders {
    /// Those that [`scores`](Self::scores) has a column for.
    pub fn parts(&self) -> Vec<Part> {
        let shape = self.joint.as_ref().map(Joint::shape);
        let heads = [Part::Graph, Part::Temporal, Part::Contrast].into_iter().zip(self.widths());
        (heads.filter_map(|(part, width)| width.map(|_| part)))
            .chain(shape.and_then(|it| it.lstm).map(|_| Part::Lstm))
            .chain(self.gan.as_ref().map(|_| Part::Gan))
            .collect()
    }

    /// Of the graph's part of a case, of the sequence's, and of the contrastive embedding.
    pub fn widths(&self) -> [Option<usize>; 3] {
        self.joint.as_ref().map(|it| it.shape().widths()).unwrap_or_default()
    }

    pub fn case_width(&self) -> usize {
        self.scale.columns() + self.widths()[..2].iter().flatten().sum::<usize>()
    }

    pub fn members(&self) -> Vec<&Member> {
        let contrast = self.contrast.iter().map(SimClr::member);
        let joint = self.joint.iter().map(Joint::member);
        contrast.chain(joint).chain(self.gan.iter().map(CycleGan::member)).collect()
    }

    pub fn move_to(&mut self, device: &Device) {
        self.contrast.iter_mut().for_each(|it| it.move_to(device));
        self.joint.iter_mut().for_each(|it| it.move_to(device));
        self.gan.iter_mut().for_each(|it| it.move_to(device));
    }

    /// Of the rows at these `places`, of which there must be some.
    pub fn cases(
        &self,
        rows: &Matrix,
        around: &Surroundings<'_>,
        places: &[usize],
    ) -> Result<Matrix, Error> {
        let embedded = self.joint.as_ref().map(|it| it.embed(around, places)).transpose()?;
        let (own, embedded) = (rows.select(places), embedded.unwrap_or_default());
        Matrix::beside(&[&own].into_iter().chain(embedded.iter().flatten()).collect::<Vec<_>>())
    }

    pub fn scaled(&self, rows: &Matrix) -> Result<Matrix, Error> {
        Matrix::new(rows.columns(), self.scale.centred(rows.values()))
    }

    pub fn embed(&self, cases: &Matrix) -> Result<Embedded, Error> {
        let (columns, [graph, states, _]) = (cases.narrow(0..self.scale.columns())?, self.widths());
        let (scaled, first) = (self.scaled(&columns)?, columns.columns());
        let part = |first: usize, width: Option<usize>| {
            width.map(|width| cases.narrow(first..first + width)).transpose()
        };
        let (graph, states) = (part(first, graph)?, part(first + graph.unwrap_or(0), states)?);
        let contrast = self.contrast.as_ref().map(|it| it.embed(&scaled)).transpose()?;
        Ok(Embedded { outputs: [graph, states, contrast], columns, scaled })
    }

    /// Each with its part. That of a sequence is the transformer's last state.
    pub fn embeddings(&self, embedded: &Embedded) -> Result<Vec<(Part, Matrix)>, Error> {
        let [graph, states, contrast] = &embedded.outputs;
        let size =
            self.joint.as_ref().and_then(|it| it.shape().temporal.as_ref()).map(|it| it.size());
        let last = states
            .as_ref()
            .zip(size)
            .map(|(it, size)| it.narrow(it.columns() - size..it.columns()));
        let all = [
            (Part::Graph, graph.clone()),
            (Part::Temporal, last.transpose()?),
            (Part::Contrast, contrast.clone()),
        ];
        Ok(all.into_iter().filter_map(|(part, it)| Some((part, it?))).collect())
    }

    /// Columns of log-odds.
    pub fn scores(&self, embedded: &Embedded) -> Result<Vec<Matrix>, Error> {
        let outputs = embedded.outputs.each_ref().map(Option::as_ref);
        let heads = self.joint.iter().map(|it| it.score(outputs));
        heads.chain(self.gan.iter().map(|it| it.score(&embedded.scaled))).collect()
    }

    /// What trees see.
    pub fn view(&self, embedded: &Embedded) -> Result<Matrix, Error> {
        let embeddings = self.embeddings(embedded)?;
        let components =
            self.projections.iter().zip(&embeddings).map(|(pca, it)| pca.transform(&it.1));
        let components = components.collect::<Result<Vec<_>, _>>()?;
        let own = self.trees_see_columns.then_some(&embedded.columns);
        Matrix::beside(&own.into_iter().chain(&components).collect::<Vec<_>>())
    }
}

/// The rows that `work` gives for a few of the `places` at a time, on all threads. There must be some.
pub fn in_tasks(
    places: &[usize],
    work: impl Fn(&[usize]) -> Result<Matrix, Error> + Sync,
) -> Result<Matrix, Error> {
    let pieces: Vec<Matrix> =
        places.par_chunks(ROWS_PER_TASK).map(&work).collect::<Result<_, _>>()?;
    let values: Vec<&[f32]> = pieces.iter().map(Matrix::values).collect();
    Matrix::new(pieces.first().ok_or(Error::NoRows)?.columns(), values.concat())
}
