//! Choosing features by modified teaching-learning optimisation.
//!
//! The method is from Patil, Pandit, Gupta and Singh, "Network Security by Modified Teacher Learning
//! Optimized Features and Ensemble Model", Communications on Applied Nonlinear Analysis 31(8s), 2024.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{check_parameter, check_range};

/// For each feature, whether it is used.
type Mask = Vec<bool>;

/// How the students' next masks are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Search {
    /// By moving towards a better student's.
    #[default]
    Teaching,
    /// By drawing as many afresh, which shows what teaching is worth.
    Random,
}

/// The settings of the search for a [`Selection`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelectionParams {
    /// `teaching` (the default) or `random`.
    pub search: Search,
    /// From 2 to 1,000. The default is 20.
    pub students: usize,
    /// Each is a teacher phase and a student phase. From 0 to 1,000; the default is 10.
    pub iterations: usize,
    /// Also the number of features that one lesson flips. There must be more students. The default
    /// is 4.
    pub groups: usize,
    /// The fewest features in a mask. The default is a quarter of them.
    pub least_features: Option<usize>,
    /// Decides the first masks, the groups and the flips. The default is 0.
    pub seed: u64,
}

impl Default for SelectionParams {
    fn default() -> Self {
        let search = Search::Teaching;
        Self { search, students: 20, iterations: 10, groups: 4, least_features: None, seed: 0 }
    }
}

/// The best mask that was found, and how the search went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// For each feature, whether it is kept.
    pub chosen: Vec<bool>,
    /// Before the first iteration, and after each.
    pub history: Vec<Standing>,
    /// How many different masks had their fitness measured.
    pub masks_tried: usize,
}

/// How fit the students are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The fitness of the best.
    pub best: f64,
    /// Their mean fitness.
    pub mean: f64,
    /// How many features the best one uses.
    pub features: usize,
}

impl SelectionParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        check_range("students", self.students, 2, 1000)?;
        check_range("iterations", self.iterations, 0, 1000)?;
        check_range("groups", self.groups, 1, 999)?;
        check_range("least_features", self.least_features.unwrap_or(1), 1, 1_000_000)
    }

    /// The most times that [`select`](Self::select) asks for a fitness.
    pub fn budget(&self) -> usize {
        self.students + 2 * self.iterations * self.students.saturating_sub(self.groups)
    }

    /// Searches the masks over this many `features` for the greatest `fitness`, which is asked once
    /// for each mask, on all threads.
    pub fn select(
        &self,
        features: usize,
        fitness: impl Fn(&[bool]) -> Result<f64, Error> + Sync,
    ) -> Result<Selection, Error> {
        self.validate()?;
        let enough = format_args!("more than `groups`, which is {}", self.groups);
        check_parameter("students", self.students, self.students > self.groups, enough)?;
        if features == 0 {
            return Err(Error::NoColumns);
        }
        let mut class = Class {
            params: self,
            features,
            least: self.least_features.unwrap_or(features.div_ceil(4)).min(features),
            random: Pcg64::seed_from_u64(self.seed),
            students: Vec::new(),
            known: BTreeMap::new(),
        };
        let masks: Vec<Mask> = (0..self.students).map(|_| class.draw()).collect();
        class.examine(masks.iter(), &fitness)?;
        class.students = masks;
        let mut history = vec![class.standing()];
        for _ in 0..self.iterations {
            for form_groups in [Class::around_the_best, Class::at_random] {
                let groups = form_groups(&mut class);
                class.teach(&groups, &fitness)?;
            }
            history.push(class.standing());
        }
        let chosen = class.students[class.ranking()[0]].clone();
        Ok(Selection { chosen, history, masks_tried: class.known.len() })
    }
}

struct Class<'a> {
    params: &'a SelectionParams,
    features: usize,
    least: usize,
    random: Pcg64,
    students: Vec<Mask>,
    known: BTreeMap<Mask, f64>,
}

impl Class<'_> {
    fn draw(&mut self) -> Mask {
        let draws = (0..self.features).map(|_| self.random.sample::<f64, _>(StandardNormal));
        let mask = draws.map(|draw| draw > 0.0).collect();
        self.topped_up(mask)
    }

    fn topped_up(&mut self, mut mask: Mask) -> Mask {
        let mut unused: Vec<usize> = (0..self.features).filter(|&at| !mask[at]).collect();
        let lacking = self.least.saturating_sub(self.features - unused.len());
        unused.shuffle(&mut self.random);
        unused[..lacking].iter().for_each(|&at| mask[at] = true);
        mask
    }

    fn examine<'m>(
        &mut self,
        masks: impl Iterator<Item = &'m Mask>,
        fitness: &(impl Fn(&[bool]) -> Result<f64, Error> + Sync),
    ) -> Result<(), Error> {
        let mut new: Vec<&Mask> = masks.filter(|mask| !self.known.contains_key(*mask)).collect();
        new.sort();
        new.dedup();
        let marks: Vec<_> = new.par_iter().with_max_len(1).map(|mask| fitness(mask)).collect();
        for (mask, mark) in new.into_iter().zip(marks) {
            // This also turns NaN into the worst.
            self.known.insert(mask.clone(), mark?.max(f64::MIN));
        }
        Ok(())
    }

    fn fitness(&self, student: usize) -> f64 {
        self.known[&self.students[student]]
    }

    /// The best first.
    fn rank(&self, students: &mut [usize]) {
        students.sort_by(|&one, &other| self.fitness(other).total_cmp(&self.fitness(one)));
    }

    fn ranking(&self) -> Vec<usize> {
        let mut all: Vec<usize> = (0..self.students.len()).collect();
        self.rank(&mut all);
        all
    }

    fn standing(&self) -> Standing {
        let (best, count) = (self.ranking()[0], self.students.len());
        Standing {
            best: self.fitness(best),
            mean: (0..count).map(|student| self.fitness(student) / count as f64).sum(),
            features: self.students[best].iter().filter(|&&is_used| is_used).count(),
        }
    }

    /// For the teacher phase. A group's first member leads it.
    fn around_the_best(&mut self) -> Vec<Vec<usize>> {
        let mut order = self.ranking();
        order[self.params.groups..].shuffle(&mut self.random);
        self.deal(&order)
    }

    /// For the student phase.
    fn at_random(&mut self) -> Vec<Vec<usize>> {
        let mut order = self.ranking();
        order.shuffle(&mut self.random);
        let mut groups = self.deal(&order);
        groups.iter_mut().for_each(|group| self.rank(group));
        groups
    }

    fn deal(&self, order: &[usize]) -> Vec<Vec<usize>> {
        let count = self.params.groups;
        (0..count).map(|first| order[first..].iter().copied().step_by(count).collect()).collect()
    }

    fn teach(
        &mut self,
        groups: &[Vec<usize>],
        fitness: &(impl Fn(&[bool]) -> Result<f64, Error> + Sync),
    ) -> Result<(), Error> {
        let pairs = groups.iter().flat_map(|group| group[1..].iter().map(|&it| (group[0], it)));
        let attempt = |(leader, pupil): (usize, usize)| match self.params.search {
            Search::Teaching => (pupil, self.taught(leader, pupil)),
            Search::Random => (pupil, self.draw()),
        };
        let attempts: Vec<(usize, Mask)> = pairs.map(attempt).collect();
        self.examine(attempts.iter().map(|(_, mask)| mask), fitness)?;
        for (pupil, mask) in attempts {
            if self.known[&mask] > self.fitness(pupil) {
                self.students[pupil] = mask;
            }
        }
        Ok(())
    }

    /// The flips fall first where the two differ, or the leader would have no effect.
    fn taught(&mut self, leader: usize, pupil: usize) -> Mask {
        let mut mask = self.students[pupil].clone();
        let mut places: Vec<usize> = (0..self.features).collect();
        places.shuffle(&mut self.random);
        places.sort_by_key(|&at| mask[at] == self.students[leader][at]);
        places.iter().take(self.params.groups).for_each(|&at| mask[at] ^= true);
        self.topped_up(mask)
    }
}
