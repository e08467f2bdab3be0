//! What each way of splitting promises.

use flowsift_learn::splits::{Split, by_time, group_folds, sample, stratified, stratified_folds};
use proptest::collection::vec;
use proptest::prelude::*;

fn count(rows: &[usize], keys: &[u32], key: u32) -> usize {
    rows.iter().filter(|&&row| keys[row] == key).count()
}

fn assert_sorted_and_apart(Split { train, test }: &Split) {
    assert!(train.is_sorted_by(|a, b| a < b) && test.is_sorted_by(|a, b| a < b));
    assert!(test.iter().all(|row| !train.contains(row)));
}

fn assert_each_row_is_tested_once(folds: &[Split], rows: usize) {
    for fold in folds {
        assert_sorted_and_apart(fold);
        assert!(!fold.train.is_empty() && fold.train.len() + fold.test.len() == rows);
    }
    let mut tested: Vec<usize> = folds.iter().flat_map(|fold| fold.test.clone()).collect();
    tested.sort_unstable();
    assert!(tested.into_iter().eq(0..rows));
}

fn spread(sizes: impl Iterator<Item = usize> + Clone) -> usize {
    sizes.clone().max().unwrap() - sizes.min().unwrap()
}

proptest! {
    #[test]
    fn each_class_gives_its_share(classes in vec(0..5_u32, 0..200), train in 0.0..0.6, test in 0.0..0.4, seed: u64) {
        let split = stratified(&classes, train, test, seed);
        assert_sorted_and_apart(&split);
        for &class in &classes {
            let size = classes.iter().filter(|&&other| other == class).count() as f64;
            let [trained, tested] = [&split.train, &split.test].map(|rows| count(rows, &classes, class) as f64);
            prop_assert_eq!(trained, (size * train).round().max(1.0));
            prop_assert!((tested - size * test).abs() <= 1.5);
        }
        let whole = stratified(&classes, train, 1.0 - train, seed);
        prop_assert_eq!(whole.train.len() + whole.test.len(), classes.len());
    }

    #[test]
    fn folds_spread_each_class_evenly(classes in vec(0..5_u32, 2..200), wanted in 2..12_usize, seed: u64) {
        let folds = stratified_folds(&classes, wanted, seed);
        prop_assert_eq!(folds.len(), wanted.min(classes.len()));
        assert_each_row_is_tested_once(&folds, classes.len());
        prop_assert!(spread(folds.iter().map(|fold| fold.test.len())) <= 1);
        for class in 0..5 {
            prop_assert!(spread(folds.iter().map(|fold| count(&fold.test, &classes, class))) <= 1);
        }
    }

    #[test]
    fn groups_stay_whole(sizes in vec(1..30_usize, 2..20), wanted in 2..12_usize, seed: u64) {
        let groups: Vec<u32> = (0..).zip(&sizes).flat_map(|(group, &size)| vec![!group; size]).collect();
        let folds = group_folds(&groups, wanted, seed);
        prop_assert_eq!(folds.len(), wanted.min(sizes.len()));
        assert_each_row_is_tested_once(&folds, groups.len());
        prop_assert!(spread(folds.iter().map(|fold| fold.test.len())) <= *sizes.iter().max().unwrap());
        for fold in &folds {
            prop_assert!(fold.test.iter().all(|&row| count(&fold.train, &groups, groups[row]) == 0));
        }
    }

    #[test]
    fn training_is_before_testing(times in vec(-9..9_i64, 0..80), train in 0.0..0.99, test in 0.01..1.0) {
        let split = by_time(&times, train, test);
        assert_sorted_and_apart(&split);
        let side = |row: usize| [&split.train, &split.test].iter().position(|rows| rows.contains(&row)).unwrap_or(2);
        let mut sides: Vec<_> = (0..times.len()).map(|row| (times[row], side(row))).collect();
        sides.sort_unstable();
        sides.dedup();
        prop_assert!(sides.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1));
        prop_assert_eq!(split.train.is_empty(), times.is_empty());
        prop_assert_eq!(split.test.is_empty(), sides.len() < 2);
    }
}

#[test]
fn a_cut_in_time_moves_to_the_nearest_change() {
    let times = [9, 8, 7, 5, 5, 5, 5, 3, 2, 1];
    assert_eq!(
        by_time(&times, 0.4, 0.4),
        Split { train: vec![7, 8, 9], test: vec![2, 3, 4, 5, 6] }
    );
    assert_eq!(by_time(&times, 0.6, 0.4), Split { train: (3..10).collect(), test: vec![0, 1, 2] });
    assert_eq!(by_time(&times, 1.0, 0.0), Split { train: (0..10).collect(), test: vec![] });
}

#[test]
fn the_seed_decides() {
    let keys: Vec<u32> = (0..300).map(|row| row % 30).collect();
    let draws: [&dyn Fn(u64) -> Vec<usize>; 4] = [
        &|seed| stratified(&keys, 0.5, 0.2, seed).test,
        &|seed| stratified_folds(&keys, 3, seed).remove(0).test,
        &|seed| group_folds(&keys, 3, seed).remove(0).test,
        &|seed| sample(300, 50, seed),
    ];
    assert!(draws.iter().all(|draw| draw(1) == draw(1) && draw(1) != draw(2)));
}

#[test]
fn a_sample_is_sorted_and_no_larger_than_asked() {
    assert_eq!(sample(3, 9, 0), [0, 1, 2]);
    let rows = sample(3_000_000_000, 100, 0);
    assert!(rows.len() == 100 && rows.is_sorted_by(|a, b| a < b) && rows[99] > 2_000_000_000);
}

#[test]
fn impossible_requests_give_what_is_possible() {
    assert!(group_folds(&[7, 7, 7], 5, 0).is_empty() && stratified_folds(&[], 5, 0).is_empty());
    assert!(stratified_folds(&[0, 1], 0, 0).is_empty());
    assert_eq!(stratified(&[0, 0], 7.0, 7.0, 0), Split { train: vec![0, 1], test: vec![] });
    assert_eq!(stratified(&[0, 1], f64::NAN, -1.0, 0), Split { train: vec![0, 1], test: vec![] });
}
