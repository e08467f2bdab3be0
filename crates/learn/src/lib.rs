//! Learning algorithms: a [`Matrix`] goes in and a model comes out. Nothing here knows about
//! networks or files.
//!
//! | parameters | model | what it does |
//! |---|---|---|
//! | [`HbosParams`] | [`Hbos`] | scores outliers with one histogram per column |
//! | [`DesHbosParams`] | [`DesHbos`] | keeps many of those, and asks the ones best suited to each row |
//! | [`KnnParams`], [`BulkParams`], [`LofParams`] | [`Knn`], [`Bulk`], [`Lof`] | score outliers by their neighbours |
//! | [`OcsvmParams`], [`PcaOutlierParams`], [`IsolationForestParams`] | [`Ocsvm`], [`PcaOutlier`], [`IsolationForest`] | three more classic detectors |
//! | [`ForestParams`] | [`Forest`] | a random forest of CART trees |
//! | [`PcaParams`], [`PcaForestParams`] | [`Pca`], [`PcaForest`] | principal components, and a forest on them |
//! | [`BoostParams`] | [`Boost`] | boosted trees |
//! | [`SvmParams`], [`LinearSvmParams`] | [`Svm`], [`LinearSvm`] | support vector machines |
//! | [`LogisticParams`], [`NaiveBayesParams`] | [`Logistic`], [`NaiveBayes`] | two plain baselines |
//!
//! Those that learn from [`Labelled`] rows are each a [`Classifier`], and the others an
//! [`OutlierDetector`], for which [`Scaling`] prepares mixed columns. [`Neighbours`] finds the nearest
//! rows; [`splits`] and [`metrics`] serve to judge a model. Ahead of any classifier,
//! [`SelectionParams`] chooses features, and [`Factors`] puts [`Nmf`] components in place of numbers.
//! [`Fusion`] joins several scores, and a [`PathModel`] traces a score back to the columns.
//!
//! `fit` validates its parameters and returns an immutable model that serde can store. A score
//! depends on the model and the row alone: never on the other rows of a batch, the number of
//! threads or the width of the processor's vectors.
//!
//! ```
//! use flowsift_learn::{DesHbosParams, Matrix, OutlierDetector};
//!
//! // Two columns: an amount from 20 to 26, and an hour from 9 to 17.
//! let usual = (0..500).flat_map(|i| [(20 + i % 4 + i % 7 / 2) as f32, (9 + i % 9) as f32]);
//! let model = DesHbosParams::default().fit(&Matrix::new(2, usual.collect())?)?;
//!
//! let new = Matrix::new(2, vec![23.0, 12.0, 900.0, 12.0])?;
//! let scores = model.score(&new)?;
//! assert!(scores[0] < 1.0 && scores[1] > 5.0);
//!
//! // The amount is to blame, not the hour.
//! let why = model.explain(new.row(1))?;
//! assert!(why.contributions[0] > 5.0 && why.contributions[1] < 1.0);
//! # Ok::<(), flowsift_learn::Error>(())
//! ```

#![warn(missing_docs)]

mod boost;
mod bulk;
mod classifier;
mod credit;
mod des_hbos;
mod error;
mod explanation;
mod factors;
mod forest;
mod hbos;
mod isolation_forest;
mod lanes;
mod linear;
mod lists;
mod matrix;
pub mod metrics;
mod naive_bayes;
mod neighbours;
mod nmf;
mod ocsvm;
mod outlier;
mod paths;
mod pca;
mod pca_forest;
mod pca_outlier;
pub mod product;
mod proximity;
mod scale;
mod scaling;
mod schema;
mod selection;
pub mod simd;
pub mod splits;
mod svm;
mod unit_scale;

pub use boost::{Boost, BoostParams};
pub use bulk::{Bulk, BulkParams};
pub use classifier::{Classifier, Labelled, MOST_CLASSES, check_questions, likeliest};
pub use des_hbos::{DesHbos, DesHbosParams};
pub use error::{Error, check_columns, check_parameter, check_range, require};
pub use explanation::Explanation;
pub use factors::Factors;
pub use forest::{Criterion, Forest, ForestParams};
pub use hbos::{Hbos, HbosParams};
pub use isolation_forest::{IsolationForest, IsolationForestParams};
pub use linear::{Fusion, LinearSvm, LinearSvmParams, Logistic, LogisticParams};
pub use lists::Lists;
pub use matrix::Matrix;
pub use naive_bayes::{NaiveBayes, NaiveBayesParams};
pub use neighbours::{Neighbour, Neighbours};
pub use nmf::{Nmf, NmfParams};
pub use ocsvm::{Ocsvm, OcsvmParams};
pub use outlier::OutlierDetector;
pub use paths::{Effect, Path, PathModel};
pub use pca::{Pca, PcaParams};
pub use pca_forest::{Components, PcaForest, PcaForestParams, Trial};
pub use pca_outlier::{PcaOutlier, PcaOutlierParams};
pub use proximity::{Knn, KnnDistance, KnnParams, Lof, LofParams};
pub use scale::Standardiser;
pub use scaling::{Categories, Scale, Scaling};
pub use selection::{Search, Selection, SelectionParams, Standing};
pub use svm::{Svm, SvmParams};
pub use unit_scale::UnitScale;
