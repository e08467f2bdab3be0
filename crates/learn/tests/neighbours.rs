//! The neighbour index against a plain sort, and against scikit-learn.

mod oracle;

use flowsift_learn::{Error, Matrix, Neighbour, Neighbours};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

fn table(
    rows: usize,
    columns: usize,
    seed: u64,
    draw: impl Fn(&mut Pcg64, usize) -> f32,
) -> Matrix {
    let mut random = Pcg64::seed_from_u64(seed);
    let values = (0..rows * columns).map(|cell| draw(&mut random, cell % columns));
    Matrix::new(columns, values.collect()).unwrap()
}

fn noise(random: &mut Pcg64, _: usize) -> f32 {
    random.random()
}

/// A few measurements, then flags of which some are rare, then constants.
fn traffic(random: &mut Pcg64, column: usize) -> f32 {
    match column {
        0..2 => (random.random::<f32>().powi(4) * 40.0).round() / 7.0,
        2..20 => column as f32 * f32::from(random.random_ratio(1, (column * column) as u32)),
        _ => 3.0,
    }
}

fn by_sorting(reference: &Matrix, query: &[f32], count: usize) -> Vec<Neighbour> {
    let filled = |&value: &f32| if value.is_finite() { f64::from(value) } else { 0.0 };
    let measure = |(row, values): (u32, &[f32])| {
        let squares = values.iter().zip(query).map(|(a, b)| (filled(a) - filled(b)).powi(2));
        Neighbour { row, distance: (squares.sum::<f64>().sqrt() as f32).min(f32::MAX) }
    };
    let mut all: Vec<_> = (0..).zip(reference.iter_rows()).map(measure).collect();
    all.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    all.truncate(count);
    all
}

fn assert_exact(reference: &Matrix, queries: &Matrix, count: usize) {
    let found = Neighbours::new(reference.clone()).unwrap().nearest(queries, count).unwrap();
    let each = count.min(reference.rows());
    assert_eq!(found.len(), queries.rows() * each);
    for (query, found) in queries.iter_rows().zip(found.chunks(each)) {
        assert_eq!(found, by_sorting(reference, query, count), "{query:?}");
    }
}

#[test]
fn copies_and_ties_go_to_the_earlier_row() {
    let reference = table(6_000, 24, 1, traffic);
    for count in [1, 5, 700] {
        assert_exact(&reference, &table(100, 24, 2, traffic), count);
    }
}

#[test]
fn queries_far_from_everything_are_exact() {
    let far = |random: &mut Pcg64, column| {
        traffic(random, column) + 1_000.0 * f32::from(random.random_bool(0.05))
    };
    assert_exact(&table(6_000, 24, 1, traffic), &table(100, 24, 2, far), 5);
}

#[test]
fn noise_that_defeats_the_tree_is_exact() {
    // An odd number of queries, some of which are reference rows and so end at once.
    let reference = table(5_000, 50, 1, noise);
    let queries = [table(70, 50, 2, noise).values(), &reference.values()[..50 * 9]].concat();
    for count in [1, 5] {
        assert_exact(&reference, &Matrix::new(50, queries.clone()).unwrap(), count);
    }
}

#[test]
fn rows_that_part_one_at_a_time_are_exact() {
    let diagonal = (0..600 * 600).map(|cell| f32::from(cell % 601 == 0)).collect();
    let reference = Matrix::new(600, diagonal).unwrap();
    assert_exact(&reference, &reference.select(&[0, 300, 599]), 3);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn any_values_are_exact(
        levels in prop::collection::vec(prop::num::f32::ANY, 1..12),
        (rows, columns, count) in (1..400_usize, 1..20_usize, 1..40_usize),
        seed: u64,
    ) {
        let draw = |random: &mut Pcg64, _| levels[random.random_range(0..levels.len())];
        assert_exact(&table(rows, columns, seed, draw), &table(5, columns, !seed, draw), count);
    }

    #[test]
    fn every_scale_is_exact(exponent in -149..128, seed: u64) {
        let draw = |random: &mut Pcg64, _| (random.random_range(-1.9..1.9) * 2_f64.powi(exponent)) as f32;
        assert_exact(&table(300, 3, seed, draw), &table(10, 3, !seed, draw), 4);
    }
}

#[test]
fn only_the_reference_rows_are_stored() {
    let index = Neighbours::new(Matrix::new(2, vec![1.0, f32::NAN, 3.0, 4.0]).unwrap()).unwrap();
    assert_eq!(json!(index), json!({"columns": 2, "values": [1.0, 0.0, 3.0, 4.0]}));

    let loaded: Neighbours =
        rmp_serde::from_slice(&rmp_serde::to_vec_named(&index).unwrap()).unwrap();
    let found = loaded.nearest(&Matrix::new(2, vec![0.0, 0.0]).unwrap(), 9).unwrap();
    assert_eq!(found, [Neighbour { row: 0, distance: 1.0 }, Neighbour { row: 1, distance: 5.0 }]);

    for (columns, values) in [(0, vec![]), (usize::MAX, vec![]), (2, vec![1.0])] {
        let stored = json!({"columns": columns, "values": values});
        assert!(serde_json::from_value::<Neighbours>(stored).is_err());
    }
}

#[test]
fn empty_and_misshapen_questions_are_answered() {
    let index = Neighbours::new(table(9, 2, 1, noise)).unwrap();
    assert_eq!(index.nearest(&table(0, 2, 1, noise), 3), Ok(vec![]));
    assert_eq!(index.nearest(&table(4, 2, 1, noise), 0), Ok(vec![]));
    let mismatch = Error::ColumnMismatch { expected: 2, found: 3 };
    assert_eq!(index.nearest(&table(4, 3, 1, noise), 1), Err(mismatch));
    assert_eq!(Neighbours::new(table(0, 2, 1, noise)), Err(Error::NoRows));
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn scikit_learn_finds_the_same_neighbours() {
    let (reference, queries) = (table(3_000, 8, 1, noise), table(200, 8, 2, noise));
    let request = json!({"reference": oracle::rows(&reference), "queries": oracle::rows(&queries)});
    let expected: Vec<(u32, f32)> = oracle::ask("neighbours.py", &request);
    let found = Neighbours::new(reference).unwrap().nearest(&queries, 5).unwrap();
    assert_eq!(found.len(), expected.len());
    for (found, (row, distance)) in found.into_iter().zip(expected) {
        assert!(found.row == row && (found.distance - distance).abs() < 1e-6, "{found:?}");
    }
}

#[test]
fn a_bounded_search_is_exact_on_traffic_and_close_on_noise() {
    let (reference, queries) = (table(20_000, 30, 1, traffic), table(200, 30, 2, traffic));
    let index = Neighbours::new(reference).unwrap();
    assert_eq!(index.near(&queries, 3, 128).unwrap(), index.nearest(&queries, 3).unwrap());

    let (index, queries) =
        (Neighbours::new(table(20_000, 30, 1, noise)).unwrap(), table(200, 30, 2, noise));
    let total = |found: Vec<Neighbour>| found.iter().map(|it| it.distance).sum::<f32>();
    let ratio =
        total(index.near(&queries, 1, 128).unwrap()) / total(index.nearest(&queries, 1).unwrap());
    assert!(ratio > 1.0 && ratio < 1.05, "{ratio}");
    assert!(index.near(&queries, 100, 0).unwrap().iter().all(|it| it.distance > 0.0));
}

#[test]
fn distances_are_shared_by_squared_differences() {
    let index = Neighbours::new(Matrix::new(2, vec![3.0, 4.0, 0.0, 1.0]).unwrap()).unwrap();
    let rows = Matrix::new(2, vec![0.0, 0.0, 0.0, f32::NAN, 3.0, 4.0]).unwrap();
    let found = index.nearest(&rows, 2).unwrap();
    let shares = index.contributions(&rows, &found).unwrap();
    let diagonal = 18_f32.sqrt() / 4.0;
    for (share, expected) in shares.values().iter().zip([0.9, 2.1, 0.9, 0.0, diagonal, diagonal]) {
        assert!((share - expected).abs() < 1e-6, "{shares:?}");
    }
    assert!(index.contributions(&rows, &found[1..]).is_err());
}
