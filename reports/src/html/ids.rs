//! Takes benchmarks' ids apart, and puts them in order.

/// An id's levels in the tree, each with the separator after it. The first is
/// `package/target/`, or an imported suite.
pub(super) fn segments(id: &str) -> Vec<&str> {
    let head = id.split("::").next().unwrap_or(id);
    let start = head
        .match_indices('/')
        .take(2)
        .last()
        .map_or(0, |(slash, _)| slash + 1);
    let (mut all, mut from, mut depth) = (vec![&id[..start]], start, 0_usize);
    for (at, c) in id.char_indices().skip_while(|&(at, _)| at < start) {
        // A type or an argument may hold separators of its own.
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            '/' | ':'
                if depth == 0
                    && at + 1 < id.len()
                    && (c == '/' || id[from..=at].ends_with("::")) =>
            {
                all.push(&id[std::mem::replace(&mut from, at + 1)..=at])
            }
            _ => {}
        }
    }
    all.push(&id[from..]);
    all
}

/// A segment without its separator.
pub(super) fn name(segment: &str) -> &str {
    segment
        .strip_suffix("::")
        .or(segment.strip_suffix('/'))
        .unwrap_or(segment)
}

/// What two ids share, with `*` for the rest, and that rest of each.
pub(super) fn differing(a: &str, b: &str) -> (String, [String; 2]) {
    let [a, b] = [a, b].map(segments);
    let same =
        |pairs: &mut dyn Iterator<Item = (&&str, &&str)>| pairs.take_while(|(a, b)| a == b).count();
    let before = same(&mut a.iter().zip(&b));
    let after = same(&mut a[before..].iter().rev().zip(b[before..].iter().rev()));
    let [own, other] = [&a, &b].map(|all| all[before..all.len() - after].concat());
    let title = format!(
        "{}*{}{}",
        a[..before].concat(),
        &own[name(&own).len()..],
        a[a.len() - after..].concat()
    );
    (title, [own, other].map(|rest| name(&rest).to_owned()))
}

/// A key that sorts 9 before 10.
pub(super) fn natural_sort_key(text: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in text
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
    {
        key.extend(if run[0].is_ascii_digit() {
            vec![b'0', run.len().min(255) as u8]
        } else {
            Vec::new()
        });
        // Separators first, so that a level's benchmarks stay together.
        key.extend(
            run.iter()
                .map(|&byte| if b":/".contains(&byte) { 0 } else { byte }),
        );
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_cut_only_at_its_own_separators() {
        assert_eq!(
            segments("p/t/sort::Vec<a::B>::10"),
            ["p/t/", "sort::", "Vec<a::B>::", "10"]
        );
        assert_eq!(segments("suite/name"), ["suite/", "name"]);
        assert_eq!(segments("a::b/c"), ["", "a::", "b/", "c"]);
        assert_eq!(
            differing("p/t/fast::f::1", "p/t/safe::f::1"),
            ("p/t/*::f::1".into(), ["fast".into(), "safe".into()])
        );
    }
}
