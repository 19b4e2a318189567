//! The "possible intended match": the place near the start of a range that is most like a pattern.

use rapidfuzz::distance::levenshtein::{Args, BatchComparator};

/// How many places are tried.
const WINDOW: usize = 4096;
/// No place is offered when the places times the pattern's length come to more than this.
const MAX_WORK: usize = WINDOW * 2048;
/// The score is the edit distance, and a hundredth more for each line that is skipped.
const MAX_SCORE: f64 = 50.0;

/// The offset in `text` with the best score, unless that is the start, which is shown anyway.
pub(super) fn most_similar(pattern: &[u8], text: &[u8]) -> Option<usize> {
    let places = text.len().min(WINDOW);
    if places * pattern.len() > MAX_WORK {
        return None;
    }
    let comparator = BatchComparator::new(pattern.iter().copied());
    let (mut best, mut best_score, mut lines) = (None, MAX_SCORE, 0u32);
    // Moving on by one byte changes the distance by two at most.
    let mut least_distance = 0usize;
    for (at, &byte) in text[..places].iter().enumerate() {
        lines += u32::from(byte == b'\n');
        let score = |distance: usize| distance as f64 + f64::from(lines) / 100.0;
        let starts_line = text[..at].ends_with(b"\n");
        least_distance = if starts_line { 0 } else { least_distance.saturating_sub(2) };
        if byte == b' ' || byte == b'\t' || score(least_distance) >= best_score {
            continue;
        }
        let candidate = &text[at..text.len().min(at + pattern.len())];
        let candidate = &candidate[..memchr::memchr(b'\n', candidate).unwrap_or(candidate.len())];
        if score(pattern.len() - candidate.len()) >= best_score {
            continue;
        }
        let cutoff = 2 * MAX_SCORE as usize;
        let args = Args::default().score_cutoff(cutoff);
        least_distance =
            comparator.distance_with_args(candidate.iter().copied(), &args).unwrap_or(cutoff);
        if score(least_distance) < best_score {
            (best, best_score) = (Some(at), score(least_distance));
        }
    }
    best.filter(|&at| at != 0)
}
