//! The one table of methods.

use flowsift_learn::{
    Boost, BoostParams, Classifier, Error, Forest, ForestParams, Labelled, LinearSvm,
    LinearSvmParams, Logistic, LogisticParams, NaiveBayes, NaiveBayesParams, PcaForest,
    PcaForestParams, Svm, SvmParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::auto::{AutoParams, Staged};

#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub name: &'static str,
    pub about: &'static str,
    /// Its parameters, with the defaults for those that are not given.
    pub(super) params: fn(Map<String, Value>) -> serde_json::Result<Params>,
}

/// A method's name is also the tag of its classifier in the model file, so it never changes.
macro_rules! methods {
    ($($variant:ident($params:ty => $model:ty) = $name:literal, $about:literal;)*) => {
        pub const METHODS: [Method; [$($name),*].len()] = [$(Method {
            name: $name,
            about: $about,
            params: |given| with_defaults(given).map(Params::$variant),
        }),*];

        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Params {
            $($variant($params)),*
        }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Learner {
            $(#[serde(rename = $name)] $variant(Box<$model>)),*
        }

        impl Params {
            pub fn validate(&self) -> Result<(), Error> {
                match self {
                    $(Self::$variant(params) => params.validate()),*
                }
            }

            pub fn fit(&self, labelled: &Labelled<'_>) -> Result<Learner, Error> {
                match self {
                    $(Self::$variant(params) => params.fit(labelled).map(Box::new).map(Learner::$variant)),*
                }
            }
        }

        impl Learner {
            pub fn classifier(&self) -> &dyn Classifier {
                match self {
                    $(Self::$variant(model) => &**model),*
                }
            }
        }
    };
}

methods! {
    Auto(AutoParams => Staged) = "auto", "boosted trees for known attacks, and distance from normal rows for new ones";
    PcaForest(PcaForestParams => PcaForest) = "pca-forest", "a random forest on principal components";
    Forest(ForestParams => Forest) = "forest", "a random forest";
    Boost(BoostParams => Boost) = "boost", "boosted trees";
    Svm(SvmParams => Svm) = "svm", "a support vector machine with an RBF kernel";
    LinearSvm(LinearSvmParams => LinearSvm) = "linear-svm", "a linear support vector machine";
    NaiveBayes(NaiveBayesParams => NaiveBayes) = "naive-bayes", "Gaussian naive Bayes";
    Logistic(LogisticParams => Logistic) = "logistic", "multinomial logistic regression";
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
