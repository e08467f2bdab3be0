//! Principal components, and the forest that is grown on them.

mod oracle;

use flowsift_learn::{
    Classifier, Components, Error, ForestParams, Labelled, Matrix, Pca, PcaForest, PcaForestParams,
    PcaParams, likeliest,
};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

/// Each group is that many noisy copies of one hidden value, in different units. The class is the
/// sign of the first group's value.
fn grouped(groups: &[usize], rows: usize, seed: u64) -> (Matrix, Vec<u32>) {
    let mut random = Pcg64::seed_from_u64(seed);
    let (mut values, mut classes) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let hidden: Vec<f32> = groups.iter().map(|_| random.random_range(-1.0..1.0)).collect();
        for (&copies, hidden) in groups.iter().zip(&hidden) {
            let units = (0..copies).map(|copy| (-3f32).powi(copy as i32 % 5));
            values.extend(units.map(|unit| unit * (5.0 + hidden + random.random_range(-0.2..0.2))));
        }
        classes.push(u32::from(hidden[0] > 0.0));
    }
    (Matrix::new(groups.iter().sum(), values).unwrap(), classes)
}

fn pca(components: Option<usize>, rows: &Matrix) -> Pca {
    PcaParams { components }.fit(rows).unwrap()
}

fn fit(components: Components, trees: Option<usize>, data: &(Matrix, Vec<u32>)) -> PcaForest {
    let params = PcaForestParams { components, trees, ..Default::default() };
    params.fit(&Labelled::new(&data.0, &data.1, 2).unwrap()).unwrap()
}

/// Less its mean, which is also what a gap counts as.
fn centred(matrix: &Matrix, column: usize) -> Vec<f64> {
    let values = matrix.iter_rows().map(|row| f64::from(row[column]));
    let known: Vec<f64> = values.clone().filter(|value| value.is_finite()).collect();
    let mean = known.iter().sum::<f64>() / known.len() as f64;
    values.map(|value| if value.is_finite() { value - mean } else { 0.0 }).collect()
}

fn covariance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn eigenvalues_are_variances_and_loadings_are_correlations(
        groups in prop::collection::vec(1..5usize, 1..5), rows in 40..1_200usize, seed: u64,
    ) {
        let mut values = grouped(&groups, rows, seed).0.values().to_vec();
        values.iter_mut().step_by(17).for_each(|value| *value = f32::NAN);
        let rows = Matrix::new(groups.iter().sum(), values).unwrap();
        let pca = pca(Some(99), &rows);
        let scores = pca.transform(&rows).unwrap();
        prop_assert_eq!(pca.components(), rows.columns());
        prop_assert!(pca.eigenvalues().is_sorted_by(|a, b| a >= b));
        for (component, &eigenvalue) in pca.eigenvalues().iter().enumerate() {
            let own = centred(&scores, component);
            for (other, loading) in pca.loadings(component).into_iter().enumerate() {
                let expected = if other == component { eigenvalue } else { 0.0 };
                prop_assert!((covariance(&own, &centred(&scores, other)) - expected).abs() < 1e-5);
                let column = centred(&rows, other);
                let scale = (eigenvalue * covariance(&column, &column)).sqrt();
                prop_assert!((covariance(&own, &column) / scale - loading).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn the_rule_meets_both_of_its_conditions() {
    // One component holds over 80%, but the second eigenvalue is nearly 2.
    assert_eq!(pca(None, &grouped(&[18, 2], 2_000, 1).0).components(), 2);
    // Columns at right angles have eigenvalues of 1, so it takes 6 of 7 to pass 80%.
    let bits = (0..128).flat_map(|row| (0..7).map(move |bit| (row >> bit & 1) as f32));
    assert_eq!(pca(None, &Matrix::new(7, bits.collect()).unwrap()).components(), 6);
}

#[test]
fn components_without_variance_are_not_kept() {
    let row = |at: u8| [f32::from(at), -f32::from(at), 4.0, f32::NAN, f32::from(at % 2)];
    let model = pca(Some(5), &Matrix::new(5, (0..99).flat_map(row).collect()).unwrap());
    assert_eq!((model.components(), &model.shares()[2..]), (2, &[0.0; 3][..]));
    // The first of two equal weights is the positive one.
    let loadings: Vec<f64> = model.loadings(0).iter().map(|l| (l * 1e4).round()).collect();
    assert_eq!(loadings, [1e4, -1e4, 0.0, 0.0, 0.0]);
    assert!(model.loadings(2).is_empty());

    let one_row = Matrix::new(2, vec![1.0, f32::MAX]).unwrap();
    let model = pca(None, &one_row);
    assert_eq!((model.shares(), model.loadings(0)), (vec![0.0; 2], vec![0.0; 2]));
    assert_eq!(model.transform(&one_row).unwrap().values(), [0.0]);
    assert_eq!(PcaParams::default().fit(&one_row.select(&[])), Err(Error::NoRows));
}

#[test]
fn threads_change_nothing() {
    let data = grouped(&[9, 5, 3], 2_500, 2);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        rmp_serde::to_vec_named(&pool.install(|| fit(Components::Search, Some(3), &data))).unwrap()
    });
    assert_eq!(one, three);
    let loaded: PcaForest = rmp_serde::from_slice(&one).unwrap();
    assert_eq!(rmp_serde::to_vec_named(&loaded).unwrap(), one);
}

#[test]
fn the_search_keeps_its_best_trial() {
    // The class hangs on the weakest of seven groups, which five components leave out.
    let groups = [2, 4, 4, 4, 4, 4, 4];
    let data = grouped(&groups, 600, 3);
    let model = fit(Components::Search, None, &data);
    let tried: Vec<_> =
        model.trials().iter().map(|trial| (trial.components, trial.trees)).collect();
    assert_eq!(tried, [5, 7, 10, 20].map(|k| [1, 5, 10, 20, 50, 100].map(|n| (k, n))).concat());
    let chosen = (model.pca().components(), model.trees());
    let best = model.trials()[tried.iter().position(|&pair| pair == chosen).unwrap()];
    assert!(model.trials().iter().all(|trial| trial.accuracy <= best.accuracy));
    assert!(model.trials()[5].accuracy < 0.7 && best.accuracy > 0.9);
    assert_eq!(model.pca(), &pca(Some(best.components), &data.0));

    let (new, truth) = grouped(&groups, 500, 4);
    let shares = model.probabilities(&new).unwrap();
    assert!(shares.iter_rows().zip(truth).filter(|(row, c)| likeliest(row) == *c).count() > 450);
}

#[test]
fn only_open_settings_are_searched() {
    let data = grouped(&[4, 3], 100, 5);
    assert!(fit(Components::Rule, Some(3), &data).trials().is_empty());
    assert_eq!(fit(Components::Count(3), None, &data).trials().len(), 6);
    // The rule gives 2, and both 10 and 20 are cut to 7.
    assert_eq!(fit(Components::Search, Some(3), &data).trials().len(), 3);
    let tiny = fit(Components::Search, None, &grouped(&[4, 3], 4, 5));
    assert_eq!((tiny.trials().len(), tiny.trees()), (0, 100));
}

#[test]
fn contributions_name_the_columns_and_keep_the_sum() {
    let data = grouped(&[3, 5, 2], 800, 6);
    let model = fit(Components::Count(3), Some(10), &data);
    let scores = model.pca().transform(&data.0).unwrap();
    let forest = ForestParams { trees: 10, ..Default::default() };
    let forest = forest.fit(&Labelled::new(&scores, &data.1, 2).unwrap()).unwrap();

    // A row of gaps has every component at exactly 0.
    let rows = Matrix::new(10, [&[f32::NAN; 10], data.0.values()].concat()).unwrap();
    let classes = [&[0], &data.1[..]].concat();
    let why = model.contributions(&rows, &classes).unwrap();
    let inner = forest.contributions(&model.pca().transform(&rows).unwrap(), &classes).unwrap();
    for (why, inner) in why.iter_rows().zip(inner.iter_rows()) {
        assert!((why.iter().sum::<f32>() - inner.iter().sum::<f32>()).abs() < 1e-5);
    }
    let mean = |column: usize| why.iter_rows().map(|row| row[column]).sum::<f32>() / 801.0;
    assert!((0..3).all(|column| mean(column) > 0.1) && (3..10).all(|c| mean(c).abs() < 0.02));
}

#[test]
fn components_are_written_as_a_word_or_a_number() {
    let all = [Components::Search, Components::Rule, Components::Count(7)];
    assert_eq!(json!(all), json!(["search", "rule", 7]));
    assert_eq!(serde_json::from_value::<[Components; 3]>(json!(all)).unwrap(), all);
    let stored = rmp_serde::to_vec_named(&all).unwrap();
    assert_eq!(rmp_serde::from_slice::<[Components; 3]>(&stored).unwrap(), all);
    for wrong in [json!("all"), json!(-1), json!(2.5)] {
        let error = serde_json::from_value::<Components>(wrong).unwrap_err();
        assert!(error.to_string().contains("`search`, `rule` or a number"));
    }
    let none = PcaForestParams { components: Components::Count(0), ..Default::default() };
    assert!(none.validate().is_err());
}

#[test]
fn damaged_models_are_refused() {
    let sound = json!(fit(Components::Count(2), Some(1), &grouped(&[2, 1], 50, 7)));
    assert!(serde_json::from_value::<PcaForest>(sound.clone()).is_ok());
    for (path, value) in [
        ("/pca/axes", json!([])),
        ("/pca/axes", json!([1, 0, 0])),
        ("/pca/axes/0", json!(1e30)),
        ("/pca/eigenvalues", json!([1])),
        ("/pca/variances/0", json!(-1)),
        ("/pca/standardiser", json!([])),
        ("/forest/trees", json!([])),
    ] {
        let mut stored = sound.clone();
        *stored.pointer_mut(path).unwrap() = value;
        let error = serde_json::from_value::<PcaForest>(stored).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{path}");
    }
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn components_and_their_signs_are_those_of_scikit_learn() {
    let (training, new) = (grouped(&[6, 4, 3], 1_500, 8).0, grouped(&[6, 4, 3], 50, 9).0);
    let request = json!({"training": oracle::rows(&training), "new": oracle::rows(&new)});
    let (shares, scores): (Vec<f64>, Vec<Vec<f32>>) = oracle::ask("pca_oracle.py", &request);
    let model = pca(Some(13), &training);
    assert_eq!((shares.len(), scores.len()), (13, 50));
    assert!(model.shares().iter().zip(shares).all(|(ours, theirs)| (ours - theirs).abs() < 1e-7));
    for (ours, theirs) in model.transform(&new).unwrap().values().iter().zip(scores.concat()) {
        assert!((ours - theirs).abs() < 1e-4, "{ours} {theirs}");
    }
}
