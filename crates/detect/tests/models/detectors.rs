//! Each test runs over all the methods that find outliers without labels.

use flowsift_detect::model::{Data, Model, ModelError, Reading, Recipe};
use flowsift_table::Series;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::rows::{Rows, bytes, recipes, words};

const HOUR: i64 = 3_600_000_000_000;
/// Monday, 1 January 2024.
const START: i64 = 19_723 * 24 * HOUR;

fn detectors() -> impl Iterator<Item = Recipe> {
    recipes().filter(Recipe::is_detector)
}

/// Payments in office hours, without any outlier.
fn usual(count: usize, seed: u64) -> Rows {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut bell = |mean: f32, width: f32| {
        let draw = |_| mean + width * (0..4).map(|_| random.random::<f32>() - 0.5).sum::<f32>();
        (0..count).map(draw).collect::<Vec<_>>()
    };
    let (amounts, ages, hours) = (bell(4.0, 1.0), bell(45.0, 15.0), bell(13.0, 2.5));
    let day = |row: usize| (row % 5 + row / 5 % 8 * 7) as i64 * 24 * HOUR;
    let paid = |(row, hour): (usize, &f32)| Some(START + day(row) + (hour * HOUR as f32) as i64);
    let columns = [
        ("amount", Series::Numbers(amounts.into_iter().map(f32::exp).collect())),
        ("age", Series::Numbers(ages)),
        ("channel", words((0..count).map(|_| ["web", "web", "shop"][random.random_range(0..3)]))),
        ("paid", Series::Times(hours.iter().enumerate().map(paid).collect())),
    ];
    Rows { columns: columns.map(|(name, it)| (name.into(), it)).into(), labels: vec![None; count] }
}

fn set_time(rows: &mut Rows, row: usize, time: i64) {
    times(rows)[row] = Some(time);
}

fn times(rows: &mut Rows) -> &mut Vec<Option<i64>> {
    match rows.columns.iter_mut().find(|(name, _)| name == "paid") {
        Some((_, Series::Times(times))) => times,
        _ => panic!("no times"),
    }
}

fn scores(rows: &Rows, model: &Model) -> Vec<f32> {
    rows.judge(model).iter().map(|it| it.score).collect()
}

fn rank_of(scores: &[f32], row: usize) -> usize {
    scores.iter().filter(|&&score| score >= scores[row]).count()
}

#[test]
fn wild_values_in_the_training_rows_are_found_and_blamed() {
    let mut rows = usual(1000, 1);
    (rows.numbers("amount")[7], rows.numbers("age")[7]) = (9400.0, 130.0);
    for recipe in detectors() {
        let model = rows.train(&recipe);
        assert!(rank_of(&scores(&rows, &model), 7) <= 3, "{}", recipe.name());
        let blamed = &rows.blame(&model)[7];
        assert!(["amount", "age"].contains(&&*blamed[0]), "{}: {blamed:?}", recipe.name());
    }
}

#[test]
fn labels_change_nothing() {
    let unlabelled = usual(300, 1);
    let labelled =
        Rows { labels: (0..300).map(|row| Some(row % 3)).collect(), ..unlabelled.clone() };
    for recipe in detectors() {
        assert!(
            bytes(&labelled.train(&recipe)) == bytes(&unlabelled.train(&recipe)),
            "{}",
            recipe.name()
        );
    }
}

#[test]
fn the_contamination_is_the_share_of_outliers_in_old_and_new_rows() {
    let (training, new) = (usual(2000, 1), usual(2000, 2));
    for mut recipe in detectors() {
        recipe.false_alarms = Some(0.1);
        let model = training.train(&recipe);
        let outliers = |rows: &Rows| {
            let judged = rows.judge(&model);
            assert!(judged.iter().all(|it| if it.class == 0 {
                it.score <= 0.5
            } else {
                it.score >= 0.5
            }));
            judged.iter().filter(|it| model.classes().name(it.class) == "outlier").count()
        };
        // Histograms give ties.
        assert!((185..=200).contains(&outliers(&training)), "{}", recipe.name());
        assert!((140..=270).contains(&outliers(&new)), "{}", recipe.name());
    }
}

#[test]
fn copies_of_a_row_are_no_outliers_and_hide_none() {
    let mut rows = usual(1000, 1);
    rows.columns.truncate(2);
    rows.numbers("amount")[100..].fill(55.0);
    rows.numbers("age")[100..].fill(45.0);
    (rows.numbers("amount")[7], rows.numbers("age")[7]) = (9400.0, 130.0);
    for recipe in detectors() {
        let scores = scores(&rows, &rows.train(&recipe));
        assert!(rank_of(&scores, 7) <= 3 && scores[500] < 0.5, "{}", recipe.name());
    }
}

#[test]
fn a_gap_is_no_outlier_and_no_reason() {
    let mut rows = usual(1000, 1);
    rows.numbers("amount").iter_mut().step_by(20).for_each(|amount| *amount = f32::NAN);
    let channels = (0..1000).map(|row| if row % 20 == 0 { "" } else { ["web", "shop"][row % 2] });
    let rows = rows.with("channel", words(channels));
    for recipe in detectors() {
        let model = rows.train(&recipe);
        let outliers = rows.judge(&model).iter().step_by(20).filter(|it| it.class != 0).count();
        assert!(outliers <= 3, "{}: {outliers}", recipe.name());
        let blamed = rows.blame(&model).into_iter().step_by(20).flatten().collect::<Vec<_>>();
        assert!(blamed.iter().all(|it| it != "amount" && it != "channel"), "{}", recipe.name());
    }
}

#[test]
fn constant_tiny_and_wild_input_is_taken() {
    let mut wild = usual(4, 3).with("channel", words(["never seen", "", "WEB", "x"]));
    *wild.numbers("amount") = vec![f32::MAX, f32::NAN, 15.0, f32::MIN];
    set_time(&mut wild, 0, i64::MAX);
    set_time(&mut wild, 1, i64::MIN);
    let constant = Rows {
        columns: vec![
            ("one".into(), Series::Numbers(vec![1.0; 50])),
            ("same".into(), words(["x"; 50])),
        ],
        labels: vec![None; 50],
    };
    for recipe in detectors() {
        for training in [usual(1, 1), usual(2, 1), usual(200, 1), wild.clone()] {
            let model = Model::read(&bytes(&training.train(&recipe))[..]).unwrap();
            assert_eq!(wild.blame(&model).len(), 4);
        }
        assert!(constant.judge(&constant.train(&recipe)).iter().all(|it| it.class == 0));
        assert!(matches!(usual(0, 1).try_train(&recipe), Err(ModelError::NoRows)));
    }
}

#[test]
fn a_category_has_one_bin() {
    let levels = (0..1000).map(|row| ["a", "a", "a", "a", "a", "a", "b", "b", "b", "c"][row % 10]);
    let rows = Rows { columns: vec![("kind".into(), words(levels))], labels: vec![None; 1000] };
    let judged = rows.judge(&rows.train(&Recipe::new("hbos").unwrap()));
    for (row, height) in [(0, 1.0_f32), (6, 0.5), (9, 1.0 / 6.0)] {
        assert!((judged[row].parts.distance + height.ln()).abs() < 1e-6);
    }
}

fn auto(rows: &Rows) -> Model {
    let frame = rows.frame();
    let data = Data::of(&frame);
    Model::train(&Recipe::new("auto").unwrap(), &data, None, &data.all_rows(), Reading::default())
        .unwrap()
}

#[test]
fn auto_finds_what_is_odd_about_a_time_and_takes_later_dates_as_usual() {
    let (model, mut new) = (auto(&usual(2000, 1)), usual(200, 2));
    let noon = |day: i64| START + (day * 24 + 13) * HOUR;
    let times = [noon(7 * 104), START + 3 * HOUR, noon(6), noon(7 * 1000), noon(-7 * 1000)];
    for (row, time) in times.into_iter().enumerate() {
        set_time(&mut new, row, time);
        (new.numbers("amount")[row], new.numbers("age")[row]) = (55.0, 45.0);
    }
    let judged: Vec<_> = new.judge(&model).into_iter().enumerate().take(5).collect();
    assert_eq!(judged.iter().map(|it| it.1.class).collect::<Vec<_>>(), [0, 1, 1, 1, 1]);
    let reasons = model.explain(&Data::of(&new.frame()), &judged[1..], &[]).unwrap();
    let starts = [
        "paid is Monday 03:00; usually 10:",
        "paid is Sunday 2024-01-07, as in no training row; usually Monday, Tuesday,",
        "paid is 2043-03-02; usually 2024-01-0",
        "paid is 2004-11-01; usually 2024-01-0",
    ];
    for (reasons, start) in reasons.iter().zip(starts) {
        assert!(reasons[0].text.starts_with(start), "{}", reasons[0].text);
    }
}

#[test]
fn a_night_shift_is_not_cut_at_midnight() {
    let mut rows = usual(1000, 1);
    times(&mut rows).iter_mut().flatten().for_each(|time| *time += 11 * HOUR);
    set_time(&mut rows, 0, START + 37 * HOUR);
    assert_eq!(rank_of(&scores(&rows, &auto(&rows)), 0), 1);
}

#[test]
fn text_that_differs_from_row_to_row_is_not_scored() {
    let names: Vec<String> = (0..300).map(|row| format!("name {}", row % 250)).collect();
    let model = auto(&usual(300, 1).with("name", words(names.iter().map(String::as_str))));
    assert!(model.is_detector() && model.columns().iter().all(|(name, _)| name != "name"));
}
