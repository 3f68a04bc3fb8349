//! Sets of samples or of bytes, as lists of ranges.

use std::ops::Range;

/// Adds a range to a list, joining it to the last one if they touch.
pub fn extend(ranges: &mut Vec<Range<usize>>, range: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if (last.start..=last.end).contains(&range.start) => last.end = last.end.max(range.end),
        _ => ranges.push(range),
    }
}

/// The parts of `whole` that none of the ranges covers.
pub fn gaps(whole: Range<usize>, ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = ranges.into_iter().filter(|range| range.start < whole.end).collect();
    ranges.sort_by_key(|range| range.start);
    let (mut gaps, mut reached) = (Vec::new(), whole.start);
    for range in ranges.into_iter().chain(std::iter::once(whole.end..whole.end)) {
        gaps.extend((reached < range.start).then_some(reached..range.start));
        reached = reached.max(range.end);
    }
    gaps
}

/// The number of indices in ranges that do not overlap.
pub fn count(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(Range::len).sum()
}

fn text(range: &Range<usize>, dash: char) -> String {
    if range.len() == 1 { range.start.to_string() } else { format!("{}{dash}{}", range.start, range.end - 1) }
}

/// Such as "0,4-7", as a flag takes it.
pub fn as_list(ranges: &[Range<usize>]) -> String {
    ranges.iter().map(|range| text(range, '-')).collect::<Vec<_>>().join(",")
}

/// Reads what [`as_list`] writes.
pub fn from_list(list: &str) -> Option<Vec<Range<usize>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last) = (first.trim().parse::<usize>().ok()?, last.trim().parse::<usize>().ok()?);
        (first <= last).then_some(first..last.checked_add(1)?)
    };
    list.split(',').map(range).collect()
}

/// Such as "sample 3" or "samples 0, 4–7 and 12 more".
pub fn name_samples(ranges: &[Range<usize>]) -> String {
    const LISTED: usize = 20;
    let (listed, rest) = ranges.split_at(ranges.len().min(LISTED));
    let noun = if count(ranges) == 1 { "sample" } else { "samples" };
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", count(rest)) };
    format!("{noun} {}{more}", listed.iter().map(|range| text(range, '–')).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_what_overlapping_ranges_leave() {
        assert_eq!(gaps(10..30, [18..20, 0..10, 12..16, 13..15, 12..16, 30..40]), [10..12, 16..18, 20..30]);
        assert!(gaps(0..4, [2..4, 0..2]).is_empty());
        // A sample's arrays lie side by side, so a range can start in one and end in another.
        assert_eq!(gaps(10..30, [0..12, 14..16, 28..40]), [12..14, 16..28]);
    }
}
