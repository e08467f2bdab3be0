//! What is counted, and its form for Prometheus.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

macro_rules! metrics {
    ($($metric:ident: $kind:ident $name:literal by $label:literal, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Metric { $($metric),* }

        impl Metric {
            /// Its kind, its name, the name of its label if it has one, and its help.
            fn describe(self) -> (MetricType, &'static str, &'static str, &'static str) {
                match self { $(Self::$metric => ($kind, $name, $label, $help)),* }
            }
        }
    };
}

metrics! {
    Received: Counter "received" by "unit", "Packets, rows, exported records or messages that were read";
    Flows: Counter "flows" by "", "Flows that have ended";
    FlowPackets: Counter "flow_packets" by "", "The packets in those flows";
    FlowBytes: Counter "flow_bytes" by "", "The IP bytes in those flows";
    Dropped: Counter "dropped" by "what", "What was lost, and may have held evidence";
    Skipped: Counter "skipped" by "what", "What was passed over, with nothing lost";
    Evicted: Counter "evicted" by "what", "What was ended or forgotten early, to bound memory";
    Late: Counter "late_flows" by "", "Flows that came over ten minutes out of order, and were still used";
    Lines: Counter "events" by "event", "Incidents, updates and withdrawals that were reported";
    Published: Counter "published_flows" by "", "Flows that the broker has confirmed, once for each worker";
    Saves: Counter "state_saves" by "outcome", "Attempts to save the state";
    Reloads: Counter "reloads" by "outcome", "Attempts to reload the model and the allow-list";
    Incidents: Gauge "incidents" by "severity", "Incidents within the history";
    Allowed: Gauge "allowed_incidents" by "", "Those that the allow-list hides";
    OpenFlows: Gauge "open_flows" by "", "Flows that have not ended";
    Fullness: Gauge "fullness_ratio" by "of", "How much of a bounded store is in use";
    Waiting: Gauge "waiting_bytes" by "for", "What the reader of results, or the broker, has yet to take";
    Backlog: Gauge "backlog_messages" by "", "Messages that the broker holds, and this worker has yet to read";
    Seconds: Gauge "last_duration_seconds" by "of", "What the last look for incidents, or the last save, took";
    Healthy: Gauge "healthy" by "", "1 if /health answers with 200";
}

/// By metric and label. Counts are exact up to 2^53, as they are in Prometheus.
#[derive(Clone, Debug, Default)]
pub struct Figures(pub BTreeMap<(Metric, Cow<'static, str>), f64>);

impl Figures {
    pub fn of(&self, wanted: Metric) -> impl Iterator<Item = (&str, u64)> {
        let figures = self.0.iter().filter(move |((metric, _), _)| *metric == wanted);
        figures.map(|((_, label), value)| (&**label, *value as u64))
    }

    pub fn total(&self, metric: Metric) -> u64 {
        self.of(metric).fold(0, |sum, (_, value)| sum.saturating_add(value))
    }

    /// In the OpenMetrics format.
    pub fn text(self) -> Result<String, fmt::Error> {
        let (mut registry, mut text) = (Registry::with_prefix("flowsift"), String::new());
        registry.register_collector(Box::new(self));
        text::encode(&mut text, &registry).map(|()| text)
    }
}

impl Collector for Figures {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let figures: Vec<_> = self.0.iter().collect();
        for family in figures.chunk_by(|one, other| one.0.0 == other.0.0) {
            let (kind, name, label_name, help) = family[0].0.0.describe();
            let mut encoder = encoder.encode_descriptor(name, help, None, kind)?;
            for ((_, label), value) in family {
                match label_name {
                    "" => write(&mut encoder, kind, **value)?,
                    _ => write(
                        &mut encoder.encode_family(&[(label_name, &**label)])?,
                        kind,
                        **value,
                    )?,
                }
            }
        }
        Ok(())
    }
}

fn write(encoder: &mut MetricEncoder<'_>, kind: MetricType, value: f64) -> fmt::Result {
    match kind {
        Counter => encoder.encode_counter::<NoLabelSet, _, u64>(&(value as u64), None),
        _ => encoder.encode_gauge(&value),
    }
}
