//! Which of the discovered tests run, and in what order.

use crate::cli::{Options, Order};
use crate::discovery::Test;
use crate::script::Marks;
use crate::session::{Exit, Session};
use crate::text::{one_line, os_error};
use crate::times;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// One shard's part in a run, as its report records it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// The tests of this shard, and of all shards.
    pub tests: usize,
    pub all_tests: usize,
}

pub(crate) struct Selection {
    /// In the order in which they start.
    pub chosen: Vec<Test>,
    pub excluded: Vec<Test>,
    pub shard: Option<Shard>,
    /// Whether any test passed the filters.
    pub has_match: bool,
}

pub(crate) fn select(mut tests: Vec<Test>, session: &Session) -> Result<Selection, Exit> {
    let options = &session.options;
    times::recall(&mut tests, session)?;
    tests.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let mut excluded: Vec<_> =
        tests.extract_if(.., |test| !passes_filters(test, options)).collect();
    let has_match = !tests.is_empty();
    let mut shard = None;
    if let Some((index, count)) = options.run_shard.zip(options.num_shards) {
        let all_tests = tests.len();
        let mut shards = assign_shards(&tests, index, count, session)?.into_iter();
        excluded.extend(tests.extract_if(.., |_| shards.next() != Some(index - 1)));
        shard = Some(Shard { index, count, tests: tests.len(), all_tests });
    }
    match options.order {
        Order::Lexical => {}
        Order::Random => fastrand::shuffle(&mut tests),
        // Of two positive floats, the larger has the larger bits.
        Order::Smart => tests.sort_by_cached_key(|test| {
            (!test.failed_last(), std::cmp::Reverse(test.last_time.unwrap_or(0.0).abs().to_bits()))
        }),
    }
    excluded.extend(tests.drain(options.max_tests.unwrap_or(usize::MAX).min(tests.len())..));
    tests.iter_mut().for_each(|test| test.marks = marks(test, options));
    Ok(Selection { chosen: tests, excluded, shard, has_match })
}

fn passes_filters(test: &Test, options: &Options) -> bool {
    let matches =
        |pattern: &crate::pattern::Pattern| pattern.is_match(test.name.as_bytes()) == Ok(true);
    options.filter.is_none_or(matches)
        && !options.filter_out.is_some_and(matches)
        && (!options.filter_failed || test.failed_last())
}

fn marks(test: &Test, options: &Options) -> Marks {
    let is_in = |list: &Option<String>| {
        list.iter()
            .flat_map(|list| list.split(';'))
            .any(|name| name == test.name || name == test.path)
    };
    Marks {
        xfail: is_in(&options.xfail),
        xfail_not: is_in(&options.xfail_not),
        exclude_xfail: options.exclude_xfail,
        unsupported: is_in(&options.unsupported),
        unsupported_not: is_in(&options.unsupported_not),
    }
}

/// The shard of each test, from 0. It depends only on the names and on the file that the user
/// gives, so that machines with different histories agree.
fn assign_shards(
    tests: &[Test],
    index: usize,
    count: usize,
    session: &Session,
) -> Result<Vec<usize>, Exit> {
    let total = tests.len();
    let (shards, how) = match &session.options.shard_times {
        Some(path) => {
            let text =
                times::read(path).map_err(|error| session.log.fatal(&os_error(&error, path)))?;
            let recorded: FxHashMap<_, _> = times::entries(&text).collect();
            let time = |test: &Test| {
                let time = recorded
                    .get(test.name.as_str())
                    .or(recorded.get(one_line(&test.path).as_str()));
                time.map(|time| time.abs())
            };
            let times: Vec<_> = tests.iter().map(time).collect();
            if times.iter().all(Option::is_none) {
                session
                    .log
                    .warning(&format!("{} has a time for none of these tests", path.display()));
            }
            (balance(&times, count), format!("by the times in {}", path.display()))
        }
        None => {
            let numbers = (index..=total).step_by(count).take(4).enumerate();
            let shown: Vec<_> =
                numbers.map(|(i, n)| if i < 3 { n.to_string() } else { "...".into() }).collect();
            (
                (0..total).map(|i| i % count).collect(),
                format!("#({count}*k)+{index} = [{}]", shown.join(", ")),
            )
        }
    };
    let size = shards.iter().filter(|&&shard| shard == index - 1).count();
    session
        .log
        .note(&format!("Selecting shard {index}/{count} = size {size}/{total} = tests {how}"));
    Ok(shards)
}

/// Longest first, each to the shard with the least so far. A new test counts as an average one.
fn balance(times: &[Option<f64>], count: usize) -> Vec<usize> {
    use std::cmp::Reverse;
    let average =
        times.iter().flatten().sum::<f64>() / times.iter().flatten().count().max(1) as f64;
    let weight = |test: usize| ((times[test].unwrap_or(average) * 1e6) as u64).max(1);
    let mut order: Vec<_> = (0..times.len()).collect();
    order.sort_by_key(|&test| Reverse(weight(test)));
    let mut loads: std::collections::BinaryHeap<_> =
        (0..count.min(times.len())).map(|shard| Reverse((0_u64, shard))).collect();
    let mut shards = vec![0; times.len()];
    for test in order {
        let Reverse((load, shard)) = &mut *loads.peek_mut().expect("there is a shard");
        *load = load.saturating_add(weight(test));
        shards[test] = *shard;
    }
    shards
}
