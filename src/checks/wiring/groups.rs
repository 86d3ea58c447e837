//! Deals values into few groups, so that for any two some group has the first without the second.

/// The fewest groups in which no item's groups are among another's.
pub fn groups<T: Copy>(items: &[T]) -> Vec<Vec<T>> {
    let codes = |count: u32| (1u32..1 << count).filter(move |code| code.count_ones() == (count / 2).max(1));
    let count = (0..24).find(|count| codes(*count).count() >= items.len()).unwrap_or(24);
    let members = |group: u32| {
        items
            .iter()
            .zip(codes(count))
            .filter(|(_, code)| code >> group & 1 == 1)
            .map(|(item, _)| *item)
            .collect()
    };
    (0..count).map(members).filter(|group: &Vec<T>| !group.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::groups;

    #[test]
    fn every_value_is_seen_without_each_other_one() {
        for size in [0, 1, 2, 3, 7, 70, 126] {
            let items: Vec<usize> = (0..size).collect();
            let groups = groups(&items);
            assert!(groups.len() <= 9);
            for (a, b) in items.iter().flat_map(|a| (0..=size).map(move |b| (a, b))).filter(|(a, b)| *a != b)
            {
                assert!(
                    groups.iter().any(|group| group.contains(a) && !group.contains(&b)),
                    "{a} and {b} of {size}"
                );
            }
        }
    }
}
