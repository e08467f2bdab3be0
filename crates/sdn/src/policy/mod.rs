//! The policy file: what to do about an application, or about a kind of incident.

mod enforcer;
mod values;

use std::collections::BTreeMap;
use std::net::IpAddr;

use flowsift_detect::model::Model;
use flowsift_detect::{Kind, Severity};
use flowsift_ingest::is_same_name;
use ipnet::IpNet;
use serde::Deserialize;
use toml::Spanned;

use crate::network::Treatment;
pub use enforcer::{Deed, Enforcer, Measure, Outcome};
use values::{Dscp, Hosts, Kilobits, Level, Seconds};

const CONFIDENCE: f32 = 0.5;
/// How long an incident's queue, limit or mark lasts, unless the rule says.
const TREATMENT_SECONDS: u16 = 600;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct PolicyError {
    line: usize,
    problem: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(alias = "never-block")]
    never_block: Vec<Hosts>,
    confidence: Option<Spanned<f32>>,
    #[serde(alias = "application")]
    applications: BTreeMap<Spanned<String>, WrittenRule>,
    #[serde(alias = "incident")]
    incidents: BTreeMap<Spanned<String>, WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    queue: Option<u32>,
    limit: Option<Kilobits>,
    dscp: Option<Dscp>,
    drop: Option<Seconds>,
    severity: Option<Level>,
    #[serde(rename = "for")]
    lasts: Option<Seconds>,
}

#[derive(Clone, Debug)]
struct Rule {
    /// As the model or the detector spells it.
    name: String,
    treatment: Treatment,
    drop: Option<u16>,
    /// These two are for incidents.
    severity: Severity,
    lasts: u16,
}

/// By default it asks for nothing.
#[derive(Clone, Debug)]
pub struct Policy {
    never_block: Vec<IpNet>,
    confidence: f32,
    applications: Vec<Rule>,
    incidents: Vec<Rule>,
    /// In kilobits a second. Each is shared by all the flows of one rule.
    limits: Vec<u32>,
}

impl Default for Policy {
    fn default() -> Self {
        let (never_block, applications, incidents, limits) = Default::default();
        Self { never_block, confidence: CONFIDENCE, applications, incidents, limits }
    }
}

impl Policy {
    /// Its names must be ones that `model` or the detector can give.
    pub fn parse(text: &str, model: Option<&Model>) -> Result<Self, PolicyError> {
        let error = |at: usize, problem: String| {
            let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
            let is_for_all = text.lines().nth(line - 1).is_some_and(|line| {
                ["never", "confidence"].iter().any(|key| line.trim_start().starts_with(key))
            });
            let is_in_section =
                text.lines().take(line).any(|line| line.trim_start().starts_with('['));
            let misplaced = "this line has to stand above the first [section]";
            PolicyError {
                line,
                problem: if is_for_all && is_in_section { misplaced.into() } else { problem },
            }
        };
        let file: File = toml::from_str(text)
            .map_err(|it| error(it.span().map_or(0, |span| span.start), it.message().into()))?;
        let never_block = file.never_block.into_iter().map(|hosts| hosts.0).collect();
        let mut policy = Self { never_block, ..Self::default() };
        if let Some(confidence) = file.confidence {
            policy.confidence = *confidence.get_ref();
            if !(0.0..=1.0).contains(&policy.confidence) {
                return Err(error(confidence.span().start, "confidence is from 0 to 1".into()));
            }
        }

        let classes = |are_attacks: bool| {
            let classes = model.map(Model::classes).filter(|it| it.has_benign == are_attacks);
            classes
                .into_iter()
                .flat_map(move |it| &it.names[are_attacks.into()..])
                .map(String::as_str)
        };
        let kinds: Vec<&str> =
            Kind::BUILT_IN.map(Kind::as_str).into_iter().chain(classes(true)).collect();
        let applications: Vec<&str> = classes(false).collect();
        for (rules, known, is_incident) in
            [(file.applications, applications, false), (file.incidents, kinds, true)]
        {
            for (name, rule) in rules {
                let added = policy.add(name.get_ref(), &rule, &known, is_incident);
                added.map_err(|problem| error(name.span().start, problem))?;
            }
        }
        Ok(policy)
    }

    fn add(
        &mut self,
        name: &str,
        rule: &WrittenRule,
        known: &[&str],
        is_incident: bool,
    ) -> Result<(), String> {
        let exact = known.iter().find(|own| **own == name);
        let Some(&name) = exact.or_else(|| known.iter().find(|own| is_same_name(own, name))) else {
            return Err(match (known, is_incident) {
                ([], _) => format!("'{name}' needs a --model that names applications"),
                (_, false) => {
                    format!("the model has no application '{name}'; it has {}", known.join(", "))
                }
                (_, true) => {
                    format!("there is no kind of incident '{name}'; they are {}", known.join(", "))
                }
            });
        };
        let treatment = Treatment {
            queue: rule.queue,
            dscp: rule.dscp.map(|dscp| dscp.0),
            limit: rule.limit.map(|_| self.limits.len()),
        };
        self.limits.extend(rule.limit.map(|limit| limit.0));
        let rules = if is_incident { &mut self.incidents } else { &mut self.applications };
        if rules.iter().any(|other| other.name == name) {
            Err(format!("'{name}' has two rules"))
        } else if treatment == Treatment::default() && rule.drop.is_none() {
            Err(format!("the rule for '{name}' needs a queue, limit, dscp or drop"))
        } else if !is_incident && (rule.severity.is_some() || rule.lasts.is_some()) {
            Err(format!("`severity` and `for` are for incidents, and '{name}' is an application"))
        } else {
            rules.push(Rule {
                name: name.into(),
                treatment,
                drop: rule.drop.map(|seconds| seconds.0),
                severity: rule.severity.map_or(Severity::Medium, |level| level.0),
                lasts: rule.lasts.map_or(TREATMENT_SECONDS, |seconds| seconds.0),
            });
            Ok(())
        }
    }

    /// How sure the model must be before an open flow is named, and acted on.
    pub fn confidence(&self) -> f32 {
        self.confidence
    }

    pub(crate) fn limits(&self) -> &[u32] {
        &self.limits
    }

    fn protects(&self, host: IpAddr) -> bool {
        self.never_block.iter().any(|network| network.contains(&host))
    }
}
