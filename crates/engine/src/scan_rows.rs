//! A scan of a table whose rows are no flows.

use flowsift_detect::model::{Budget, Judgement, Model, Recipe, Review, RowIdentity, RowVerdict};
use flowsift_flow::MeterSettings;
use flowsift_ingest::{Inputs, Role, Wanted};

use crate::Error;
use crate::learning::{Account, Caution, Dataset};

pub struct RowScan {
    pub verdict: RowVerdict,
    pub review: Review,
    pub account: Account,
    /// The columns that tell rows apart.
    pub identifiers: Vec<String>,
    /// Of a model that was trained before.
    pub budget: Option<Budget>,
    /// Its severities tell how far out a row is, and so the mildest are worth listing too.
    pub is_of_detector: bool,
    /// Where the table was held against itself.
    pub survey: Option<Survey>,
}

pub struct Survey {
    pub method: String,
    pub scored_columns: usize,
}

/// Finds the rows that are least like the others.
pub fn scan_rows(
    inputs: Inputs,
    wanted: &Wanted,
    recipe: &Recipe,
    review: Review,
) -> Result<RowScan, Error> {
    let settings = MeterSettings::default();
    let mut dataset = Dataset::read(inputs, settings, wanted, recipe.needs())?;
    let (mut account, examples) = (dataset.take_account(), &dataset.examples);
    let mut survey = Survey { method: recipe.name().into(), scored_columns: 0 };
    let mut verdict = RowVerdict::default();
    if account.rows > 0 {
        let reading = dataset.reading(settings, wanted);
        let (model, judged) = Model::survey(recipe, &dataset.data(), reading)?;
        verdict = dataset.review(&model, &judged, review)?;
        survey.scored_columns = model.columns().len();
        dataset.account_for(&model, &mut account);
    }
    let addresses = examples.left_out.iter().filter(|(_, role)| *role == Role::Address).count();
    account
        .cautions
        .extend((addresses >= 2 && examples.flows.is_empty()).then_some(Caution::MayBeFlows));
    Ok(RowScan {
        verdict,
        review,
        account,
        identifiers: dataset.identifier_names(),
        budget: None,
        is_of_detector: true,
        survey: Some(survey),
    })
}

pub(crate) fn with_model(
    model: &Model,
    dataset: &Dataset,
    account: Account,
    review: Review,
) -> Result<RowScan, Error> {
    let data = dataset.data();
    Ok(RowScan {
        verdict: dataset.review(model, &model.judge(&data, &data.all_rows())?.rows, review)?,
        review,
        account,
        identifiers: dataset.identifier_names(),
        budget: model.budget(),
        is_of_detector: model.is_detector(),
        survey: None,
    })
}

impl Dataset {
    fn review(
        &self,
        model: &Model,
        judged: &[Judgement],
        review: Review,
    ) -> Result<RowVerdict, Error> {
        let examples = &self.examples;
        let identify = |index: usize| {
            let (row, (input, line)) =
                (examples.numbers[index], examples.origin(index).unwrap_or_default());
            let columns = examples.identifiers.columns().iter();
            let identifiers: Vec<_> =
                columns.map(|(name, cells)| (name.clone(), cells.text(index))).collect();
            // Below a header alone, a row is on the next line.
            let is_named = identifiers.iter().any(|(_, value)| value.is_some());
            let needs_place = examples.origins.len() > 1 || !is_named && line > row + 1;
            RowIdentity { row, input: input.into(), line, identifiers, needs_place }
        };
        Ok(model.review(&self.data(), judged, review, identify)?)
    }
}
