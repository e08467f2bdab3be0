//! Old files open, and damaged ones are refused.

use std::path::{Path, PathBuf};

use flowsift_detect::FileError;
use flowsift_detect::model::{Data, Model, Recipe};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use sha2::{Digest, Sha256};

use crate::rows::{Rows, bytes, recipes};
use crate::traffic::{Traffic, by_both, by_packets, of_two_applications};

const HEADER: usize = 60;

type Episode = fn(&mut Traffic) -> bool;

/// The names of the models of flows, each with its method and the traffic that it knows.
const OF_FLOWS: [(&str, &str, Episode); 4] = [
    ("rate-rad-flows", "rate-rad", by_both),
    ("rate-rad-packets", "rate-rad", by_packets),
    ("auto-packets", "auto", of_two_applications),
    ("mlp-seconds", "mlp", of_two_applications),
];

/// Small ones, with every part that a model can have, and their names.
fn samples() -> impl Iterator<Item = (&'static str, Model)> {
    let small = |mut recipe: Recipe| {
        for size in ["trees", "hidden", "filters", "embedding", "head_size"] {
            let _ = recipe.set(size, "8");
        }
        recipe.false_alarms = Some(0.1);
        recipe
    };
    let of_rows =
        recipes().map(move |recipe| (recipe.name(), Rows::new(80, 1).train(&small(recipe))));
    of_rows.chain(OF_FLOWS.into_iter().map(move |(name, method, episode)| {
        (name, Traffic::new(200, 1, episode).train(&small(Recipe::new(method).unwrap())))
    }))
}

fn new_traffic(name: &str) -> Option<Traffic> {
    OF_FLOWS.iter().find(|it| it.0 == name).map(|it| Traffic::new(12, 2, it.2))
}

fn stored() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models/stored")
}

/// `FLOWSIFT_STORE_MODELS=NAME` adds a folder of today's models, with what they answer.
#[test]
fn stored_models_open_and_answer_as_they_did() {
    let new = Rows::new(12, 2);
    let answers = |name: &str, model: &Model| -> Vec<(u32, f32)> {
        let of_flows =
            new_traffic(name).map(|new| new.judge(model).iter().map(|it| it.1).collect());
        of_flows.unwrap_or_else(|| new.judge(model)).iter().map(|it| (it.class, it.score)).collect()
    };
    if let Some(name) = std::env::var_os("FLOWSIFT_STORE_MODELS") {
        std::fs::create_dir_all(stored().join(&name)).unwrap();
        for (sample, model) in samples() {
            let path = stored().join(&name).join(sample);
            std::fs::write(path.with_extension("model"), bytes(&model)).unwrap();
            std::fs::write(
                path.with_extension("json"),
                serde_json::to_vec(&answers(sample, &model)).unwrap(),
            )
            .unwrap();
        }
    }
    let mut methods = Vec::new();
    let paths =
        stored().read_dir().unwrap().flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    for path in
        paths.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "model")
    {
        let model = Model::read(std::fs::File::open(&path).unwrap()).unwrap();
        let expected: Vec<(u32, f32)> =
            serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap();
        for ((class, score), (old_class, old_score)) in
            answers(name, &model).into_iter().zip(expected)
        {
            assert!(
                class == old_class && (score - old_score).abs() < 1e-4,
                "{path:?}: {score}, not {old_score}"
            );
        }
        methods.push(model.method().to_owned());
    }
    assert!(recipes().all(|recipe| methods.iter().any(|method| method == recipe.name())));
}

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    let whole = bytes(&samples().next().unwrap().1);
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        assert!(Model::read(&changed[..]).is_err(), "byte {at}");
        assert!(Model::read(&whole[..at]).is_err(), "{at} bytes");
    }
    assert!(matches!(Model::read(&[&whole[..], b"\n"].concat()[..]), Err(FileError::Damaged(..))));
}

/// As if on purpose: the checksum is right.
#[test]
fn changed_contents_cause_no_panic() {
    let (mut random, frame) = (Pcg64::seed_from_u64(1), Rows::new(4, 2).frame());
    let mut opened = 0;
    for (name, model) in samples() {
        let (whole, traffic) = (bytes(&model), new_traffic(name));
        let tracked = traffic.as_ref().map(|it| it.tracked(model.needs()));
        let (data, rows) =
            (tracked.as_ref().map_or(Data::of(&frame), |it| it.data()), [0, 1, 2, 3]);
        let plain = zstd::decode_all(&whole[HEADER..]).unwrap();
        for _ in 0..400 {
            let mut changed = plain.clone();
            let at = random.random_range(0..changed.len());
            changed[at] = if random.random() { random.random() } else { changed[at] ^ 1 };
            let body = zstd::bulk::compress(&changed, 1).unwrap();
            let file =
                [&whole[..20], &(body.len() as u64).to_le_bytes(), &Sha256::digest(&body), &body]
                    .concat();
            let Ok(model) = Model::read(&file[..]) else { continue };
            opened += 1;
            model.describe();
            if let Ok(judged) = model.judge(&data, &rows) {
                let _ = model.explain(
                    &data,
                    &judged.rows.into_iter().enumerate().collect::<Vec<_>>(),
                    &[],
                );
            }
        }
    }
    assert!(opened > 100, "only {opened} got as far as scoring");
}
