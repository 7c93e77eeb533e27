//! From one space to the next: which variables and values live on, and as what.

use rustc_hash::FxHashMap;

use super::{Space, Values};
use crate::bits::Row;
use crate::random::Random;

/// A real counts as kept if the new grid moves it by at most this share of the new range. The default grid always
/// does, and no model resolves less.
const ROUNDING: f64 = 1e-4;

/// How the levels of a declaration are renumbered.
#[derive(Debug)]
enum Levels {
    Same,
    Listed(FxHashMap<u64, u64>),
    ByNumber,
}

/// Matches variables by name and index, and their levels by value.
#[derive(Debug)]
pub struct Mapping {
    old: Space,
    new: Space,
    /// For each old declaration, the new one of its name.
    targets: Vec<Option<(usize, Levels)>>,
    /// For each new declaration, the old one of its name.
    origins: Vec<Option<usize>>,
    /// A random point of the new space, which gives the values that an old point lacks.
    filler: Row,
}

impl Mapping {
    /// `choices` is called with an old and a new declaration of one name, if either has choices. It pairs the old
    /// and new levels that stand for one value.
    pub fn new<E>(
        old: &Space,
        new: &Space,
        random: &mut Random,
        mut choices: impl FnMut(usize, usize) -> Result<Vec<(u64, u64)>, E>,
    ) -> Result<Self, E> {
        let named: FxHashMap<&str, usize> = old.declarations().iter().map(|each| each.name.as_str()).zip(0..).collect();
        let origins: Vec<_> = new.declarations().iter().map(|each| named.get(each.name.as_str()).copied()).collect();
        let mut targets: Vec<_> = old.declarations().iter().map(|_| None).collect();
        for (to, from) in origins.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))) {
            let levels = match (old.declarations()[from].values, new.declarations()[to].values) {
                (before @ Values::Choices { .. }, after) | (before, after @ Values::Choices { .. }) => {
                    let (pairs, last) = (choices(from, to)?, before.domain(0).last);
                    let same = last == after.domain(0).last
                        && pairs.len() as u64 == last + 1
                        && pairs.iter().all(|(from, to)| from == to);
                    if same { Levels::Same } else { Levels::Listed(pairs.into_iter().collect()) }
                }
                (before, after) if before.key() == after.key() => Levels::Same,
                _ => Levels::ByNumber,
            };
            targets[from] = Some((to, levels));
        }
        let mut filler = new.first();
        new.randomize(&mut filler, random);
        Ok(Self { old: old.clone(), new: new.clone(), targets, origins, filler })
    }

    pub fn old(&self) -> &Space {
        &self.old
    }

    pub fn new_space(&self) -> &Space {
        &self.new
    }

    fn target(&self, old: usize) -> Option<(usize, &Levels)> {
        let from = self.old.declaration_of(old);
        let (to, levels) = self.targets[from].as_ref()?;
        Some((self.new.declared(*to).nth(old - self.old.declared(from).start)?, levels))
    }

    /// What an old variable has become.
    pub fn variable(&self, old: usize) -> Option<usize> {
        self.target(old).map(|(new, _)| new)
    }

    /// What a new variable was.
    pub fn origin(&self, new: usize) -> Option<usize> {
        let to = self.new.declaration_of(new);
        self.old.declared(self.origins[to]?).nth(new - self.new.declared(to).start)
    }

    /// The variables of an old group that live on, ascending.
    pub fn group(&self, old: &[usize]) -> Vec<usize> {
        let mut group: Vec<usize> = old.iter().filter_map(|&variable| self.variable(variable)).collect();
        group.sort_unstable();
        group
    }

    /// Whether an old variable lives on with the same levels, no more and no fewer.
    pub fn keeps_levels(&self, old: usize) -> bool {
        matches!(self.target(old), Some((_, Levels::Same)))
    }

    /// The new level of an old variable's value, unless the variable or the value is gone.
    pub fn level(&self, old: usize, level: u64) -> Option<u64> {
        self.nearest(old, level).and_then(|(level, kept)| kept.then_some(level))
    }

    /// The new level nearest to an old value, if there is any sense in which one is, and whether it is that value.
    #[inline]
    fn nearest(&self, old: usize, level: u64) -> Option<(u64, bool)> {
        let from = self.old.declaration_of(old);
        let (to, levels) = self.targets[from].as_ref().filter(|_| self.variable(old).is_some())?;
        match levels {
            Levels::Same => Some((level, true)),
            Levels::Listed(pairs) => pairs.get(&level).map(|&level| (level, true)),
            Levels::ByNumber => {
                let (value, after) =
                    (self.old.declarations()[from].values.value(level), self.new.declarations()[*to].values);
                let (level, last) = (after.nearest(value), after.domain(0).last as f64);
                let close = || last == 0.0 || (after.place(value.real()) - level as f64).abs() <= ROUNDING * last;
                Some((level, after.level(value).is_some() && (after.value(level) == value || close())))
            }
        }
    }

    /// An old point as a point of the new space, and the active variables there whose values it did not have.
    pub fn translate(&self, old: &[u64]) -> (Row, Vec<usize>) {
        let (mut row, mut unknown) = (self.filler.clone(), Vec::new());
        for new in 0..self.new.len() {
            let origin = self.origin(new).filter(|&origin| self.old.active(old, origin));
            let nearest = origin.and_then(|origin| self.nearest(origin, self.old.level(old, origin)));
            if let Some((level, _)) = nearest {
                self.new.set(&mut row, new, level);
            }
            if nearest.is_none_or(|(_, kept)| !kept) {
                unknown.push(new);
            }
        }
        if self.new.is_conditional() {
            self.new.canonicalize(&mut row);
            unknown.retain(|&variable| self.new.active(&row, variable));
        }
        (row, unknown)
    }

    /// The point of the new space that is most like an old one.
    pub fn point(&self, old: &[u64]) -> Row {
        self.translate(old).0
    }
}
