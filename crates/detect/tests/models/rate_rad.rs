//! Each part of `rate-rad`, on data that the method fails on once that part is switched off.

use flowsift_detect::model::{Data, Details, Model, ModelError, Recipe};
use flowsift_table::Series;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::rows::{Rows, bytes};
use crate::traffic::{Traffic, by_both, by_graph, by_order, by_packets};

/// Smaller than the paper's, to be quick.
pub fn recipe(settings: &str) -> Recipe {
    let mut recipe = Recipe::new("rate-rad").unwrap();
    let small =
        "embedding=32 head_size=8 hidden=32 trees=60 contrast_epochs=3 gan_epochs=4 batch=64";
    for setting in small.split(' ').chain(settings.split_whitespace()) {
        let (key, value) = setting.split_once('=').unwrap();
        recipe.set(key, value).unwrap();
    }
    recipe
}

/// `accuracy` is that of a recipe. It must be at least `with` with the part, and under `without` without.
fn needs(part: &str, settings: &str, [with, without]: [f64; 2], accuracy: impl Fn(&Recipe) -> f64) {
    let [on, off] =
        ["on", "off"].map(|switch| accuracy(&recipe(&format!("{settings} {part}={switch}"))));
    assert!(on >= with && off < without, "{part}: {on} with it, {off} without");
}

/// On hosts that training never saw.
fn on_traffic(episode: fn(&mut Traffic) -> bool) -> impl Fn(&Recipe) -> f64 {
    move |recipe| {
        Traffic::new(400, 2, episode).accuracy(&Traffic::new(800, 1, episode).train(recipe))
    }
}

/// Every other row is an attack. Those past `labelled` have no label.
fn table(
    count: usize,
    labelled: usize,
    seed: u64,
    row: impl Fn(bool, &mut Pcg64) -> Vec<f32>,
) -> Rows {
    let mut random = Pcg64::seed_from_u64(seed);
    let rows: Vec<_> = (0..count).map(|at| row(at % 2 == 1, &mut random)).collect();
    let column =
        |at: usize| (format!("c{at}"), Series::Numbers(rows.iter().map(|row| row[at]).collect()));
    let labels = (0..count).map(|at| (at < labelled).then_some(at as u32 % 2)).collect();
    Rows { columns: (0..rows[0].len()).map(column).collect(), labels }
}

fn on_table(
    count: usize,
    labelled: usize,
    row: fn(bool, &mut Pcg64) -> Vec<f32>,
) -> impl Fn(&Recipe) -> f64 {
    move |recipe| table(1000, 1000, 2, row).accuracy(&table(count, labelled, 1, row).train(recipe))
}

#[test]
fn only_the_graph_knows_whom_an_attacker_has_met() {
    needs("graph", "", [0.98, 0.6], on_traffic(by_graph));
    for aggregator in ["mean", "lstm"] {
        let accuracy = on_traffic(by_graph)(&recipe(&format!("aggregator={aggregator}")));
        assert!(accuracy > 0.98, "{aggregator}: {accuracy}");
    }
}

#[test]
fn only_the_transformer_knows_the_order_of_flows() {
    needs("temporal", "", [0.98, 0.6], on_traffic(by_order));
}

/// They lie before the LSTM's steps, so only attention can reach them.
#[test]
fn only_the_transformer_knows_the_order_of_packets() {
    needs("temporal", "epochs=40 patience=40", [0.95, 0.6], on_traffic(by_packets));
}

/// Trees over the embeddings could too.
#[test]
fn only_the_lstm_joins_the_graph_with_the_sequence() {
    needs("lstm", "boost=off epochs=40 patience=40", [0.95, 0.6], on_traffic(by_both));
}

#[test]
fn only_trees_cut_one_column_into_many_bands() {
    let banded = |is_attack, random: &mut Pcg64| {
        let band = 2 * random.random_range(0..25) + u8::from(is_attack);
        vec![1000.0 + f32::from(band), random.random()]
    };
    needs("boost", "trees=200", [0.95, 0.65], on_table(2000, 2000, banded));
}

/// Sixteen kinds of rows are each marked by three columns of 48, in much noise.
fn of_kinds(is_attack: bool, random: &mut Pcg64) -> Vec<f32> {
    let kind = 2 * random.random_range(0..8) + usize::from(is_attack);
    (0..48)
        .map(|at| 100.0 + random.random::<f32>() + if at / 3 == kind { 1.0 } else { 0.0 })
        .collect()
}

#[test]
fn only_contrast_learns_from_rows_without_labels() {
    // With no rows to validate on, the plain trees would keep most of the weight.
    let settings = "contrast_epochs=20 embedding=64 validation=0 plain=off";
    needs("contrast", settings, [0.87, 0.7], on_table(4000, 48, of_kinds));
    let alone = on_table(48, 48, of_kinds)(&recipe(settings));
    assert!(alone < 0.8, "{alone} from the labelled rows alone");
}

/// The columns of a normal row rise and fall together, and those of an attack stray a little.
fn straying(is_attack: bool, random: &mut Pcg64) -> Vec<f32> {
    let (level, stray) = (100.0 + random.random::<f32>(), if is_attack { 0.07 } else { 0.02 });
    (0..12).map(|_| level + random.random_range(-stray..stray)).collect()
}

/// The contrastive part has networks that could too.
#[test]
fn only_the_discriminators_see_columns_part_ways() {
    needs("gan", "contrast=off gan_epochs=50", [0.93, 0.8], on_table(1500, 1500, straying));
}

#[test]
fn made_anomalies_teach_the_trees_what_few_attacks_cannot() {
    // Attacks lie to one side of the normal rows' diagonal.
    let beside = |is_attack, random: &mut Pcg64| {
        let level = 100.0 + random.random::<f32>();
        vec![level + random.random_range(0.0..0.04) + f32::from(is_attack) * 0.2, level]
    };
    let (mut training, new) = (table(2000, 2000, 1, beside), table(1000, 1000, 2, beside));
    training.labels.iter_mut().skip(17).step_by(2).for_each(|label| *label = None);
    let right = |synthetic: u32| {
        let settings = format!("contrast=off gan_epochs=50 synthetic={synthetic}");
        let (model, frame) = (training.train(&recipe(&settings)), new.frame());
        let (data, wanted) = (Data::of(&frame), Details { scores: true, ..Details::default() });
        let details = model.details(&data, &data.all_rows(), wanted).unwrap();
        let Some(Series::Numbers(scores)) = details.column("boost_score") else { panic!() };
        scores.iter().enumerate().filter(|(row, score)| (**score > 0.0) == (row % 2 == 1)).count()
    };
    let [without, with] = [0, 10].map(right);
    assert!(with > without + 100, "{with} of 1,000 with them, {without} without");
}

/// The other networks could too.
#[test]
fn only_the_path_model_adds_up_many_faint_columns() {
    let faint = |is_attack, random: &mut Pcg64| {
        (0..200)
            .map(|_| {
                100.0
                    + random.random_range(0.0..0.5)
                    + random.random::<f32>()
                    + f32::from(is_attack) * 0.09
            })
            .collect()
    };
    needs("sem", "contrast=off gan=off", [0.93, 0.89], on_table(2000, 2000, faint));
}

#[test]
fn a_score_rests_on_the_past_alone_and_outlives_the_file() {
    let model = Traffic::new(200, 1, by_both).train(&recipe("epochs=2"));
    let scores = |episodes: usize, model: &Model| -> Vec<u32> {
        Traffic::new(episodes, 2, by_both)
            .judge(model)
            .iter()
            .map(|it| it.1.score.to_bits())
            .collect()
    };
    let whole = scores(300, &model);
    assert_eq!(scores(7, &model), whole[..7]);
    assert_eq!(scores(300, &Model::read(&bytes(&model)[..]).unwrap()), whole);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let again = pool.install(|| Traffic::new(200, 1, by_both).train(&recipe("epochs=2")));
    assert!(bytes(&again) == bytes(&model));
}

#[test]
fn reasons_and_shares_name_the_part_that_knew() {
    for (episode, feature, part) in [
        (by_graph as fn(&mut Traffic) -> bool, "host_graph", "graph_share"),
        (by_order, "flow_sequence", "temporal_share"),
    ] {
        let (model, new) =
            (Traffic::new(800, 1, episode).train(&recipe("")), Traffic::new(60, 2, episode));
        let (tracked, mut alerts) = (new.tracked(model.needs()), new.judge(&model));
        alerts.retain(|(_, judgement)| judgement.class > 0);
        let reasons = model.explain(&tracked.data(), &alerts, &[]).unwrap();
        assert!(
            reasons.len() > 20 && reasons.iter().all(|it| it[0].feature == feature),
            "{reasons:?}"
        );

        let wanted = Details { shares: true, ..Details::default() };
        let details = model.details(&tracked.data(), &[alerts[0].0], wanted).unwrap();
        let share = |name: &str| match details.column(name) {
            Some(Series::Numbers(values)) => values[0],
            _ => panic!("{name}"),
        };
        let total: f32 = details.columns().iter().map(|it| share(&it.0).abs()).sum();
        assert!(details.columns().len() == 8 && (total - 1.0).abs() < 0.01, "{total}");
        assert!(share(part) > 0.02 && share("contrast_share").abs() < 0.01, "{details:?}");
    }
}

#[test]
fn rows_without_what_it_looks_at_are_refused() {
    let flows = Traffic::new(40, 1, by_graph);
    let of_packets = Traffic::new(40, 1, by_packets).train(&recipe("epochs=1"));
    let tracked = flows.tracked(of_packets.needs());
    assert!(matches!(of_packets.judge(&tracked.data(), &[0]), Err(ModelError::NeedsPackets)));
    let without_graph = Data { pasts: &[], ..tracked.data() };
    assert!(matches!(of_packets.check_data(&without_graph), Err(ModelError::NeedsWindows)));
    let refusal = Rows::new(40, 1).try_train(&recipe("boost=off contrast=off gan=off"));
    assert!(refusal.unwrap_err().to_string().contains("no part of rate-rad is left"));
}
