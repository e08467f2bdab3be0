//! What sets the default method apart.

use flowsift_detect::model::{Data, Model, Reading, Recipe, Truth};

use crate::rows::{Rows, bytes};

fn auto() -> Recipe {
    Recipe::new("auto").unwrap()
}

fn share_called(name: &str, rows: &Rows, model: &Model, first: usize) -> f64 {
    let judged: Vec<_> = rows.judge(model).into_iter().skip(first).step_by(4).collect();
    judged.iter().filter(|it| model.classes().name(it.class) == name).count() as f64
        / judged.len() as f64
}

fn without_floods(mut rows: Rows) -> Rows {
    rows.labels.iter_mut().for_each(|label| *label = label.filter(|&class| class != 1));
    rows
}

#[test]
fn an_attack_that_was_not_trained_on_is_unknown_where_trees_miss_it() {
    let (training, new) = (without_floods(Rows::new(4000, 1)), Rows::new(400, 2));
    let model = training.train(&auto());
    assert!(share_called("unknown", &new, &model, 1) > 0.95);
    assert!(share_called("probe", &new, &model, 3) > 0.95);
    assert_eq!(new.blame(&model)[1][0], "packets");
    assert_eq!(
        share_called("normal", &new, &training.train(&Recipe::new("boost").unwrap()), 1),
        1.0
    );
}

#[test]
fn a_rare_class_is_named() {
    let mut training = Rows::new(8000, 1);
    training
        .labels
        .iter_mut()
        .skip(20)
        .for_each(|label| *label = label.filter(|&class| class != 1));
    let share = share_called("flood", &Rows::new(400, 2), &training.train(&auto()), 1);
    assert!(share > 0.75, "{share}");
}

#[test]
fn without_labels_rows_are_normal_or_outliers() {
    let (frame, new) = (Rows::new(4000, 1).frame(), Rows::new(400, 2));
    let normal: Vec<usize> = (0..4000).step_by(2).collect();
    let model =
        Model::train(&auto(), &Data::of(&frame), None, &normal, Reading::default()).unwrap();
    assert!(share_called("normal", &new, &model, 0) > 0.95);
    assert!(share_called("outlier", &new, &model, 1) > 0.95);
    assert!(share_called("outlier", &new, &model, 3) > 0.95);
}

#[test]
fn without_a_benign_class_the_score_is_the_confidence() {
    let (training, new) = (Rows::new(2000, 1), Rows::new(400, 2));
    let (frame, classes) = (training.frame(), ["chat", "video", "mail"].map(String::from));
    let truth =
        Truth { classes: &classes, has_benign: false, rows: &without_floods(training).labels };
    let model = Model::train(
        &auto(),
        &Data::of(&frame),
        Some(&truth),
        &Data::of(&frame).all_rows(),
        Reading::default(),
    )
    .unwrap();
    assert!(
        share_called("chat", &new, &model, 0) > 0.95
            && share_called("mail", &new, &model, 3) > 0.95
    );
    assert!(share_called("unknown", &new, &model, 1) > 0.95);
    assert!(new.judge(&model).iter().step_by(2).all(|it| it.score > 0.9));
}

#[test]
fn a_new_threshold_follows_drift_and_leaves_the_trees_alone() {
    let drifted = |seed| {
        let mut rows = Rows::new(4000, seed);
        rows.numbers("size").iter_mut().for_each(|size| *size *= 1.3);
        rows
    };
    let (mut model, later) = (Rows::new(4000, 1).train(&auto()), drifted(3));
    let chances =
        |model: &Model| later.judge(model).iter().map(|it| it.parts.attack).collect::<Vec<_>>();
    let before = (share_called("normal", &later, &model, 0), chances(&model));

    let (frame, normal): (_, Vec<usize>) = (drifted(2).frame(), (0..4000).step_by(2).collect());
    model.calibrate(&Data::of(&frame), &normal, 0.02).unwrap();
    let model = Model::read(&bytes(&model)[..]).unwrap();
    let after = share_called("normal", &later, &model, 0);
    assert!(before.0 < 0.8 && (0.965..0.995).contains(&after), "{} and {after}", before.0);
    assert!(share_called("flood", &later, &model, 1) > 0.95);
    assert_eq!(chances(&model), before.1);
}

#[test]
fn nothing_is_taken_from_rows_that_are_not_trained_on() {
    let train = |rows: &Rows| {
        let (frame, classes) = (rows.frame(), crate::rows::CLASSES.map(String::from));
        let truth = Truth { classes: &classes, has_benign: true, rows: &rows.labels };
        bytes(
            &Model::train(
                &auto(),
                &Data::of(&frame),
                Some(&truth),
                &Vec::from_iter(0..300),
                Reading::default(),
            )
            .unwrap(),
        )
    };
    let mut changed = Rows::new(400, 1);
    changed.numbers("size")[300..].fill(1e6);
    changed.labels[300..].fill(Some(1));
    assert!(train(&changed) == train(&Rows::new(400, 1)));
}

#[test]
fn merging_attacks_changes_their_names_and_no_score() {
    let (mut training, new, mut binary) = (Rows::new(2000, 1), Rows::new(200, 2), auto());
    training
        .labels
        .iter_mut()
        .skip(80)
        .for_each(|label| *label = label.filter(|&class| class != 1));
    binary.is_binary = true;
    let scores =
        |recipe| new.judge(&training.train(recipe)).iter().map(|it| it.score).collect::<Vec<_>>();
    let (merged, apart) = (scores(&binary), scores(&auto()));
    assert!(merged.iter().zip(apart).all(|(one, other)| (one - other).abs() < 0.01));
    assert!(share_called("attack", &new, &training.train(&binary), 3) > 0.95);
}
