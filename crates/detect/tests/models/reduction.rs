//! Feature selection and NMF, ahead of every classifier.

use flowsift_detect::model::{Model, ModelError, Recipe};
use flowsift_table::Series;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::rows::{Rows, bytes, classifiers};

fn with(mut recipe: Recipe, settings: &[(&str, &str)]) -> Recipe {
    settings.iter().for_each(|(key, value)| recipe.set(key, value).unwrap());
    recipe
}

/// With `packets` below zero, and more columns of noise.
fn noisy(count: usize, seed: u64) -> Rows {
    let (mut rows, mut random) = (Rows::new(count, seed), Pcg64::seed_from_u64(!seed));
    rows.numbers("packets").iter_mut().for_each(|packets| *packets = -*packets);
    // It varies as much as the signal does, so principal components would mix the two.
    rows.columns.retain(|(name, _)| name != "site");
    (0..7).fold(rows, |rows, column| {
        let noise = (0..count).map(|_| random.random_range(-1.0..1.0)).collect();
        rows.with(&format!("noise{column}"), Series::Numbers(noise))
    })
}

#[test]
fn both_stages_work_ahead_of_any_classifier() {
    let (training, new) = (noisy(600, 1), noisy(200, 2));
    for recipe in classifiers() {
        let recipe = with(recipe, &[("fitness", "forest"), ("nmf", "on")]);
        let model = Model::read(&bytes(&training.train(&recipe))[..]).unwrap();
        let (name, description) = (recipe.name(), model.describe());
        assert!(!description.selection.unwrap().left_out.is_empty(), "{name}");
        assert!(description.factorisation.is_some(), "{name}");
        assert!(new.accuracy(&model) > 0.93, "{name}: {}", new.accuracy(&model));
        let blamed = new.blame(&model);
        let floods = blamed.iter().skip(1).step_by(4);
        let right = floods.filter(|it| it.iter().take(2).any(|column| column == "packets"));
        assert!(right.count() >= 45, "{name}: {blamed:?}");
    }
}

#[test]
fn the_lstm_keeps_what_matters_and_the_rest_is_not_needed_again() {
    let (training, mut new) = (noisy(600, 1), noisy(200, 2));
    let model = training.train(&with(Recipe::new("logistic").unwrap(), &[("select", "on")]));
    let selection = model.describe().selection.unwrap();
    assert!(selection.history[0].mean < 0.95 && selection.history[10].mean > 0.99, "{selection:?}");
    assert_eq!(model.columns().len() + selection.left_out.len(), 11);
    new.columns.retain(|(name, _)| !selection.left_out.contains(name));
    assert!(new.accuracy(&model) > 0.99);
}

#[test]
fn auto_still_sees_what_is_new_in_the_features_that_it_left_out() {
    let (mut training, mut new) = (noisy(600, 1), noisy(4, 2));
    let recipe = with(Recipe::new("auto").unwrap(), &[("fitness", "forest")]);
    let model = training.train(&recipe);
    let left_out = &model.describe().selection.unwrap().left_out;
    let name = left_out.iter().find(|name| name.starts_with("noise")).unwrap();
    let before = new.judge(&model)[0];
    new.numbers(name)[0] = 500.0;
    let after = new.judge(&model)[0];
    assert_eq!([before.class, after.class], [0, model.classes().stranger_index()]);
    assert_eq!(before.parts.attack, after.parts.attack);

    training.labels.fill(Some(0));
    assert!(matches!(training.try_train(&recipe), Err(ModelError::NothingToReduce)));
}

#[test]
fn a_stage_is_on_by_its_switch_its_settings_or_its_method() {
    let stages = |method: &str, settings: &[(&str, &str)]| {
        let model = Rows::new(40, 1).train(&with(Recipe::new(method).unwrap(), settings));
        let description = model.describe();
        (description.selection.is_some(), description.factorisation.map(|it| it.components.len()))
    };
    assert_eq!(stages("forest", &[]), (false, None));
    assert_eq!(stages("forest", &[("nmf_components", "2")]), (false, Some(2)));
    assert_eq!(stages("forest", &[("select", "off"), ("students", "9")]), (false, None));
    assert_eq!(stages("mtofns", &[("nmf", "off")]), (true, None));
    assert!(matches!(stages("mtofns", &[("select", "no")]), (false, Some(_))));
    assert!(Recipe::new("hbos").unwrap().set("select", "on").is_err());
}

#[test]
fn nmf_is_passed_over_without_numbers() {
    let mut training = Rows::new(200, 1);
    training.columns.retain(|(name, _)| name == "state");
    let model = training.train(&Recipe::new("mtofns").unwrap());
    assert!(model.describe().factorisation.is_none());
    assert_eq!(training.accuracy(&model), 0.75);
}
