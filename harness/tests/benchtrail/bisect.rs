//! `bisect` with `--benches-from`, which builds one commit's benchmarks with another's code.

use crate::repository::{MANIFEST, Repository};

#[test]
fn todays_benchmarks_run_on_code_from_before_they_were_written() {
    let repository = Repository::new();
    let aside = repository.beside("benches");
    std::fs::rename(repository.folder.join("benches"), &aside).unwrap();
    let start = repository
        .write("Cargo.toml", MANIFEST.split("[[bench]]").next().unwrap())
        .commit("Start");
    let slower = repository.library("13e3", "10e3").commit("Slow a down");
    std::fs::rename(&aside, repository.folder.join("benches")).unwrap();
    let manifest = format!(
        "{MANIFEST}[workspace.dependencies]\nhelper.path = 'dep'\nhelper.package = 'dep'\n"
    );
    repository
        .write("Cargo.toml", &manifest)
        .commit("Add benchmarks");

    repository
        .benchtrail(&["bisect", &start, "HEAD"])
        .expect(3)
        .says("--benches-from");
    let found = repository.bisect(&[&start, "HEAD", "--benches-from=HEAD"]);
    assert_eq!(
        (found.trend("a"), found.changes("a")),
        (vec![100, 130, 130], vec![(slower, 130)])
    );
    assert!(found.column("testbeds", "name")[0].contains("benches-from="));
    repository
        .benchtrail(&["--all", "--benches-from", &start])
        .expect(2)
        .says("no selected benchmark");
}
