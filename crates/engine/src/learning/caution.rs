//! What may make a model, or a figure about it, worse than it seems.

use std::fmt;

use flowsift_detect::model::{Budget, Data, Giveaway, Model, Recipe};
use flowsift_detect::words::{count, counted, list, percent, rate, shortened};

/// With fewer rows, a detector has little to go by.
const FEWEST_TO_JUDGE: u64 = 30;

#[derive(Clone, Debug, PartialEq)]
pub enum Caution {
    Giveaways(Vec<Giveaway>),
    /// Of the test rows.
    Repeated {
        share: f64,
    },
    Unlabelled {
        rows: u64,
    },
    /// Labelled flows that tell nothing of an application.
    Background {
        rows: u64,
    },
    /// Unlabelled rows that were learned from all the same.
    ForContrast {
        rows: u64,
    },
    /// Parts of a method that the rows gave nothing to work on.
    IdleParts(&'static str),
    /// A method's weights and threshold were fitted on its training rows.
    NoValidation,
    /// Flows list fewer packets than the model reads.
    FewPackets {
        listed: u32,
        wanted: u32,
    },
    Untimed {
        rows: u64,
    },
    NotNormal {
        rows: u64,
    },
    /// In the test rows, but not in the training rows.
    NewClasses(Vec<String>),
    /// Too small to be left out.
    SmallFamilies(Vec<String>),
    OneClass,
    /// With the name of the network.
    Fruitless(String),
    FewRows {
        rows: u64,
    },
    /// A table with addresses was scanned as plain rows.
    MayBeFlows,
    /// They were to be shown with each row.
    NoIdentifiers(Vec<String>),
    /// The method took no more than these.
    Sampled {
        rows: usize,
    },
    FewHeldBack(Budget),
    CalibratedOnTraining {
        share: f64,
    },
    /// Columns without any value, which the training rows had values in.
    Emptied(Vec<String>),
    /// Columns with many categories that training did not have.
    Estranged(Vec<String>),
    /// The rows that are scored are those that were trained on.
    TrainingRows,
    /// Of two classes, neither is known as benign.
    NoBenign(Vec<String>),
    NoWindows,
    WindowsLeftOut,
    /// Suspicious rows that are no flows, and so in no incident.
    NoFlows {
        rows: u64,
    },
}

impl Caution {
    pub(crate) fn about_budget(model: &Model) -> Option<Self> {
        let budget = model.budget().filter(|_| !model.is_detector() && model.samples().is_none());
        budget.filter(|budget| budget.promised > 1.2 * budget.asked).map(Self::FewHeldBack)
    }

    pub(crate) fn about_parts(recipe: &Recipe, model: &Model) -> Vec<Self> {
        let Some(fused) = model.describe().fused else { return Vec::new() };
        let (wanted, had) = (recipe.needs(), fused.needs);
        let lacks_sequence = wanted.flows > 0 && had.flows == 0 && had.packets == 0;
        let idle = match (wanted.neighbours > had.neighbours, lacks_sequence) {
            (true, true) => Some("graph and temporal parts"),
            (true, false) => Some("graph"),
            (false, true) => Some("temporal part"),
            (false, false) => None,
        };
        let unvalidated = (fused.validation_rows == 0).then_some(Self::NoValidation);
        idle.map(Self::IdleParts).into_iter().chain(unvalidated).collect()
    }

    pub(crate) fn about_packets(model: &Model, data: &Data<'_>) -> Option<Self> {
        Some(Self::FewPackets {
            listed: model.packets_cut_at(data)?,
            wanted: model.needs().packets,
        })
    }

    pub(crate) fn about_few_rows(rows: u64) -> Option<Self> {
        (rows < FEWEST_TO_JUDGE).then_some(Self::FewRows { rows })
    }

    pub(crate) fn about_emptied(columns: Vec<String>) -> Option<Self> {
        (!columns.is_empty()).then_some(Self::Emptied(columns))
    }
}

fn quoted(names: &[String]) -> String {
    list(names.iter().take(5).map(|name| format!("'{}'", shortened(name))), names.len() as u64)
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Giveaways(found) => {
                let names: Vec<_> = found.iter().map(|it| it.column.clone()).collect();
                let best = rate(found.iter().map(|it| it.accuracy).fold(0.0, f64::max));
                let each = if names.len() > 1 { "each of the columns" } else { "column" };
                write!(
                    f,
                    "{each} {} gives the label away by itself ({best} right); if it would not do so in use, leave it out with --ignore",
                    quoted(&names)
                )
            }
            Self::Repeated { share } => write!(
                f,
                "{} of the test rows repeat training rows, which flatters the figures",
                percent(*share)
            ),
            Self::Unlabelled { rows } => {
                write!(
                    f,
                    "left out {} without a label (--benign '' takes empty cells as benign)",
                    counted(*rows, "row")
                )
            }
            Self::Background { rows } => write!(
                f,
                "left out {} (name lookups, multicast, no payload and the like), as every application has them",
                counted(*rows, "background flow")
            ),
            Self::ForContrast { rows } => write!(
                f,
                "only rate-rad's contrastive part learns from the {} without a label (--benign '' takes empty cells as benign)",
                counted(*rows, "row")
            ),
            Self::IdleParts(parts) => write!(
                f,
                "the rows lack addresses or times, so rate-rad runs without its {parts} (--map names such columns)"
            ),
            Self::NoValidation => write!(
                f,
                "under 5 normal rows or attacks are validation rows, so the parts' weights and the threshold were fitted on the training rows"
            ),
            Self::FewPackets { listed, wanted } => write!(
                f,
                "the model reads a flow's first {} packets, and these flows list only {listed}, so long ones may score otherwise than in the capture (`flows --first-packets {wanted}` lists enough)",
                count((*wanted).into())
            ),
            Self::Untimed { rows } => {
                write!(f, "left out {} without a time", counted(*rows, "row"))
            }
            Self::NotNormal { rows } => {
                write!(f, "left out {} not labelled as benign", counted(*rows, "row"))
            }
            Self::NewClasses(names) => write!(
                f,
                "no training row is of class {}, so those rows can be detected but never named rightly",
                quoted(names)
            ),
            Self::SmallFamilies(names) => write!(
                f,
                "too few rows to be left out and tested on, and so always trained on: {}",
                quoted(names)
            ),
            Self::Fruitless(network) => write!(
                f,
                "the {network} does no better than a guess that ignores the row; try a lower \
                `rate`, or another method"
            ),
            Self::OneClass => write!(
                f,
                "the training rows have one class, so the model cannot tell classes apart"
            ),
            Self::FewRows { rows } => {
                write!(f, "with only {}, it is hard to tell what is usual", counted(*rows, "row"))
            }
            Self::NoIdentifiers(names) => {
                write!(f, "there is no column {} to show with each row", quoted(names))
            }
            Self::MayBeFlows => write!(
                f,
                "the table was scanned row by row; if it lists flows, name their columns with --map src_ip=COLUMN,dst_ip=COLUMN"
            ),
            Self::Sampled { rows } => write!(
                f,
                "to bound its time, the method learned from a sample of {} (--set max_rows raises that)",
                counted(*rows as u64, "row")
            ),
            Self::FewHeldBack(Budget { asked, promised, rows }) => write!(
                f,
                "with {} to set the threshold on, expect {} false alarms, not {}",
                counted(*rows, "normal row"),
                rate(*promised),
                rate(*asked)
            ),
            Self::CalibratedOnTraining { share } => write!(
                f,
                "{} of these rows were trained on, so new traffic may raise more false alarms than promised",
                percent(*share)
            ),
            Self::Emptied(names) => write!(
                f,
                "no row has a value for {}, though nearly all training rows had, so scores may be off",
                quoted(names)
            ),
            Self::Estranged(names) => write!(
                f,
                "many values of {} are not in the training rows, so their rows may all seem unusual; are they spelled another way?",
                quoted(names)
            ),
            Self::TrainingRows => write!(
                f,
                "these rows were trained on, so those that were taken as normal cannot seem unusual"
            ),
            Self::NoBenign(names) => write!(
                f,
                "neither of the classes {} is known as benign, so scores are confidence and not suspicion; name it with --benign, or give --benign none",
                quoted(names)
            ),
            Self::NoWindows => {
                write!(f, "the rows lack addresses or times, so there are no host windows")
            }
            Self::WindowsLeftOut => write!(
                f,
                "host windows, graphs and sequences of flows are not used, since rows that share one would be on both sides of this split (--set windows=true uses them)"
            ),
            Self::NoFlows { rows } => write!(
                f,
                "{} of the suspicious rows are no IP flows, and so in no incident; `flowsift predict` lists them",
                count(*rows)
            ),
        }
    }
}
