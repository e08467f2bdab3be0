//! The one table of methods.

use flowsift_learn::{
    Boost, BoostParams, Bulk, BulkParams, Classifier, DesHbos, DesHbosParams, Error, Forest,
    ForestParams, Hbos, HbosParams, IsolationForest, IsolationForestParams, Knn, KnnParams,
    LinearSvm, LinearSvmParams, Lof, LofParams, Logistic, LogisticParams, Matrix, NaiveBayes,
    NaiveBayesParams, Ocsvm, OcsvmParams, OutlierDetector, PcaForest, PcaForestParams, PcaOutlier,
    PcaOutlierParams, Svm, SvmParams,
};
use flowsift_neural::{
    CnnParams, EnsembleParams, Lesson, MlpParams, NeuralClassifier, PcaCnnParams, SaeParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::auto::{AutoParams, Staged};
use super::rate_rad::{RateRad, RateRadParams};

#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    pub about: &'static str,
    /// Its parameters, with the defaults for those that are not given.
    pub(super) params: fn(Map<String, Value>) -> serde_json::Result<Params>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Params {
    Classifier(ClassifierParams),
    Detector(DetectorParams),
}

impl Params {
    pub fn validate(&self) -> Result<(), Error> {
        match self {
            Self::Classifier(params) => params.validate(),
            Self::Detector(params) => params.validate(),
        }
    }
}

/// A method's name is also its tag in the model file, so it never changes.
macro_rules! methods {
    ($($family:ident: $all_params:ident + $input:ty => $fitted:ident as $role:ident {
        $($variant:ident($params:ty => $model:ty) = $name:literal, $about:literal;)*
    })*) => {
        pub const METHODS: [Method; [$($($name),*),*].len()] = [$($(Method {
            name: $name,
            about: $about,
            params: |given| with_defaults(given).map($all_params::$variant).map(Params::$family),
        }),*),*];

        $(
            #[derive(Clone, Debug, Serialize)]
            #[serde(untagged)]
            pub enum $all_params {
                $($variant($params)),*
            }

            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub enum $fitted {
                $(#[serde(rename = $name)] $variant(Box<$model>)),*
            }

            impl $all_params {
                pub fn validate(&self) -> Result<(), Error> {
                    match self {
                        $(Self::$variant(params) => params.validate()),*
                    }
                }

                pub fn fit(&self, input: &$input) -> Result<$fitted, Error> {
                    match self {
                        $(Self::$variant(params) => params.fit(input).map(Box::new).map($fitted::$variant)),*
                    }
                }
            }

            impl $fitted {
                pub fn get(&self) -> &dyn $role {
                    match self {
                        $(Self::$variant(model) => &**model),*
                    }
                }
            }
        )*
    };
}

methods! {
    Classifier: ClassifierParams + Lesson<'_> => Learner as Classifier {
        Auto(AutoParams => Staged) = "auto", "boosted trees for known attacks, and distance from normal rows for new ones; a forest for applications; bulk for a table without labels";
        PcaForest(PcaForestParams => PcaForest) = "pca-forest", "a random forest on principal components";
        Mtofns(EnsembleParams => NeuralClassifier) = "mtofns", "features chosen by teaching-learning, NMF, and an LSTM with a feed-forward network";
        RateRad(RateRadParams => RateRad) = "rate-rad", "graph, contrastive, temporal and adversarial networks, boosted trees and a path model, fused";
        Mlp(MlpParams => NeuralClassifier) = "mlp", "a network of dense layers";
        Sae(SaeParams => NeuralClassifier) = "sae", "an autoencoder, fine-tuned under a softmax";
        Cnn(CnnParams => NeuralClassifier) = "cnn", "a convolutional network";
        PcaCnn(PcaCnnParams => NeuralClassifier) = "pca-cnn", "a convolutional network on principal components";
        Forest(ForestParams => Forest) = "forest", "a random forest";
        Boost(BoostParams => Boost) = "boost", "boosted trees";
        Svm(SvmParams => Svm) = "svm", "a support vector machine with an RBF kernel";
        LinearSvm(LinearSvmParams => LinearSvm) = "linear-svm", "a linear support vector machine";
        NaiveBayes(NaiveBayesParams => NaiveBayes) = "naive-bayes", "Gaussian naive Bayes";
        Logistic(LogisticParams => Logistic) = "logistic", "multinomial logistic regression";
    }
    Detector: DetectorParams + Matrix => Detector as OutlierDetector {
        Bulk(BulkParams => Bulk) = "bulk", "distance from the bulk of the rows";
        DesHbos(DesHbosParams => DesHbos) = "des-hbos", "the histogram detectors that suit each row best";
        Hbos(HbosParams => Hbos) = "hbos", "a histogram for each column";
        Knn(KnnParams => Knn) = "knn", "distance to the nearest rows";
        Lof(LofParams => Lof) = "lof", "the local outlier factor";
        Ocsvm(OcsvmParams => Ocsvm) = "ocsvm", "a one-class support vector machine";
        Pca(PcaOutlierParams => PcaOutlier) = "pca", "distance from the principal components";
        Iforest(IsolationForestParams => IsolationForest) = "iforest", "an isolation forest";
    }
}

/// The pattern for the learners that are networks.
macro_rules! networks {
    ($them:ident) => {
        Learner::Mtofns($them)
            | Learner::Mlp($them)
            | Learner::Sae($them)
            | Learner::Cnn($them)
            | Learner::PcaCnn($them)
    };
}
pub(super) use networks;

impl Method {
    /// The detectors, or else the classifiers.
    pub fn family(are_detectors: bool) -> impl Iterator<Item = Self> {
        METHODS.into_iter().filter(move |method| method.is_detector() == are_detectors)
    }

    /// Whether it finds outliers, and never sees a label.
    pub fn is_detector(&self) -> bool {
        matches!((self.params)(Map::new()), Ok(Params::Detector(_)))
    }
}

/// Whatever `T` has no field for is passed over.
pub fn with_defaults<T>(given: Map<String, Value>) -> serde_json::Result<T>
where
    T: Default + Serialize + for<'de> Deserialize<'de>,
{
    let mut all = fields(&T::default());
    all.extend(given);
    serde_json::from_value(Value::Object(all))
}

pub fn fields(params: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(params) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}
