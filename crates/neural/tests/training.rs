//! What the training loop promises, and what is particular to each network. The conformance suite
//! in `detect` has what holds for every classifier.

use std::sync::{Arc, Mutex};

use flowsift_learn::{Classifier, Error, Labelled, Matrix, likeliest};
use flowsift_neural::{
    CnnParams, EnsembleParams, History, Lesson, Members, MlpParams, NeuralClassifier, SaeParams,
    Schedule, Watcher,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const COLUMNS: usize = 12;

struct Examples(Matrix, Vec<u32>);

impl Examples {
    fn new(rows: usize, seed: u64, mut class: impl FnMut(&[f32]) -> bool) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let values = (0..rows * COLUMNS).map(|_| random.random_range(-1.0..1.0)).collect();
        let rows = Matrix::new(COLUMNS, values).unwrap();
        // Class 1 has no rows.
        let classes = rows.iter_rows().map(|row| 2 * u32::from(class(row))).collect();
        Self(rows, classes)
    }

    /// No line parts these classes, and the two columns are as far apart as can be.
    fn crossed(rows: usize, seed: u64) -> Self {
        Self::new(rows, seed, |row| row[0] * row[COLUMNS - 1] > 0.0)
    }

    /// The class is a matter of chance.
    fn noise(rows: usize, one_in: u32) -> Self {
        let mut dice = Pcg64::seed_from_u64(7);
        Self::new(rows, 1, |_| dice.random_ratio(1, one_in))
    }

    fn lesson(&self) -> Lesson<'_> {
        Lesson::new(Labelled::new(&self.0, &self.1, 3).unwrap())
    }

    fn accuracy(&self, model: &NeuralClassifier) -> f64 {
        let shares = model.probabilities(&self.0).unwrap();
        assert!(shares.iter_rows().all(|it| it[1] == 0.0 && (it[0] + it[2] - 1.0).abs() < 1e-5));
        let right = shares.iter_rows().zip(&self.1).filter(|(it, class)| likeliest(it) == **class);
        right.count() as f64 / self.1.len() as f64
    }
}

fn mlp(schedule: Schedule) -> MlpParams {
    MlpParams { hidden: 32, log: false, schedule, ..Default::default() }
}

fn ensemble(networks: Members) -> EnsembleParams {
    EnsembleParams { networks, hidden: 24, embedding: 8, steps: 4, ..Default::default() }
}

fn history(model: &NeuralClassifier) -> &History {
    model.members()[0].histories().last().unwrap()
}

#[test]
fn each_network_learns_what_no_line_can_and_blames_the_two_columns() {
    let (training, new) = (Examples::crossed(3000, 1), Examples::crossed(300, 2));
    let lesson = training.lesson();
    let models = [
        mlp(Schedule::default()).fit(&lesson),
        SaeParams::default().fit(&lesson),
        CnnParams { filters: 16, ..Default::default() }.fit(&lesson),
        ensemble(Members::Lstm).fit(&lesson),
        ensemble(Members::Dense).fit(&lesson),
    ];
    for model in models.map(Result::unwrap) {
        let job = &history(&model).job;
        assert!(new.accuracy(&model) > 0.93, "{job}: {}", new.accuracy(&model));
        let reasons = model.contributions(&new.0, &new.1).unwrap();
        let blamed =
            reasons.iter_rows().filter(|it| [0, COLUMNS - 1].contains(&(likeliest(it) as usize)));
        assert!(blamed.count() > 260, "{job}");
    }
}

#[test]
fn contributions_add_up_to_the_change_in_log_odds() {
    let training = Examples::new(2000, 1, |row| row[0] + row[1] * row[2] > 0.0);
    let schedule = Schedule { epochs: 4, warm_up: 0, ..Default::default() };
    let model =
        EnsembleParams { schedule, ..ensemble(Members::Lstm) }.fit(&training.lesson()).unwrap();
    let log_odds = |rows: &Matrix| -> Vec<f32> {
        model.probabilities(rows).unwrap().iter_rows().map(|it| (it[2] / it[0]).ln()).collect()
    };
    // Class 2 is explained against the mean of class 0.
    let others = || training.0.iter_rows().zip(&training.1).filter(|it| *it.1 == 0).map(|it| it.0);
    let mean =
        |column: usize| others().map(|row| row[column]).sum::<f32>() / others().count() as f32;
    let usual = log_odds(&Matrix::new(COLUMNS, (0..COLUMNS).map(mean).collect()).unwrap())[0];
    let rows = Examples::crossed(50, 2).0;
    let reasons = model.contributions(&rows, &[2; 50]).unwrap();
    assert!(log_odds(&rows).iter().any(|odds| (odds - usual).abs() > 1.0));
    for (reasons, odds) in reasons.iter_rows().zip(log_odds(&rows)) {
        assert!((reasons.iter().sum::<f32>() - (odds - usual)).abs() < 0.02, "{reasons:?} {odds}");
    }
    assert!(model.contributions(&rows, &[1; 50]).unwrap().values().iter().all(|&it| it == 0.0));
}

#[test]
fn overfitting_stops_early_with_the_best_epochs_weights() {
    let (training, told) = (Examples::noise(400, 2), Arc::new(Mutex::new(Vec::new())));
    let usual = || Schedule { warm_up: 0, ..Default::default() };
    let ear = told.clone();
    let watcher =
        Watcher::new(move |step| ear.lock().unwrap().push((step.done, step.loss.unwrap())));
    let model = mlp(usual()).fit(&Lesson { watcher, ..training.lesson() }).unwrap();
    let History { epochs, kept, .. } = history(&model);
    let losses = || epochs.iter().map(|epoch| epoch.validation_loss.unwrap());
    assert!(epochs.len() < 40 && epochs.len() > *kept);
    assert!(losses().all(|loss| loss >= epochs[kept - 1].loss()));
    assert_eq!(epochs.last().unwrap().rate, epochs[kept - 1].rate / 8.0);
    assert_eq!(*told.lock().unwrap(), (1..).zip(losses()).collect::<Vec<_>>());

    let cut_short = mlp(Schedule { epochs: *kept, ..usual() }).fit(&training.lesson()).unwrap();
    assert_eq!(cut_short.probabilities(&training.0), model.probabilities(&training.0));
    let unwatched = mlp(Schedule { validation: 0.0, ..usual() }).fit(&training.lesson()).unwrap();
    assert!(history(&unwatched).epochs.iter().all(|epoch| epoch.validation_loss.is_none()));
    assert!(training.accuracy(&unwatched) > training.accuracy(&model) + 0.2);
}

#[test]
fn class_weights_move_a_blind_guess() {
    let training = Examples::noise(20_000, 10);
    for (balance, expected) in [(0.0, 0.1), (0.5, 0.25), (1.0, 0.5)] {
        let model = mlp(Schedule { balance, epochs: 3, warm_up: 0, ..Default::default() })
            .fit(&training.lesson())
            .unwrap();
        let shares = model.probabilities(&training.0).unwrap();
        let mean = shares.iter_rows().map(|it| it[2]).sum::<f32>() / 20_000.0;
        assert!((mean - expected).abs() < 0.04, "{balance}: {mean}");
    }
}

#[test]
fn the_seed_and_dropout_change_the_weights() {
    let training = Examples::crossed(100, 1);
    let answers = |seed, dropout| {
        let model = mlp(Schedule { seed, dropout, epochs: 3, ..Default::default() })
            .fit(&training.lesson());
        model.unwrap().probabilities(&training.0).unwrap()
    };
    assert!(answers(0, 0.5) == answers(0, 0.5));
    assert!(answers(0, 0.5) != answers(1, 0.5) && answers(0, 0.5) != answers(0, 0.0));
}

#[test]
fn diverged_training_is_an_error_that_names_the_rate() {
    let training = Examples::crossed(2000, 1);
    for rate in [50.0, 1000.0] {
        let schedule = Schedule { rate, ..Default::default() };
        let cnn = CnnParams { schedule: schedule.clone(), ..Default::default() };
        let lstm = EnsembleParams { schedule: schedule.clone(), ..ensemble(Members::Lstm) };
        for result in [
            mlp(schedule).fit(&training.lesson()),
            cnn.fit(&training.lesson()),
            lstm.fit(&training.lesson()),
        ] {
            let refusal = result.map(|model| history(&model).clone()).unwrap_err().to_string();
            assert!(refusal.ends_with(&format!("set a lower `rate` than {rate}")), "{refusal}");
        }
    }
}

#[test]
fn the_autoencoder_learns_its_rows_first() {
    let training = Examples::crossed(2000, 1);
    let model = SaeParams::default().fit(&training.lesson()).unwrap();
    let [pretraining, _] = model.members()[0].histories() else { panic!("two stages") };
    // Each of the 12 columns has a variance of about 0.1.
    assert!(
        pretraining.epochs[0].loss() > 0.5
            && pretraining.epochs[pretraining.kept - 1].loss() < 0.05
    );
}

#[test]
fn the_ensemble_steps_over_whole_features_and_averages_its_networks() {
    let training = Examples::crossed(600, 1);
    let lesson = Lesson { widths: &[1, 10], ..training.lesson() };
    let model = ensemble(Members::Both).fit(&lesson).unwrap();
    let layers: Vec<_> = model.members().iter().map(|it| it.layers().join(", ")).collect();
    assert_eq!(layers, ["embedding 3 x 8, LSTM 24, dense 2", "dense 48, dense 24, dense 2"]);

    let alone = |other: usize| {
        let mut stored = serde_json::to_value(&model).unwrap();
        stored["members"].as_array_mut().unwrap().remove(other);
        let model: NeuralClassifier = serde_json::from_value(stored).unwrap();
        model.probabilities(&training.0).unwrap().into_values()
    };
    let mean: Vec<f32> = alone(0).iter().zip(alone(1)).map(|(a, b)| a / 2.0 + b / 2.0).collect();
    assert_eq!(model.probabilities(&training.0).unwrap().values(), mean);
}

#[test]
fn a_network_past_the_limit_is_refused() {
    let huge = MlpParams { layers: 16, hidden: 4096, ..Default::default() };
    let refusal = huge.fit(&Examples::crossed(10, 1).lesson()).unwrap_err();
    assert_eq!(refusal, Error::TooLarge("50 million weights"));
}
