//! The engine for a source without end.
//!
//! An [`Analyst`] judges flows as a scan does, and tells what is new as time passes. A [`Monitor`]
//! puts a meter ahead of it, for a switch that shows some packets and counts the others.

mod analyst;
mod calendar;
mod fitness;
mod ledger;
mod namer;
mod switch;

use flowsift_detect::Incident;
use flowsift_flow::{Flow, Nanos, SECOND};

pub use analyst::{Analyst, Brief, Memory, Preview, Standing};
pub use fitness::{Unfit, check_live};
pub use ledger::{Outline, Telling};
pub use namer::Naming;
pub use switch::Monitor;

/// An open flow counts as evidence once it is this old, and has had time for a reply.
pub const REPLY_TIME: Nanos = 2 * SECOND;

#[derive(Clone, Debug)]
pub enum Event<'a> {
    /// An open flow's application has become clear, has changed, or is in doubt again.
    Named(Flow, Option<Naming<'a>>),
    /// With its application, where there is a model for that.
    Ended(Flow, Option<Naming<'a>>),
    /// It is new, or has changed.
    Incident { incident: Box<Incident>, telling: Telling },
    /// Later traffic has explained it, another incident has taken it in, or the policy now hides it.
    Withdrawn(Box<Outline>),
}

impl<'a> Event<'a> {
    /// `namings` are what [`Analyst::observe`] gave for the flows.
    pub fn ended(flows: Vec<Flow>, namings: Vec<Naming<'a>>) -> impl Iterator<Item = Self> {
        let mut namings = namings.into_iter();
        flows.into_iter().map(move |flow| Self::Ended(flow, namings.next()))
    }
}
