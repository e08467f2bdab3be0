//! Flows in, ranked and explained incidents out: by a [`Detector`], which needs no labels or
//! training, and by the trained models of [`model`].
//!
//! A [`Detector`] is a stream: it takes flows in about the order of their end times, keeps
//! bounded and serialisable state, and can be asked for its incidents at any moment.
//!
//! - `state` remembers what each client, each client-server-service *channel* and each server
//!   under pressure has done.
//! - `evidence` judges that by what each kind of attack looks like, which needs no population.
//! - `population` scores it against the other hosts and channels, with DES-HBOS.
//! - `triage` joins the two, groups what belongs together, and ranks it.
//!
//! Several detectors can each take a [`Share`] of the hosts, and exchange a [`Digest`].
//!
//! ```
//! use flowsift_detect::{Detector, Policy};
//!
//! let mut detector = Detector::default();
//! detector.observe(&[]);
//! assert!(detector.assess(&Policy::default()).incidents.is_empty());
//! ```

mod allow;
mod contact;
mod context;
mod detector;
mod digest;
mod endpoint;
mod evidence;
mod filter;
mod finding;
mod incident;
pub mod model;
mod networks;
mod population;
mod sealed;
mod share;
mod span;
mod state;
mod suspicion;
mod traffic;
mod triage;
pub mod words;

pub use allow::{AllowList, AllowListError};
pub use detector::{Assessment, Detector, Policy, Seen};
pub use digest::Digest;
pub use incident::{Category, Effects, ExampleFlow, Incident, Kind, Reason, Severity};
pub use networks::LocalNetworks;
pub use sealed::{FileError, Sealed};
pub use share::Share;
