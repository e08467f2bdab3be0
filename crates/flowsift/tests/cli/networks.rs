//! The neural methods, and the stages ahead of a classifier.

use crate::payments::trained;

#[test]
fn inspect_shows_what_each_stage_of_mtofns_learned() {
    let folder = trained("--method mtofns --set iterations=3");
    let model = folder.json("inspect m");
    let names =
        |key: &str| model["features"].as_array().unwrap().iter().any(|it| it["name"] == key);
    assert!(names("amount") && names("channel"), "{model}");
    assert_eq!(model["selection"]["history"].as_array().unwrap().len(), 4);
    let components = model["nmf"]["components"].as_array().unwrap();
    assert!(components.iter().any(|it| it[0]["column"] == "amount"), "{components:?}");
    for (network, job) in [(0, "LSTM"), (1, "feed-forward network")] {
        let training = &model["networks"][network]["training"][0];
        let loss = |epoch: u64| training["epochs"][epoch as usize - 1]["validation_loss"].as_f64();
        assert!(training["job"] == job && loss(training["kept"].as_u64().unwrap()) < loss(1));
    }
    let text = folder.line("inspect m").succeeded().stdout;
    for part in ["The selection left out", "best fitness", "made of", "LSTM, epoch", "kept"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    let explained = folder.line("predict m new.csv --explain").succeeded().stdout;
    let theft = explained.lines().nth(4).unwrap();
    assert!(theft.starts_with("4,Theft,") && theft.contains("\"amount is 9,"), "{theft}");
}

#[test]
fn diverged_training_leaves_the_old_model_whole() {
    let folder = trained("--method sae");
    let before = std::fs::read(folder.path("m")).unwrap();
    folder.refuses("train old.csv -o m --method mlp --set rate=100", "set a lower `rate` than 100");
    assert!(std::fs::read(folder.path("m")).unwrap() == before);
}

#[test]
fn a_network_that_learned_nothing_is_warned_of() {
    let folder = trained("--method logistic");
    let is_warned = |options: &str| {
        let run = folder.line(&format!("train old.csv -o m --method mlp {options}")).succeeded();
        run.stderr.contains("warning: the MLP does no better than a guess")
    };
    assert!(is_warned("--ignore amount,channel") && !is_warned(""));
}

#[test]
fn bad_settings_are_refused_by_name() {
    let folder = trained("--method logistic");
    for (options, cause) in [
        ("mlp --set epochs=0", "`epochs` must be from 1"),
        ("cnn --set dropout=1", "`dropout` must be from 0 to 0.9"),
        ("mtofns --set networks=gru", "`both`, `lstm`, `dense`"),
        ("forest --set select=maybe", "is no value for select"),
        ("forest --set students=3", "`students` must be more than `groups`"),
        ("forest --set nmf_components=0", "`nmf_components` must be from 1 to 256"),
    ] {
        folder.refuses(&format!("train old.csv -o m --method {options}"), cause);
    }
}

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_gpu_says_how_to_get_one() {
    let folder = trained("--method sae --device CPU");
    for command in
        ["train old.csv -o m --method mlp", "predict m new.csv", "scan new.csv --model m"]
    {
        folder.refuses(&format!("{command} --device gpu"), "--features gpu");
    }
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs an adapter for wgpu"]
fn a_model_trained_on_either_device_runs_on_the_other() {
    for method in ["mlp", "sae", "cnn", "pca-cnn", "mtofns"] {
        for device in ["cpu", "gpu"] {
            let folder =
                trained(&format!("--method {method} --set epochs=15,warm_up=20 --device {device}"));
            let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
                folder
                    .line(&format!("predict m new.csv --explain --format jsonl --device {device}"))
                    .json_lines()
            });
            assert_eq!([on_cpu.len(), on_gpu.len()], [400; 2]);
            for (row, (one, other)) in on_cpu.iter().zip(&on_gpu).enumerate() {
                let gap = one["score"].as_f64().unwrap() - other["score"].as_f64().unwrap();
                assert!(
                    gap.abs() < 1e-3 && one["prediction"] == other["prediction"],
                    "{one} {other}"
                );
                assert_eq!(
                    other["prediction"] == "Theft",
                    row % 10 == 3,
                    "{method} {device}: {other}"
                );
            }
            assert!(on_gpu[3]["reasons"].to_string().contains("amount is 9,"), "{}", on_gpu[3]);
        }
    }
}
