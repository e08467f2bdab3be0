//! The columns that hold a row's wild values must lead its contributions.

use flowsift_learn::{
    DesHbosParams, HbosParams, IsolationForestParams, Matrix, OutlierDetector, PcaOutlierParams,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const ROWS: usize = 400;
const WILD_ROWS: usize = 3;

fn wild_columns(row: usize) -> Vec<usize> {
    [&[4][..], &[0, 7], &[2, 5]][row].to_vec()
}

/// Flat and skewed columns in differing units, with wild values on either side in the first rows.
fn table(columns: usize, wild: Option<f32>) -> Matrix {
    let mut random = Pcg64::seed_from_u64(1);
    let value = |place: usize| {
        let (row, column) = (place / columns, place % columns);
        let usual = random.random::<f32>().powi(1 + column as i32 % 3);
        let wild = wild.filter(|_| row < WILD_ROWS && wild_columns(row).contains(&column));
        wild.map_or(usual, |wild| if column % 2 == 0 { wild } else { -wild }) * (1 + column) as f32
    };
    Matrix::new(columns, (0..ROWS * columns).map(value).collect()).unwrap()
}

#[track_caller]
fn assert_blamed(training: &Matrix, rows: &Matrix) {
    let detectors: [(&str, &dyn OutlierDetector); 4] = [
        ("HBOS", &HbosParams::default().fit(training).unwrap()),
        ("DES-HBOS", &DesHbosParams::default().fit(training).unwrap()),
        ("isolation forest", &IsolationForestParams::default().fit(training).unwrap()),
        ("PCA", &PcaOutlierParams::default().fit(training).unwrap()),
    ];
    for (name, detector) in detectors {
        let shares = detector.contributions(rows).unwrap();
        for (row, shares) in shares.iter_rows().enumerate().take(WILD_ROWS) {
            let mut leaders: Vec<usize> = (0..shares.len()).collect();
            leaders.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
            leaders.truncate(wild_columns(row).len());
            leaders.sort_unstable();
            assert_eq!(leaders, wild_columns(row), "{name}, row {row}");
        }
    }
}

#[test]
fn in_new_rows() {
    for (columns, wild) in [(8, 4.0), (8, 1e30), (300, 4.0), (300, 1e30)] {
        assert_blamed(&table(columns, None), &table(columns, Some(wild)));
    }
}

#[test]
fn in_training_rows() {
    for (columns, wild) in [(8, 4.0), (8, 1e30), (300, 4.0), (300, 1e30)] {
        let training = table(columns, Some(wild));
        assert_blamed(&training, &training);
    }
}
