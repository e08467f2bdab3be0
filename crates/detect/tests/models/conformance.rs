//! Each test runs over all the methods, or over all the classifiers. See also `detectors`.

use flowsift_detect::model::{Data, Model, ModelError};
use flowsift_table::Series;

use crate::rows::{Rows, bytes, classifiers, recipes, words};

const GOOD: f64 = 0.93;

#[test]
fn learns_and_blames_the_column_that_matters() {
    // `site` varies as much as the signal does, so principal components would mix the two.
    let (mut training, new) = (Rows::new(600, 1), Rows::new(200, 2));
    training.columns.retain(|(name, _)| name != "site");
    for recipe in classifiers() {
        let model = training.train(&recipe);
        assert!(new.accuracy(&model) > GOOD, "{}: {}", recipe.name(), new.accuracy(&model));
        let blamed = new.blame(&model);
        for (first, column) in [(1, "packets"), (3, "state")] {
            let right = blamed.iter().skip(first).step_by(4).filter(|it| {
                !["size", "seen"].contains(&&*it[0]) && it.iter().take(2).any(|it| it == column)
            });
            assert!(right.count() >= 45, "{} on {column}: {blamed:?}", recipe.name());
        }
    }
}

#[test]
fn reasons_hold_where_nearly_all_rows_are_attacks() {
    let mostly_floods = |count: usize, seed: u64| {
        let mut rows = Rows::new(count, seed);
        rows.columns.retain(|(name, _)| !["site", "state"].contains(&&**name));
        let mut packets = rows.numbers("size").clone();
        packets.reverse();
        rows.labels = (0..count).map(|row| Some(u32::from(row % 30 > 0))).collect();
        packets
            .iter_mut()
            .zip(&rows.labels)
            .for_each(|(it, class)| *it += 40.0 * class.unwrap() as f32);
        rows.with("packets", Series::Numbers(packets))
    };
    let (training, new) = (mostly_floods(900, 1), mostly_floods(300, 2));
    for recipe in
        classifiers().filter(|it| ["mtofns", "mlp", "sae", "cnn", "pca-cnn"].contains(&it.name()))
    {
        let blamed = new.blame(&training.train(&recipe));
        let right = blamed.iter().filter(|it| it.first().is_some_and(|first| first == "packets"));
        assert!(right.count() > 285, "{}: {blamed:?}", recipe.name());
    }
}

#[test]
fn a_loaded_model_is_the_one_that_was_saved() {
    let (training, new) = (Rows::new(200, 1), Rows::new(100, 2));
    for recipe in recipes() {
        let model = training.train(&recipe);
        let loaded = Model::read(&bytes(&model)[..]).unwrap();
        assert_eq!(new.answers(&loaded), new.answers(&model), "{}", recipe.name());
        assert_eq!(new.blame(&loaded), new.blame(&model), "{}", recipe.name());
        assert!(bytes(&loaded) == bytes(&model), "{}", recipe.name());
    }
}

#[test]
fn a_seed_gives_the_same_bytes_on_any_number_of_threads() {
    let training = Rows::new(3000, 1);
    for recipe in recipes() {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| bytes(&training.train(&recipe)))
        });
        assert!(one == three, "{}", recipe.name());
    }
}

#[test]
fn a_row_is_judged_alike_in_any_batch() {
    let (training, new) = (Rows::new(200, 1), Rows::new(9000, 2));
    let frame = new.frame();
    for recipe in recipes() {
        let model = training.train(&recipe);
        let together = new.answers(&model);
        for batch in [vec![0], vec![8999], vec![8191, 5, 8192], (100..170).rev().collect(), vec![]]
        {
            let apart = model.judge(&Data::of(&frame), &batch).unwrap().rows;
            let apart: Vec<_> = apart.iter().map(|it| (it.class, it.score.to_bits())).collect();
            assert_eq!(
                apart,
                batch.iter().map(|&row| together[row]).collect::<Vec<_>>(),
                "{}",
                recipe.name()
            );
        }
    }
}

#[test]
fn columns_match_by_name() {
    let (training, new) = (Rows::new(200, 1), Rows::new(50, 2));
    let mut reordered = new.clone().with("other", Series::Numbers(vec![7.0; 50]));
    reordered.columns.reverse();
    let mut lacking = new.clone();
    lacking.columns.remove(0);
    let lacking = lacking.frame();
    for recipe in recipes() {
        let model = training.train(&recipe);
        assert_eq!(reordered.answers(&model), new.answers(&model), "{}", recipe.name());
        let refusal = model.judge(&Data::of(&lacking), &[0]).err().unwrap();
        assert_eq!(refusal.to_string(), "the model needs a column 'packets' of numbers");
    }
}

#[test]
fn constant_and_empty_columns_do_no_harm() {
    let padded = |rows: Rows, count| {
        (rows.with("one", Series::Numbers(vec![1.0; count])).with("same", words(vec!["x"; count])))
            .with("empty", Series::Numbers(vec![f32::NAN; count]))
    };
    let (training, new) = (padded(Rows::new(600, 1), 600), padded(Rows::new(200, 2), 200));
    let mut only_constant = training.clone();
    only_constant.columns.drain(..5);
    for recipe in classifiers() {
        let model = training.train(&recipe);
        assert!(new.accuracy(&model) > GOOD, "{}", recipe.name());
        assert!(
            new.blame(&model).iter().flatten().all(|it| !["one", "same", "empty"].contains(&&**it))
        );
        let answers = new.answers(&only_constant.train(&recipe));
        assert!(answers.iter().all(|answer| *answer == answers[0]), "{}", recipe.name());
    }
}

#[test]
fn gaps_wild_values_and_unseen_categories_are_taken() {
    let holed = |mut rows: Rows| {
        let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
        rows.numbers("size")
            .iter_mut()
            .step_by(3)
            .zip(wild.iter().cycle())
            .for_each(|(size, gap)| *size = *gap);
        let count = rows.labels.len();
        rows.with("site", words(["north", "", "south"].into_iter().cycle().take(count)))
    };
    let (training, new) = (holed(Rows::new(600, 1)), holed(Rows::new(200, 2)));
    let mut wild = Rows::new(4, 3).with("state", words(["never seen", "", "CLOSED", "x"]));
    *wild.numbers("packets") = vec![f32::MAX, f32::NAN, 15.0, f32::MIN];
    for recipe in classifiers() {
        let model = training.train(&recipe);
        assert!(new.accuracy(&model) > GOOD, "{}", recipe.name());
        assert_eq!(wild.judge(&model)[2].class, 0, "{} takes any letter case", recipe.name());
        assert!(!wild.blame(&model)[0].is_empty(), "{}", recipe.name());
        assert_eq!(wild.blame(&wild.train(&recipe)).len(), 4);
    }
}

#[test]
fn one_class_is_all_that_is_predicted() {
    let new = Rows::new(200, 2);
    for (class, name) in [(0, "normal"), (2, "probe")] {
        let mut training = Rows::new(400, 1);
        training.labels.fill(Some(class));
        for recipe in classifiers() {
            let model = training.train(&recipe);
            let names: Vec<_> =
                new.judge(&model).iter().map(|it| model.classes().name(it.class)).collect();
            assert!(names.iter().all(|it| [name, "unknown"].contains(it)), "{}", recipe.name());
            assert!(names.iter().filter(|it| **it == name).count() > 180, "{}", recipe.name());
            assert_eq!(new.blame(&model).len(), 200);
        }
    }
}

#[test]
fn tiny_input_is_learned_and_none_is_refused() {
    for recipe in classifiers() {
        for count in [1, 2, 3] {
            let model = Rows::new(count, 1).train(&recipe);
            assert_eq!(Rows::new(8, 2).blame(&Model::read(&bytes(&model)[..]).unwrap()).len(), 8);
        }
        let few = Rows::new(24, 1);
        assert!(few.accuracy(&few.train(&recipe)) > 0.8, "{}", recipe.name());
        assert!(matches!(Rows::new(0, 1).try_train(&recipe), Err(ModelError::NoRows)));
    }
}

#[test]
fn a_budget_of_false_alarms_is_kept() {
    // Without this column, floods cannot be told from normal rows, and scores overlap.
    let blurred = |mut rows: Rows| {
        rows.columns.remove(0);
        rows
    };
    let (training, new) = (blurred(Rows::new(4000, 1)), blurred(Rows::new(4000, 2)));
    for mut recipe in classifiers() {
        recipe.false_alarms = Some(0.1);
        let judged = new.judge(&training.train(&recipe));
        let raised = judged.iter().step_by(2).filter(|it| it.class != 0).count() as f64 / 2000.0;
        assert!((0.05..0.14).contains(&raised), "{}: {raised}", recipe.name());
    }
}

#[test]
fn a_gap_that_training_never_had_is_no_attack() {
    let (training, mut new) = (Rows::new(600, 1), Rows::new(200, 2));
    new.numbers("packets").iter_mut().step_by(2).for_each(|packets| *packets = f32::NAN);
    for recipe in classifiers() {
        assert!(new.accuracy(&training.train(&recipe)) > GOOD, "{}", recipe.name());
    }
}
