//! Seeded flows whose attacks show only in what surrounds them, and short ways to learn from them.

use flowsift_detect::model::{
    Data, Judgement, Model, Needs, Past, Reading, Recipe, Tracker, Truth,
};
use flowsift_flow::{EarlyPacket, Flow, Nanos, SECOND, Statistics};
use flowsift_table::{Frame, Series};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// Only the flows that end an episode have labels.
pub struct Traffic {
    pub flows: Vec<Option<Flow>>,
    pub labels: Vec<Option<u32>>,
    random: Pcg64,
    last_host: u32,
}

/// With what a model takes of it.
pub struct Tracked<'a> {
    traffic: &'a Traffic,
    features: Frame,
    windows: Frame,
    pasts: Vec<Past>,
}

impl Traffic {
    /// `episode` adds flows, and tells whether the last is an attack. No two seeds share a host.
    pub fn new(episodes: usize, seed: u32, episode: impl Fn(&mut Self) -> bool) -> Self {
        let random = Pcg64::seed_from_u64(seed.into());
        let mut all = Self { flows: Vec::new(), labels: Vec::new(), random, last_host: seed << 24 };
        for _ in 0..episodes {
            let is_attack = episode(&mut all);
            *all.labels.last_mut().unwrap() = Some(is_attack.into());
        }
        all
    }

    pub fn toss(&mut self) -> bool {
        self.random.random()
    }

    pub fn host(&mut self) -> u32 {
        self.last_host += 1;
        self.last_host
    }

    pub fn send(&mut self, client: u32, server: u32, bytes: u64) -> &mut Flow {
        let end = self.flows.len() as Nanos * SECOND;
        let [client, server] = [client, server].map(|host| host.to_be_bytes().into());
        let mut flow = Flow::between(client, server, end, end);
        flow.outbound.bytes = (bytes + self.random.random_range(0..bytes / 4)).into();
        self.labels.push(None);
        self.flows.push_mut(Some(flow)).as_mut().unwrap()
    }

    /// `client` meets a host that has five other clients. Or else, those five meet somebody else.
    pub fn meet(&mut self, client: u32, is_hub: bool) {
        let (met, elsewhere) = (self.host(), self.host());
        for _ in 0..5 {
            let other = self.host();
            self.send(other, if is_hub { met } else { elsewhere }, 500);
        }
        self.send(client, met, 500);
    }

    /// `client` sends `server` four large flows and four small ones, in turns or in two runs.
    pub fn talk(&mut self, [client, server]: [u32; 2], is_in_turns: bool) {
        for is_large in self.pattern(is_in_turns) {
            self.send(client, server, if is_large { 5000 } else { 200 });
        }
    }

    /// One flow with packets in that pattern, and then any 30 others.
    pub fn exchange(&mut self, is_in_turns: bool) {
        let mut rest = [false, true].repeat(15);
        rest.shuffle(&mut self.random);
        let packet = |is_large| EarlyPacket {
            signed_size: if is_large { 1400 } else { 80 },
            gap_micros: 1000,
            payload_bytes: None,
        };
        let early_packets = self.pattern(is_in_turns).into_iter().chain(rest).map(packet).collect();
        let [client, server] = [self.host(), self.host()];
        self.send(client, server, 500).statistics =
            Some(Box::new(Statistics { early_packets, ..Default::default() }));
    }

    fn pattern(&mut self, is_in_turns: bool) -> Vec<bool> {
        let first = self.toss();
        (0..8).map(|at| first ^ if is_in_turns { at % 2 == 0 } else { at < 4 }).collect()
    }

    pub fn tracked(&self, needs: Needs) -> Tracked<'_> {
        let bytes = |flow: &Flow| flow.outbound.bytes.get().unwrap() as f32;
        let bytes = Series::Numbers(self.flows.iter().flatten().map(bytes).collect());
        let features = Frame::new(self.flows.len(), vec![("bytes_out".into(), bytes)]);
        let (windows, pasts) = Tracker::of_all(&self.flows, needs).unwrap();
        Tracked { traffic: self, features, windows, pasts }
    }

    pub fn train(&self, recipe: &Recipe) -> Model {
        let has_benign = self.flows.iter().flatten().all(|flow| flow.data_packets.is_none());
        let classes = if has_benign { ["normal", "attack"] } else { ["chat", "video"] };
        let (tracked, classes) = (self.tracked(recipe.needs()), classes.map(String::from));
        let (data, truth) =
            (tracked.data(), Truth { classes: &classes, has_benign, rows: &self.labels });
        let reading = Reading { is_of_flows: !has_benign, ..Reading::default() };
        Model::train(recipe, &data, Some(&truth), &data.all_rows(), reading).unwrap()
    }

    /// Of the labelled rows.
    pub fn judge(&self, model: &Model) -> Vec<(usize, Judgement)> {
        let rows: Vec<usize> =
            (0..self.labels.len()).filter(|&row| self.labels[row].is_some()).collect();
        let judged = model.judge(&self.tracked(model.needs()).data(), &rows).unwrap().rows;
        rows.into_iter().zip(judged).collect()
    }

    pub fn accuracy(&self, model: &Model) -> f64 {
        let judged = self.judge(model);
        let right = judged.iter().filter(|(row, it)| Some(it.class) == self.labels[*row]);
        right.count() as f64 / judged.len() as f64
    }
}

impl Tracked<'_> {
    pub fn data(&self) -> Data<'_> {
        let Self { traffic, features, windows, pasts } = self;
        Data { windows: Some(windows), pasts, flows: &traffic.flows, ..Data::of(features) }
    }
}

/// An attacker has met a hub, though its degree and its flows are anybody's.
pub fn by_graph(traffic: &mut Traffic) -> bool {
    let (client, server, is_attack) = (traffic.host(), traffic.host(), traffic.toss());
    traffic.meet(client, is_attack);
    traffic.send(client, server, 500);
    is_attack
}

/// An attacker's flows take turns, though their sums are anybody's.
pub fn by_order(traffic: &mut Traffic) -> bool {
    let (client, server, is_attack) = (traffic.host(), traffic.host(), traffic.toss());
    traffic.talk([client, server], is_attack);
    traffic.send(client, server, 500);
    is_attack
}

pub fn by_packets(traffic: &mut Traffic) -> bool {
    let is_attack = traffic.toss();
    traffic.exchange(is_attack);
    is_attack
}

/// An attacker has met a hub or takes turns, but not both. So neither says anything by itself.
pub fn by_both(traffic: &mut Traffic) -> bool {
    let (client, server, has_met, is_in_turns) =
        (traffic.host(), traffic.host(), traffic.toss(), traffic.toss());
    traffic.meet(client, has_met);
    traffic.talk([client, server], is_in_turns);
    traffic.send(client, server, 500);
    has_met != is_in_turns
}

/// Chat or video, whose packets overlap in size, to one of a few servers.
pub fn of_two_applications(traffic: &mut Traffic) -> bool {
    let (client, is_video) = (traffic.host(), traffic.toss());
    let (server, largest) = (traffic.random.random_range(1..5), if is_video { 1400 } else { 900 });
    let packet = |place: i32| {
        let payload = traffic.random.random_range(20..largest);
        let signed_size = (i32::from(payload) + 28) * (1 - place % 2 * 2);
        let gap_micros = traffic.random.random_range(0..500_000);
        EarlyPacket { signed_size, gap_micros, payload_bytes: Some(payload) }
    };
    let packets = (0..12).map(packet).collect();
    let flow = traffic.send(client, server, 4000);
    (flow.outbound.packets, flow.data_packets) = (6.into(), Some(packets));
    flow.inbound = flow.outbound;
    is_video
}
