//! Any records, added in any order and any number of times, give one report.

use model::record::*;
use model::{BenchmarkId, Better, Commit, CommitId, Fingerprint, Report};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::history::store::Store;
use crate::history::{self, Histories, analysis};
use crate::judge::explain;
use crate::project::config::Aliases;
use crate::project::selection::Selection;

const COMMITS: u8 = 12;

fn id() -> impl Strategy<Value = BenchmarkId> {
    select(&["p/t/a", "p/t/a", "p/t/b", "p/u/moved"][..]).prop_map(BenchmarkId::from)
}

fn build() -> impl Strategy<Value = Fingerprint> {
    (0..16_u8).prop_map(|number| number.to_string().into())
}

fn samples() -> impl Strategy<Value = Samples> {
    let level =
        || prop_oneof![12 => 50.0..200.0, 1 => select(&[0.0, -1.0, 1e-300, 1e300, f64::MAX][..])];
    let name = select(&["time", "time", "size", "time by stage/decode"][..]);
    (
        name,
        level(),
        option::weighted(0.9, level()),
        1..8_usize,
        0..3_usize,
    )
        .prop_map(|(name, own, other, pairs, seen)| Samples {
            metric: Metric {
                name: name.to_owned(),
                unit: "ns".to_owned(),
                better: Better::Lower,
            },
            values: vec![own; pairs],
            reference_values: other.map_or(Vec::new(), |other| vec![other; pairs]),
            distribution: vec![own; seen],
        })
}

fn visit() -> impl Strategy<Value = Visit> {
    let confirmation = option::weighted(0.2, option::of(vec(samples(), 0..2)));
    let measurement = (
        id(),
        option::weighted(0.9, build()),
        vec(samples(), 0..3),
        confirmation,
    );
    let failure = option::weighted(0.2, (any::<bool>(), option::of(id())));
    (0..COMMITS, build(), vec(measurement, 0..4), failure).prop_map(
        |(commit, build, measurements, failed)| {
            let measurement =
                |(benchmark, reference, samples, confirmation): (_, _, _, Option<_>)| {
                    let confirmation = confirmation.map(|code_alone| Confirmation {
                        code_alone,
                        ..Confirmation::default()
                    });
                    Measurement {
                        benchmark,
                        build: build.clone(),
                        reference,
                        samples,
                        confirmation,
                        ..Measurement::default()
                    }
                };
            let measurements: Vec<_> = measurements.into_iter().map(measurement).collect();
            let entries = measurements
                .iter()
                .map(|one| (one.benchmark.clone(), vec![one.benchmark.clone()]))
                .collect();
            let failure = |(has_target, benchmark): (bool, _)| Failure {
                target: has_target.then(|| "p/t".to_owned()),
                benchmark,
                stage: Stage::Run,
                message: String::new(),
            };
            Visit {
                commit: commit.to_string().into(),
                targets: vec![Target {
                    name: "p/t".to_owned(),
                    build: Some(build),
                    entries,
                }],
                measurements,
                failures: failed.into_iter().map(failure).collect(),
                ..Visit::default()
            }
        },
    )
}

/// Clocks differ between machines, so times are in no order, and some are equal.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let record = |(key, (time, is_imported, mut visit)): (usize, (u8, bool, Visit))| {
        if is_imported {
            visit
                .measurements
                .iter_mut()
                .for_each(|one| one.build = (&*visit.commit).into());
        }
        let testbed = Testbed {
            os: if is_imported { IMPORTED } else { "linux" }.to_owned(),
            ..Testbed::default()
        };
        Record {
            key: format!("{key:032x}"),
            stored_at: time.to_string(),
            testbed,
            visit,
        }
    };
    vec((0..10_u8, prop::bool::weighted(0.3), visit()), 1..30)
        .prop_map(move |all| all.into_iter().enumerate().map(record).collect())
}

fn report(histories: &Histories) -> Report {
    let line: Vec<_> = (0..COMMITS)
        .map(|commit| CommitId::from(commit.to_string()))
        .collect();
    let mut report = analysis::report(histories, &line, &Selection::default(), 0.03);
    report.commits = line
        .into_iter()
        .map(|commit| Commit {
            commit: commit.to_string(),
            ..Commit::default()
        })
        .collect();
    report.causes = explain::causes(&report);
    report
}

proptest! {
    #![proptest_config(super::config(32))]

    #[test]
    fn order_repeats_and_the_kept_sum_change_nothing(
        (records, shuffled) in records().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        batch in 4..20_usize,
        is_oldest_first: bool,
    ) {
        let (folder, aliases, mut shuffled) = (tempfile::tempdir().unwrap(), Aliases::default(), shuffled);
        let [mut whole, mut pieces] = ["a", "b"].map(|name| Store::open(&folder.path().join(name)).unwrap());
        whole.add(&records).unwrap();
        let expected = report(&history::load(&whole, &aliases).unwrap().0);
        super::assert_shows(&expected);

        if is_oldest_first {
            shuffled.sort_by(|a, b| a.stored_at.cmp(&b.stored_at));
        }
        for some in shuffled.chunks(batch) {
            history::load_keeping(&pieces, &aliases, 0).unwrap();
            pieces.add(&[some, &shuffled[..1]].concat()).unwrap();
        }
        let found = report(&history::load(&pieces, &aliases).unwrap().0);
        prop_assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    }
}

#[test]
fn the_kept_sum_spares_reading_unless_it_is_damaged_or_for_other_names() {
    let folder = tempfile::tempdir().unwrap();
    let [path, kept] = ["a.db", "a.db.summary"].map(|name| folder.path().join(name));
    let (mut store, none) = (Store::open(&path).unwrap(), Aliases::default());
    let visit = Visit {
        targets: vec![Target::default()],
        ..Visit::default()
    };
    store
        .add(&[Record::new(Testbed::default(), visit)])
        .unwrap();
    history::load_keeping(&store, &none, 0).unwrap();

    rusqlite::Connection::open(&path)
        .unwrap()
        .execute("UPDATE target SET entries = 'unreadable'", [])
        .unwrap();
    let sees_damage = |aliases| !history::load(&store, aliases).unwrap().1.is_empty();
    assert!(!sees_damage(&none));
    let renamed = crate::project::config::Config::parse("alias = [{ from = 'a', to = 'b' }]")
        .unwrap()
        .aliases;
    assert!(sees_damage(&renamed));
    let mut bytes = std::fs::read(&kept).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(kept, bytes).unwrap();
    assert!(sees_damage(&none));
}
