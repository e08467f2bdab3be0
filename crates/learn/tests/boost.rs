//! Boosted trees, alone and against XGBoost.

mod oracle;

use flowsift_learn::{Boost, BoostParams, Classifier, Error, Labelled, Matrix, likeliest};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::Deserialize;
use serde_json::{Value, json};

/// The class follows from columns 1 and 3, but for a few rows. Column 0 is constant, column 2
/// repeats column 1, column 3 has gaps, and column 4 is noise.
fn bands(rows: usize, class_count: u32, seed: u64) -> (Matrix, Vec<u32>) {
    let mut random = Pcg64::seed_from_u64(seed);
    let (mut values, mut classes) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let [a, b, noise]: [f32; 3] = random.random();
        let class = ((a + b * b) * 3.0) as u32 + u32::from(random.random_bool(0.01));
        values.extend([7.0, a, a, if b < 0.1 { f32::NAN } else { b }, noise]);
        classes.push(class % class_count);
    }
    (Matrix::new(5, values).unwrap(), classes)
}

fn rounds(trees: usize) -> BoostParams {
    BoostParams { trees, ..Default::default() }
}

fn fit(params: &BoostParams, (rows, classes): &(Matrix, Vec<u32>), class_count: usize) -> Boost {
    params.fit(&Labelled::new(rows, classes, class_count).unwrap()).unwrap()
}

fn accuracy(model: &Boost, (rows, classes): &(Matrix, Vec<u32>)) -> f64 {
    let shares = model.probabilities(rows).unwrap();
    let right =
        shares.iter_rows().zip(classes).filter(|&(shares, &class)| likeliest(shares) == class);
    right.count() as f64 / classes.len() as f64
}

fn column(values: impl IntoIterator<Item = f32>) -> Matrix {
    Matrix::new(1, values.into_iter().collect()).unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}

#[test]
fn three_rows_of_a_class_are_learned() {
    for sizes in [&[3, 3][..], &[1, 1], &[3; 5], &[200, 3]] {
        let classes: Vec<u32> =
            (0..).zip(sizes).flat_map(|(class, &size)| vec![class; size]).collect();
        let data = (column((0..classes.len()).map(|row| row as f32)), classes);
        assert_eq!(accuracy(&fit(&BoostParams::default(), &data, 5), &data), 1.0, "{sizes:?}");
    }
}

#[test]
fn the_largest_values_are_learned_and_infinities_are_gaps() {
    let values = [f32::MIN, -1.0, f32::MAX, f32::INFINITY];
    let model = fit(&rounds(30), &(column(values.repeat(9)), [0, 1, 2, 3].repeat(9)), 4);
    let asked = column(values.into_iter().chain([f32::NAN, f32::NEG_INFINITY]));
    assert_eq!(accuracy(&model, &(asked, vec![0, 1, 2, 3, 3, 3])), 1.0);
}

#[test]
fn without_a_clue_the_shares_are_the_weights() {
    let (classes, blank) = ([1, 1, 1, 3], column([f32::NAN]));
    let rows = blank.select(&[0; 4]);
    let data = Labelled::new(&rows, &classes, 4).unwrap();
    for (balance, weights, last) in [
        (0.0, [1.0; 4], 0.25),
        (1.0, [1.0; 4], 0.5),
        (0.5, [1.0; 4], 1.0 / (1.0 + 3_f32.sqrt())),
        (0.0, [1e-30, 0.0, 0.0, 4e-30], 0.8),
        (0.0, [f32::MAX; 4], 0.25),
        (0.0, [1.0, 1.0, 1.0, 1e30], 1.0),
        (0.0, [1e30, 1.0, 1.0, 1.0], 0.0),
        (0.0, [1.0, 1.0, 1.0, 0.0], 0.0),
    ] {
        let model = BoostParams { balance, ..rounds(20) }.fit_weighted(&data, &weights).unwrap();
        let shares = model.probabilities(&blank).unwrap();
        assert_close(shares.values(), &[0.0, 1.0 - last, 0.0, last], 1e-4);
    }
    for weights in [&[1.0; 3][..], &[0.0; 4], &[1.0, 1.0, 1.0, -1.0], &[1.0, 1.0, 1.0, f32::NAN]] {
        assert!(matches!(rounds(1).fit_weighted(&data, weights), Err(Error::BadLabels(_))));
    }
}

#[test]
fn leaving_learned_rows_out_keeps_the_odds() {
    // One row in 50 is of class 1, wherever it lies. Left out unweighted, the others would not count.
    let data = (
        column((0..20_000).map(|row| row as f32)),
        (0..20_000).map(|row| u32::from(row % 50 == 25)).collect(),
    );
    let shares =
        fit(&BoostParams { depth: 1, ..rounds(100) }, &data, 2).probabilities(&data.0).unwrap();
    assert_close(
        &[shares.iter_rows().map(|shares| shares[1]).sum::<f32>() / 20_000.0],
        &[0.02],
        0.002,
    );
}

#[test]
fn a_high_rate_does_not_diverge_on_rare_classes() {
    // Each rare class is a third of the rows at one value, so a full Newton step flies past it.
    let values = (0..30_000).map(|row| if row < 1_500 { row / 300 + 1 } else { 0 });
    let classes = values.clone().enumerate().map(|(row, value)| value * u32::from(row % 3 == 0));
    let data = (column(values.map(|value| value as f32)), classes.collect());
    let model = fit(&BoostParams { rate: 1.0, ..rounds(30) }, &data, 6);
    let shares = model.probabilities(&column([1.0])).unwrap();
    assert_close(shares.values(), &[2.0 / 3.0, 1.0 / 3.0, 0.0, 0.0, 0.0, 0.0], 0.02);
}

/// The log-odds of a class against all the others.
fn margins(model: &Boost, rows: &Matrix, class: u32) -> Vec<f32> {
    let odds = |shares: &[f32]| {
        let others =
            shares.iter().zip(0..).filter(|(_, other)| *other != class).map(|(share, _)| share);
        (shares[class as usize] / others.sum::<f32>()).ln()
    };
    model.probabilities(rows).unwrap().iter_rows().map(odds).collect()
}

#[test]
fn contributions_add_up_to_the_margin_and_name_the_input_columns() {
    let data = bands(600, 2, 1);
    let model = fit(&rounds(30), &data, 2);
    for class in 0..2 {
        let parts = model.contributions(&data.0, &[class; 600]).unwrap();
        let margins = margins(&model, &data.0, class);
        let rests = parts
            .iter_rows()
            .zip(margins)
            .map(|(parts, margin)| margin - parts.iter().sum::<f32>());
        let rests: Vec<f32> = rests.collect();
        assert_close(&rests, &[rests[0]; 600], 1e-4);

        let size = |column: usize| parts.iter_rows().map(|parts| parts[column].abs()).sum::<f32>();
        assert_eq!((size(0), size(2)), (0.0, 0.0));
        assert!(size(1).min(size(3)) > 3.0 * size(4));
    }
}

#[test]
fn the_seed_decides_the_model_and_the_threads_do_not() {
    let data = bands(20_000, 3, 1);
    let stored = |threads, seed| {
        let params =
            BoostParams { rate: 0.5, row_share: 0.8, column_share: 0.7, seed, ..rounds(8) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| rmp_serde::to_vec_named(&fit(&params, &data, 3)).unwrap())
    };
    assert!(stored(1, 0) == stored(3, 0) && stored(1, 0) != stored(1, 1));
}

#[test]
fn settings_out_of_range_are_refused() {
    for (name, value) in [
        ("trees", json!(0)),
        ("depth", json!(17)),
        ("rate", json!(1e-300)),
        ("balance", json!(1.5)),
        ("min_leaf_weight", json!(-1)),
        ("row_share", json!(0)),
        ("column_share", json!(2)),
    ] {
        let mut params = json!(BoostParams::default());
        params[name] = value;
        let error = serde_json::from_value::<BoostParams>(params).unwrap().validate().unwrap_err();
        assert!(error.to_string().starts_with(&format!("`{name}` must be")));
    }
}

#[test]
fn damaged_models_are_refused() {
    let sound = json!(fit(&rounds(2), &bands(200, 3, 1), 3));
    let opens = |field: &str, value: Value| {
        let mut stored = sound.clone();
        stored[field] = value;
        serde_json::from_value::<Boost>(stored).is_ok()
    };
    assert!(opens("columns", json!(5)));
    for (field, value) in [
        ("columns", json!(4)),
        ("class_count", json!(2)),
        ("class_count", json!(u32::MAX)),
        ("learned", json!([0, 1])),
        ("learned", json!([0, 0, 1])),
        ("used", json!([1])),
        ("xgboost_json", json!(null)),
        ("xgboost_json", json!("{}")),
    ] {
        assert!(!opens(field, value), "{field}");
    }

    let trees: Value = serde_json::from_str(sound["xgboost_json"].as_str().unwrap()).unwrap();
    let last = trees["learner"]["gradient_booster"]["model"]["trees"][0]["parents"]
        .as_array()
        .unwrap()
        .len()
        - 1;
    for (path, value) in [
        ("learner_model_param/num_class", json!("1000000000000")),
        ("learner_model_param/num_feature", json!("1000000000000")),
        ("gradient_booster/model/trees/0/left_children/0", json!(0)),
        ("gradient_booster/model/trees/0/split_indices/0", json!(3)),
        ("gradient_booster/model/trees/0/sum_hessian/0", json!(-1)),
        (&format!("gradient_booster/model/trees/0/split_conditions/{last}"), json!(3e38)),
    ] {
        let mut trees = trees.clone();
        *trees.pointer_mut(&format!("/learner/{path}")).unwrap() = value;
        assert!(!opens("xgboost_json", json!(trees.to_string())), "{path}");
    }
}

#[derive(Deserialize)]
struct Xgboost {
    /// What it makes of our trees, with margins and contributions for class 1.
    shares: Vec<f32>,
    margins: Vec<f32>,
    contributions: Vec<f32>,
    /// Its own trees, and what it makes of them.
    own_json: String,
    own_shares: Vec<f32>,
}

#[test]
#[ignore = "extra: needs XGBoost"]
fn xgboost_reads_our_trees_and_grows_no_better_ones() {
    for class_count in [2, 4] {
        let (train, test) = (bands(20_000, class_count, 1), bands(4_000, class_count, 2));
        let model = fit(&rounds(100), &train, class_count as usize);
        let [train_rows, test_rows] = [&train.0, &test.0].map(oracle::rows);
        let request = json!({"model": model, "rounds": 100, "train": train_rows, "classes": train.1, "test": test_rows});
        let xgboost: Xgboost = oracle::ask("boost.py", &request);

        assert_close(model.probabilities(&test.0).unwrap().values(), &xgboost.shares, 1e-5);
        assert_close(&margins(&model, &test.0, 1), &xgboost.margins, 1e-4);
        let contributions = model.contributions(&test.0, &[1; 4_000]).unwrap();
        assert_close(contributions.values(), &xgboost.contributions, 1e-4);

        let mut theirs = json!(model);
        theirs["used"] = json!([0, 1, 2, 3, 4]);
        theirs["xgboost_json"] = json!(xgboost.own_json);
        let theirs: Boost = serde_json::from_value(theirs).unwrap();
        assert_close(theirs.probabilities(&test.0).unwrap().values(), &xgboost.own_shares, 1e-5);
        let [ours, theirs] = [&model, &theirs].map(|model| accuracy(model, &test));
        assert!(theirs > 0.95 && ours > theirs - 0.005, "{ours} against {theirs}");
    }
}
