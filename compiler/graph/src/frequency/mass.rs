//! Mass: a share of the runs that enter a region, as a fraction of 2⁶⁴.

use super::Scaled;
use crate::Probability;
use smallvec::SmallVec;

pub(super) const FULL: u64 = u64::MAX;

pub(super) fn fraction(mass: u64) -> Scaled {
    Scaled::new(u128::from(mass) + 1, -64)
}

/// Targets with their weights.
pub(super) type Weights = SmallVec<[(usize, u64); 4]>;

/// Divides a mass among targets, in their order. Each takes its share of what is left, so that
/// rounding loses nothing.
pub(super) fn divide(mut mass: u64, mut weights: Weights) -> impl Iterator<Item = (usize, u64)> {
    let total: u128 = weights.iter().map(|&(_, weight)| u128::from(weight)).sum();
    weights.sort_by_key(|&(target, _)| target);
    weights.dedup_by(|later, first| {
        let is_same = later.0 == first.0;
        if is_same {
            first.1 = first.1.saturating_add(later.1);
        }
        is_same
    });
    if total > u32::MAX.into() {
        let shift = (total.ilog2() - 30).min(33);
        weights.iter_mut().for_each(|(_, weight)| {
            *weight = ((*weight >> shift) + (*weight >> (shift - 1) & 1)).max(1)
        });
    }
    let mut remaining: u64 = weights.iter().map(|&(_, weight)| weight).sum();
    weights.into_iter().map(move |(target, weight)| {
        let share = Probability::new(weight, remaining).of(mass);
        (mass, remaining) = (mass - share, remaining - weight);
        (target, share)
    })
}
