//! Seeded rows of three classes, and short ways to train on them.

use flowsift_detect::model::{Data, Judgement, METHODS, Model, ModelError, Reading, Recipe, Truth};
use flowsift_table::{Frame, Series, Words};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub const CLASSES: [&str; 3] = ["normal", "flood", "probe"];

#[derive(Clone)]
pub struct Rows {
    pub columns: Vec<(String, Series)>,
    pub labels: Vec<Option<u32>>,
}

pub fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Series {
    let mut words = Words::default();
    texts.into_iter().for_each(|text| words.push(Some(text).filter(|text| !text.is_empty())));
    Series::Categories(words)
}

impl Rows {
    /// Half are normal. A flood has many `packets`, and a probe has the `state` "refused". The
    /// other columns are noise.
    pub fn new(count: usize, seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let classes: Vec<u32> = (0..count).map(|row| [0, 1, 0, 2][row % 4]).collect();
        let packets = classes
            .iter()
            .map(|&class| random.random_range(10.0..20.0) + if class == 1 { 80.0 } else { 0.0 });
        let packets = Series::Numbers(packets.collect());
        let state =
            words(classes.iter().map(|&class| if class == 2 { "refused" } else { "closed" }));
        let size = Series::Numbers((0..count).map(|_| random.random_range(40.0..60.0)).collect());
        let site = words((0..count).map(|_| ["north", "south"][random.random_range(0..2)]));
        let seen =
            Series::Times((0..count).map(|_| Some(random.random_range(0..1 << 55))).collect());
        let columns = [
            ("packets", packets),
            ("state", state),
            ("size", size),
            ("site", site),
            ("seen", seen),
        ];
        Self {
            columns: columns.map(|(name, series)| (name.into(), series)).into(),
            labels: classes.into_iter().map(Some).collect(),
        }
    }

    /// With a column added, or put in the place of the one that has its name.
    pub fn with(mut self, name: &str, series: Series) -> Self {
        self.columns.retain(|(other, _)| other != name);
        self.columns.push((name.into(), series));
        self
    }

    pub fn numbers(&mut self, name: &str) -> &mut Vec<f32> {
        match self.columns.iter_mut().find(|(other, _)| other == name) {
            Some((_, Series::Numbers(values))) => values,
            _ => panic!("no numbers called {name}"),
        }
    }

    pub fn frame(&self) -> Frame {
        Frame::new(self.labels.len(), self.columns.clone())
    }

    pub fn try_train(&self, recipe: &Recipe) -> Result<Model, ModelError> {
        let (frame, classes) = (self.frame(), CLASSES.map(String::from));
        let (data, truth) =
            (Data::of(&frame), Truth { classes: &classes, has_benign: true, rows: &self.labels });
        Model::train(recipe, &data, Some(&truth), &data.all_rows(), Reading::default())
    }

    pub fn train(&self, recipe: &Recipe) -> Model {
        self.try_train(recipe).unwrap_or_else(|error| panic!("{}: {error}", recipe.name()))
    }

    /// Also checks what holds for any judgement.
    pub fn judge(&self, model: &Model) -> Vec<Judgement> {
        let frame = self.frame();
        let judged = model.judge(&Data::of(&frame), &Data::of(&frame).all_rows()).unwrap().rows;
        assert_eq!(judged.len(), self.labels.len());
        assert!(judged.iter().all(|it| (0.0..=1.0).contains(&it.score)), "{}", model.method());
        judged
    }

    /// For each row, the features of its reasons.
    pub fn blame(&self, model: &Model) -> Vec<Vec<String>> {
        let (frame, judged): (_, Vec<_>) =
            (self.frame(), self.judge(model).into_iter().enumerate().collect());
        let reasons = model.explain(&Data::of(&frame), &judged, &[]).unwrap();
        assert!(
            reasons.iter().flatten().all(|it| it.contribution > 0.0 && it.contribution.is_finite())
        );
        reasons
            .iter()
            .map(|reasons| reasons.iter().map(|it| it.feature.to_string()).collect())
            .collect()
    }

    pub fn accuracy(&self, model: &Model) -> f64 {
        let is_right = |(judgement, label): &(Judgement, &Option<u32>)| {
            label.is_some_and(|label| {
                model.classes().name(judgement.class) == CLASSES[label as usize]
            })
        };
        self.judge(model).into_iter().zip(&self.labels).filter(is_right).count() as f64
            / self.labels.len() as f64
    }

    /// Bits, so that NaN equals NaN.
    pub fn answers(&self, model: &Model) -> Vec<(u32, u32)> {
        self.judge(model).iter().map(|it| (it.class, it.score.to_bits())).collect()
    }
}

pub fn recipes() -> impl Iterator<Item = Recipe> {
    METHODS.iter().map(|method| Recipe::new(method.name).unwrap())
}

pub fn classifiers() -> impl Iterator<Item = Recipe> {
    recipes().filter(|recipe| !recipe.is_detector())
}

pub fn bytes(model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    model.write(&mut bytes).unwrap();
    bytes
}
