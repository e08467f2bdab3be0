//! The path model, on a system whose effects are known.

mod oracle;

use flowsift_learn::{Matrix, PathModel};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use serde_json::json;

const MEDIATORS: [usize; 2] = [1, 4];

/// Column 0 acts directly, 2 only through a mediator, and 3 both ways so that the two cancel.
fn system() -> (Matrix, Vec<f32>) {
    let mut random = Pcg64::seed_from_u64(1);
    let (mut values, mut outcomes) = (Vec::new(), Vec::new());
    for _ in 0..4000 {
        let [plain, hidden, both, noise @ ..] =
            [(); 6].map(|()| random.sample::<f32, _>(StandardNormal));
        let (one, other) = (0.8 * hidden + noise[0], 0.5 * both + noise[1] + 0.3 * noise[0]);
        values.extend([10.0 * plain + 7.0, one, hidden, both, other]);
        outcomes.push(3.0 + 2.0 * plain + 1.5 * one - both + 2.0 * other + 2.0 * noise[2]);
    }
    (Matrix::new(5, values).unwrap(), outcomes)
}

#[test]
fn finds_direct_and_indirect_effects() {
    let (rows, outcomes) = system();
    let model = PathModel::fit(&rows, &MEDIATORS, &outcomes).unwrap();
    let expected = [(0, [2.0, 0.0]), (2, [0.0, 1.2]), (3, [-1.0, 1.0])];
    for (path, (column, [direct, indirect])) in model.paths().iter().zip(expected) {
        assert_eq!((path.column, path.is_mediator), (column, false));
        for (found, truth) in
            [(path.direct, direct), (path.indirect, indirect), (path.total, direct + indirect)]
        {
            assert!(
                found.error < 0.07 && (found.size - truth).abs() < 3.5 * found.error,
                "{path:?}"
            );
        }
    }
    let (origin, row) = ([7.0, 0.0, 0.0, 0.0, 0.0], [27.0, 0.0, -1.0, 0.0, 0.0]);
    let effects = model.effects(&row, &origin);
    assert!((effects[0][0] - 4.0).abs() < 0.2 && (effects[2][1] + 1.2).abs() < 0.15, "{effects:?}");
    let predicted = model.predict(&Matrix::new(5, row.into()).unwrap()).unwrap().values()[0];
    assert!((predicted - 7.0).abs() < 0.3, "{predicted}");
    assert!((0.74..0.81).contains(&model.explained()), "{}", model.explained());
}

#[test]
fn twin_columns_share_an_effect_and_the_best_of_many_are_kept() {
    let mut random = Pcg64::seed_from_u64(2);
    let mut rows = Matrix::new(400, (0..400 * 900).map(|_| random.random()).collect()).unwrap();
    rows.update_rows(|row| (row[398], row[0]) = (row[399], 1.0));
    let outcomes: Vec<f32> = rows.iter_rows().map(|row| row[399] * 12.0_f32.sqrt()).collect();
    let model = PathModel::fit(&rows, &[], &outcomes).unwrap();
    let [others @ .., one, twin] = model.paths() else { panic!() };
    assert!([one, twin].iter().all(|it| (it.total.size - 0.5).abs() < 0.03), "{one:?} {twin:?}");
    assert!(others.len() == 254 && others.iter().all(|it| it.total.size.abs() < 0.01));
}

#[test]
#[ignore = "extra: needs NumPy"]
fn equals_least_squares_and_a_bootstrap() {
    let (rows, outcomes) = system();
    let request =
        json!({"rows": oracle::rows(&rows), "outcomes": outcomes, "mediators": MEDIATORS});
    let [sizes, errors]: [Vec<[f64; 3]>; 2] = oracle::ask("paths.py", &request);
    let model = PathModel::fit(&rows, &MEDIATORS, &outcomes).unwrap();
    assert_eq!(sizes.len(), 3);
    for ((path, sizes), errors) in model.paths().iter().zip(sizes).zip(errors) {
        for (at, ours) in [path.direct, path.indirect, path.total].into_iter().enumerate() {
            // The ridge shrinks an effect by a few hundredths.
            assert!((ours.size - sizes[at]).abs() < 0.04, "{path:?}: {sizes:?}");
            assert!((ours.error / errors[at] - 1.0).abs() < 0.12, "{path:?}: {errors:?}");
        }
    }
}
