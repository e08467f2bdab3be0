//! What is particular to the random forest.

mod oracle;

use flowsift_learn::{Classifier, Criterion, Forest, ForestParams, Labelled, Matrix, likeliest};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::Deserialize;
use serde_json::{Value, json};

fn fit(params: &ForestParams, rows: &Matrix, classes: &[u32]) -> Forest {
    let class_count = *classes.iter().max().unwrap() as usize + 1;
    params.fit(&Labelled::new(rows, classes, class_count).unwrap()).unwrap()
}

#[test]
fn without_a_bootstrap_every_tree_knows_every_row() {
    let rows = Matrix::new(1, (0..60).map(|row| row as f32).collect()).unwrap();
    let classes: Vec<u32> = (0..60).map(|row| row % 2).collect();
    let is_unanimous = |bootstrap| {
        let params = ForestParams { bootstrap, ..trees(10) };
        let forest = params.fit(&Labelled::new(&rows, &classes, 2).unwrap()).unwrap();
        let shares = forest.probabilities(&rows).unwrap();
        shares.iter_rows().zip(&classes).all(|(row, &class)| row[class as usize] == 1.0)
    };
    assert_eq!([false, true].map(is_unanimous), [true, false]);
}

fn trees(trees: usize) -> ForestParams {
    ForestParams { trees, ..Default::default() }
}

fn predict(forest: &Forest, rows: &Matrix) -> Vec<u32> {
    forest.probabilities(rows).unwrap().iter_rows().map(likeliest).collect()
}

fn column(values: impl IntoIterator<Item = f32>) -> Matrix {
    Matrix::new(1, values.into_iter().collect()).unwrap()
}

/// Continuous, whole and sparse columns with gaps. Class 3 is rare, and 3% of the labels are noise.
fn mixed(rows: usize, seed: u64) -> (Matrix, Vec<u32>) {
    let mut random = Pcg64::seed_from_u64(seed);
    let (mut values, mut classes) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let [a, b, c, d, e, f]: [f32; 6] = random.random();
        let sparse = if d > 0.7 { d.powi(9) * 1e6 } else { 0.0 };
        let row = [a, b - 0.5, (c * 5.0).floor(), sparse, f32::from(e > 0.9), f];
        values.extend(row.map(|value| if random.random_bool(0.02) { f32::NAN } else { value }));
        classes.push(match () {
            () if random.random_bool(0.03) => random.random_range(0..3),
            () if e > 0.9 && d > 0.8 => 3,
            () if c > 0.8 => 2,
            () => u32::from(a * a + b * b > 0.6),
        });
    }
    (Matrix::new(6, values).unwrap(), classes)
}

/// A tree as it is stored, read here without any of the library's code.
#[derive(Deserialize)]
struct StoredTree {
    leaf_sizes: Vec<usize>,
    columns: Vec<usize>,
    thresholds: Vec<f32>,
    gaps_go_right: Vec<bool>,
    classes: Vec<u32>,
    weights: Vec<f64>,
}

impl StoredTree {
    fn all_of(forest: &Forest) -> Vec<Self> {
        serde_json::from_value(json!(forest)["trees"].take()).unwrap()
    }

    /// The weight and the mean vote of the subtree at `next` (node, split, vote), if only the
    /// columns in the bit set `known` are known.
    fn expect(&self, next: &mut [usize; 3], row: &[f32], known: usize, class: u32) -> (f64, f64) {
        let [node, split, vote] = *next;
        let size = self.leaf_sizes[node];
        *next = [node + 1, split + usize::from(size == 0), vote + size];
        if size > 0 {
            let weight: f64 = self.weights[vote..vote + size].iter().sum();
            let own = (vote..vote + size).find(|&at| self.classes[at] == class);
            return (weight, own.map_or(0.0, |at| self.weights[at] / weight));
        }
        let [left, right] = [(); 2].map(|()| self.expect(next, row, known, class));
        let (weight, value) = (left.0 + right.0, row[self.columns[split]]);
        if known >> self.columns[split] & 1 == 0 {
            return (weight, (left.0 * left.1 + right.0 * right.1) / weight);
        }
        let goes_right = if value.is_finite() {
            value > self.thresholds[split]
        } else {
            self.gaps_go_right[split]
        };
        (weight, if goes_right { right.1 } else { left.1 })
    }
}

fn expected_share(trees: &[StoredTree], row: &[f32], known: usize, class: u32) -> f64 {
    let votes = trees.iter().map(|tree| tree.expect(&mut [0; 3], row, known, class).1);
    votes.sum::<f64>() / trees.len() as f64
}

fn shapley_values(trees: &[StoredTree], row: &[f32], class: u32) -> Vec<f64> {
    let sets = 0..1usize << row.len();
    let worth: Vec<f64> = sets.clone().map(|set| expected_share(trees, row, set, class)).collect();
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let value = |column: usize| {
        let gains = sets.clone().filter(|set| set >> column & 1 == 0).map(|set| {
            let size = set.count_ones() as usize;
            let orders = factorial(size) * factorial(row.len() - size - 1);
            orders * (worth[set | 1 << column] - worth[set])
        });
        gains.sum::<f64>() / factorial(row.len())
    };
    (0..row.len()).map(value).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn shares_are_those_of_a_plain_walk(seed: u64, min_leaf in 1..6usize, new in 1..700usize) {
        let (rows, classes) = mixed(400, seed);
        let forest = fit(&ForestParams { min_leaf, seed, ..trees(3) }, &rows, &classes);
        let (stored, rows) = (StoredTree::all_of(&forest), mixed(new, !seed).0);
        let found = forest.probabilities(&rows).unwrap();
        for (row, shares) in rows.iter_rows().zip(found.iter_rows()) {
            for (class, &share) in (0..).zip(shares) {
                let expected = expected_share(&stored, row, usize::MAX, class);
                prop_assert!((f64::from(share) - expected).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn contributions_are_shapley_values(seed: u64, min_leaf in 1..6usize, new in 1..50usize) {
        let (rows, classes) = mixed(300, seed);
        let forest = fit(&ForestParams { min_leaf, seed, ..trees(2) }, &rows, &classes);
        let (stored, rows) = (StoredTree::all_of(&forest), mixed(new, !seed).0);
        let found = forest.contributions(&rows, &classes[..new]).unwrap();
        for (index, row) in rows.iter_rows().enumerate() {
            let exact = shapley_values(&stored, row, classes[index]);
            for (&found, exact) in found.row(index).iter().zip(exact) {
                prop_assert!((f64::from(found) - exact).abs() < 2e-6, "{found} {exact}");
            }
        }
    }

    #[test]
    fn a_stump_takes_the_purest_cut(sizes in prop::array::uniform6(20..200usize), entropy: bool) {
        // Each value has a class of its own, so the leaves show the weight of each value.
        let classes: Vec<u32> = (0..).zip(sizes).flat_map(|(class, n)| vec![class; n]).collect();
        let criterion = if entropy { Criterion::Entropy } else { Criterion::Gini };
        let params = ForestParams { criterion, max_depth: Some(1), ..trees(1) };
        let forest = fit(&params, &column(classes.iter().map(|&class| class as f32)), &classes);
        let tree = &StoredTree::all_of(&forest)[0];
        let impurity = |side: &[f64]| {
            let total: f64 = side.iter().sum();
            let loss = |share: f64| if entropy { -share.ln() } else { 1.0 - share };
            side.iter().map(|weight| weight * loss(weight / total)).sum::<f64>()
        };
        let of_cut = |cut: usize| impurity(&tree.weights[..cut]) + impurity(&tree.weights[cut..]);
        prop_assert!((1..6).all(|cut| of_cut(tree.leaf_sizes[1]) <= of_cut(cut) + 1e-9));
        prop_assert_eq!(tree.thresholds[0], tree.leaf_sizes[1] as f32 - 0.5);
    }
}

#[test]
fn contributions_add_up_on_paths_through_hundreds_of_columns() {
    // Each column marks a few rows, so each split can only peel those off.
    let values = (0..1_200 * 300).map(|at| f32::from(at / 300 % 600 == at % 300));
    let rows = Matrix::new(300, values.collect()).unwrap();
    let classes: Vec<u32> = (0..1_200).map(|row| u32::from(row % 600 < 300)).collect();
    let forest = fit(&trees(2), &rows, &classes);
    let stored = StoredTree::all_of(&forest);
    assert!(stored[0].columns.len() > 200);
    let mean = stored.iter().map(|tree| {
        let own = tree.classes.iter().zip(&tree.weights).filter(|(class, _)| **class == 1);
        own.map(|(_, weight)| weight).sum::<f64>() / 2_400.0
    });
    let (mean, rows) = (mean.sum::<f64>() as f32, rows.select(&[0, 150, 299, 400]));
    let (shares, why) = (forest.probabilities(&rows), forest.contributions(&rows, &[1; 4]));
    for (shares, why) in shares.unwrap().iter_rows().zip(why.unwrap().iter_rows()) {
        assert!((mean + why.iter().sum::<f32>() - shares[1]).abs() < 1e-4);
    }
}

#[test]
fn gaps_go_with_the_class_that_had_them() {
    for gap_class in 0..3 {
        let values = (0..400).map(|row| [1.0, 2.0, f32::NAN, f32::NEG_INFINITY][row % 4]);
        let classes: Vec<u32> = (0..400).map(|row| [0, 1, gap_class, gap_class][row % 4]).collect();
        let max_depth = Some(if gap_class == 2 { 2 } else { 1 });
        let forest = fit(&ForestParams { max_depth, ..trees(5) }, &column(values), &classes);
        assert_eq!(predict(&forest, &column([1.0, 2.0, f32::INFINITY])), [0, 1, gap_class]);
    }
}

#[test]
fn unseen_gaps_go_with_most_rows() {
    for (boundary, larger) in [(20, 1), (80, 0)] {
        let classes: Vec<u32> = (0..100).map(|row| u32::from(row >= boundary)).collect();
        let forest = fit(&trees(5), &column((0..100).map(|row| row as f32)), &classes);
        assert_eq!(predict(&forest, &column([f32::NAN])), [larger]);
    }
}

#[test]
fn neighbouring_and_extreme_values_are_told_apart() {
    let values = [f32::MIN, -1e-45, -0.0, 0.0, 1.0, 1f32.next_up(), f32::MAX.next_down(), f32::MAX];
    let classes = [0, 1, 2, 2, 3, 4, 5, 6];
    let forest = fit(&trees(5), &column(values.repeat(20)), &classes.repeat(20));
    assert_eq!(predict(&forest, &column(values)), classes);
}

#[test]
fn a_narrow_band_is_found_among_more_values_than_there_are_ranks() {
    let classes: Vec<u32> = (0..100_000).map(|row| u32::from(row / 20 == 3_001)).collect();
    let forest = fit(&trees(5), &column((0..100_000).map(|row| row as f32)), &classes);
    assert_eq!(predict(&forest, &column([60_016.0, 60_024.0, 60_035.0, 60_043.0])), [0, 1, 1, 0]);
}

#[test]
fn constant_columns_do_not_use_up_the_draw() {
    // Both columns that vary are tried at every root, so the one that is noise never wins.
    let row = |at: u16| [f32::from(at % 2), f32::from(at % 7)].into_iter().chain([3.0; 48]);
    let rows = Matrix::new(50, (0..200).flat_map(row).collect()).unwrap();
    let forest = fit(&ForestParams { features: Some(2), ..trees(30) }, &rows, &[0, 1].repeat(100));
    assert!(StoredTree::all_of(&forest).iter().all(|tree| tree.columns == [0]));
}

#[test]
fn leaves_keep_their_least_size_and_divide_their_vote() {
    let (rows, classes) = mixed(500, 1);
    let forest = fit(&ForestParams { min_leaf: 25, ..trees(1) }, &rows, &classes);
    let tree = &StoredTree::all_of(&forest)[0];
    let mut weights = tree.weights.iter();
    for &size in tree.leaf_sizes.iter().filter(|&&size| size > 0) {
        assert!(weights.by_ref().take(size).sum::<f64>() >= 25.0);
    }
    assert!(tree.columns.len() > 3);

    let forest = fit(&trees(50), &column([7.0; 400]), &[0, 0, 0, 1].repeat(100));
    assert!((forest.probabilities(&column([7.0])).unwrap().row(0)[1] - 0.25).abs() < 0.02);
}

#[test]
fn threads_and_batches_change_nothing() {
    let (rows, classes) = mixed(1_300, 2);
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let forest = fit(&ForestParams { min_leaf: 3, ..trees(7) }, &rows, &classes);
            let (shares, why) =
                (forest.probabilities(&rows), forest.contributions(&rows, &classes));
            (rmp_serde::to_vec_named(&forest).unwrap(), shares.unwrap(), why.unwrap())
        })
    });
    assert_eq!(one, three);
    let loaded: Forest = rmp_serde::from_slice(&one.0).unwrap();
    for index in (0..1_300).step_by(41) {
        let row = rows.select(&[index]);
        assert_eq!(loaded.probabilities(&row).unwrap().values(), one.1.row(index));
        assert_eq!(
            loaded.contributions(&row, &[classes[index]]).unwrap().values(),
            one.2.row(index)
        );
    }
}

#[test]
fn damaged_trees_are_refused() {
    let load = |field: &str, value: Value| {
        let mut tree = json!({
            "leaf_sizes": [0, 1, 1], "columns": [0], "thresholds": [0.5], "gaps_go_right": [true],
            "classes": [0, 1], "weights": [3, 4],
        });
        tree[field] = value;
        serde_json::from_value::<Forest>(json!({"columns": 1, "class_count": 2, "trees": [tree]}))
    };
    assert_eq!(predict(&load("columns", json!([0])).unwrap(), &column([0.0, 1.0])), [0, 1]);
    for (field, value) in [
        ("leaf_sizes", json!([1, 0, 1])),
        ("leaf_sizes", json!([0, 2])),
        ("leaf_sizes", json!([0, 1, 2])),
        ("columns", json!([1])),
        ("thresholds", json!([])),
        ("thresholds", json!([1e300])),
        ("classes", json!([0, 2])),
        ("weights", json!([3, 0])),
    ] {
        assert!(load(field, value).unwrap_err().to_string().contains("damaged"), "{field}");
    }
}

#[test]
fn settings_out_of_range_are_named() {
    for name in ["trees", "max_depth", "min_leaf", "features"] {
        let mut params = json!(ForestParams::default());
        params[name] = json!(0);
        let error = serde_json::from_value::<ForestParams>(params).unwrap().validate().unwrap_err();
        assert!(error.to_string().contains(name));
    }
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn held_out_recall_is_that_of_scikit_learn() {
    let ((rows, classes), (new, truth)) = (mixed(4_000, 3), mixed(10_000, 4));
    for criterion in [Criterion::Gini, Criterion::Entropy] {
        let ours = predict(&fit(&ForestParams { criterion, ..trees(100) }, &rows, &classes), &new);
        let request = json!({
            "criterion": criterion, "training": oracle::rows(&rows), "classes": classes,
            "new": oracle::rows(&new),
        });
        let theirs: Vec<u32> = oracle::ask("forest_oracle.py", &request);
        for class in 0..4 {
            let recall = |predicted: &[u32]| {
                let own = || predicted.iter().zip(&truth).filter(|pair| *pair.1 == class);
                own().filter(|pair| *pair.0 == class).count() as f64 / own().count() as f64
            };
            let (ours, theirs) = (recall(&ours), recall(&theirs));
            assert!(ours > 0.85 && (ours - theirs).abs() < 0.02, "{class}: {ours} {theirs}");
        }
    }
}
