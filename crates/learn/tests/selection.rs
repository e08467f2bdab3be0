//! The teaching-learning search, on fitnesses whose best mask is known.

use std::sync::Mutex;

use flowsift_learn::{Error, Search, Selection, SelectionParams, splits};

/// The share of features on which a mask agrees with "every third".
fn agreement(mask: &[bool]) -> Result<f64, Error> {
    let right = mask.iter().enumerate().filter(|(at, is_used)| at.is_multiple_of(3) == **is_used);
    Ok(right.count() as f64 / mask.len() as f64)
}

fn best(selection: &Selection) -> f64 {
    selection.history.last().unwrap().best
}

#[test]
fn teaching_beats_as_many_random_draws() {
    for seed in 0..5 {
        let [taught, drawn] = [Search::Teaching, Search::Random].map(|search| {
            SelectionParams { search, seed, ..Default::default() }.select(40, agreement).unwrap()
        });
        assert!(best(&taught) > best(&drawn) + 0.05, "{} and {}", best(&taught), best(&drawn));
        assert_eq!(taught.history[0], drawn.history[0]);
        assert_eq!(drawn.masks_tried, SelectionParams::default().budget());
        assert_eq!(agreement(&taught.chosen), Ok(best(&taught)));
        assert_eq!(taught.history.len(), 11);
        assert!(
            taught.history.is_sorted_by(|one, next| one.best <= next.best && one.mean <= next.mean)
        );
    }
}

#[test]
fn a_pupil_moves_towards_its_teacher_by_as_many_flips_as_there_are_groups() {
    let asked = Mutex::new(Vec::new());
    let params = SelectionParams { students: 3, groups: 2, iterations: 1, ..Default::default() };
    let record = |mask: &[bool]| {
        asked.lock().unwrap().push(mask.to_vec());
        agreement(mask)
    };
    params.select(301, record).unwrap();
    let mut asked = asked.into_inner().unwrap();
    asked[..3].sort_by(|one, other| agreement(other).unwrap().total_cmp(&agreement(one).unwrap()));
    let apart = |one: usize, other: usize| {
        asked[one].iter().zip(&asked[other]).filter(|(a, b)| a != b).count()
    };
    assert_eq!([apart(2, 3), apart(0, 3)], [2, apart(0, 2) - 2]);
}

#[test]
fn each_mask_is_measured_once_and_keeps_the_least_features() {
    let asked = Mutex::new(Vec::new());
    let fewer_is_better = |mask: &[bool]| {
        asked.lock().unwrap().push(mask.to_vec());
        Ok(mask.iter().filter(|&&is_used| !is_used).count() as f64)
    };
    let params = SelectionParams { least_features: Some(4), ..Default::default() };
    let selection = params.select(6, fewer_is_better).unwrap();
    let mut asked = asked.into_inner().unwrap();
    assert_eq!(asked.len(), selection.masks_tried);
    asked.sort();
    asked.dedup();
    assert_eq!((asked.len(), best(&selection)), (selection.masks_tried, 2.0));
    assert_eq!(params.select(1, agreement).unwrap().chosen, [true]);
}

#[test]
fn failures_and_impossible_settings_are_told() {
    let usual = SelectionParams::default();
    assert_eq!(usual.select(5, |_| Err(Error::NoRows)), Err(Error::NoRows));
    assert_eq!(usual.select(0, agreement), Err(Error::NoColumns));
    let refusal = SelectionParams { students: 3, ..usual }.select(5, agreement).unwrap_err();
    assert_eq!(refusal.to_string(), "`students` must be more than `groups`, which is 4, not 3");
}

#[test]
fn a_softened_sample_follows_the_roots_of_the_sizes() {
    let classes = [vec![0; 90_000], vec![1; 10_000], vec![2; 7]].concat();
    let sample = splits::softened_sample(&classes, 4007, 1);
    let count = |class| sample.iter().filter(|&&row| classes[row] == class).count();
    assert_eq!([0, 1, 2].map(count), [3000, 1000, 7]);
    assert_eq!(splits::softened_sample(&classes, 200_000, 1).len(), classes.len());
}
