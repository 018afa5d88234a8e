//! What a terminal or a page would obey is shown as text, in every output.

use std::fs;

use crate::repository::Repository;

const HIDDEN: [char; 4] = ['\u{1b}', '\u{202e}', '\u{9b}', '\u{2067}'];

#[test]
fn no_output_holds_an_escape_code_or_a_change_of_direction() {
    let (repository, odd) = (
        Repository::new(),
        format!("a{}z", String::from_iter(HIDDEN)),
    );
    let row = |index| {
        let value = if index < 5 { 100 } else { 200 };
        format!("{},t/{odd},{value},{odd},{odd}\n", repository.commit(&odd))
    };
    let rows: String = (0..10).map(row).collect();
    repository.write(
        "in.csv",
        &format!("commit,benchmark,value,unit,testbed\n{rows}"),
    );
    repository.benchtrail(&["import", "in.csv"]).expect(0);
    let mut outputs = Vec::new();
    for options in [
        &["--out=../site"][..],
        &["--format=csv"],
        &["--format=json"],
        &["HEAD~9..HEAD"],
        &["HEAD~9..HEAD", "--format=markdown"],
        &["HEAD~9..HEAD", "--format=json"],
    ] {
        let report = repository
            .benchtrail(&[&["report"], options].concat())
            .expect(0);
        assert!(report.stdout.contains("202e"), "{options:?}");
        outputs.push(report.stdout + &report.stderr);
    }
    for file in fs::read_dir(repository.beside("site")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        assert!(
            !text.contains("\\u001b"),
            "a script would put it on the page: {text}"
        );
        outputs.push(text);
    }
    assert_eq!(outputs.iter().find(|text| text.contains(HIDDEN)), None);
    let json = repository.benchtrail(&["report", "--format=json"]);
    assert_eq!(json.column("commits", "subject")[0], odd);
}
