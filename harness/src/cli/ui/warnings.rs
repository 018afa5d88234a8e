//! The words for warnings.

use std::path::Path;

use machine_code::Opaque;
use model::text;

use crate::build::framework::{self, self_reported};
use crate::history::import::hints::Role;
use crate::history::sync::BRANCH;
use crate::project::config::{COMMANDS, FILE_NAME, TRAILER};
use crate::project::git::SHALLOW_FIX;
use crate::warning::{Blind, Omission, Switch, Warning};

/// The next step in a repository that has none.
pub(crate) const HOW_TO_ADD_A_BENCHMARK: &str = "Commit one under benches/, and \
    `cargo benchtrail --benches-from HEAD` runs it on the older commits too. To time a program \
    instead, put this in benchtrail.toml: command = [{ name = \"NAME\", \
    build = \"cargo build --release\", run = \"target/release/PROGRAM ARGUMENTS\" }]";

pub(super) fn words(warning: &Warning) -> String {
    use Warning::*;
    match warning {
        LeftOut { what, why } => left_out(what, why),
        OutsidePackage(target) => format!(
            "{target} uses a package outside the repository, so every commit is built with \
             that package as it is now"
        ),
        UntrackedInput(path) => format!(
            "{path:?} is in no commit, so benchmarks run without it. If they need \
             it, put `inputs = [{path:?}]` in {FILE_NAME}"
        ),
        WithheldVariable(name) => format!(
            "the code names the variable {name}, which it doesn't get, since that may be a \
             credential. If it needs it, put `pass-env = [{name:?}]` in {FILE_NAME}"
        ),
        Absent(fault) => fault.cause().to_owned(),
        UnselectedCommand(id) => {
            format!(
                "{id} is not among the config's `packages` and `benches`; `-p \
                 {COMMANDS}` selects it"
            )
        }
        SlowLeftOut(pattern) => format!(
            "Benchmarks that match `{pattern}` are left out, since {FILE_NAME} calls \
             them slow; --slow measures them too"
        ),
        IgnoredReport { benchmark, cause } => {
            format!(
                "ignored a line that {benchmark} wrote to {}: {cause}",
                self_reported::VARIABLE
            )
        }
        ShallowHistory => format!("history ends early, since {SHALLOW_FIX}"),
        NotExplained(error) => format!("the search for causes ended early: {error}"),
        NotSettled {
            benchmark,
            commits,
            fault,
        } => format!(
            "{benchmark} stays unsettled between {old} and {new}, since it failed when they were \
             compared: {}. `compare {old} {new}` says more",
            fault.cause(),
            old = text::short(&commits.old),
            new = text::short(&commits.new),
        ),
        CacheTooSmall => {
            "this workspace's builds alone are over the cache's limit, so the next run \
             starts cold; --cache-limit raises it"
                .into()
        }

        WholeExecutable(cause) => format!(
            "all benchmarks of a target are timed, since {}",
            blind(cause)
        ),

        UnreadableBaseConfig => {
            format!("the base's {FILE_NAME} is unreadable, so edits to it are not shown")
        }
        EditedConfig { dropped, set } => {
            let edits = [("drops", dropped), ("sets", set)]
                .into_iter()
                .filter(|(_, lines)| !lines.is_empty());
            let edits: Vec<_> = edits
                .map(|(verb, lines)| format!("{verb} {}", lines.join(", ")))
                .collect();
            format!(
                "the working tree's {FILE_NAME} differs from the base's: it {}",
                edits.join(", and ")
            )
        }
        SpentAccept(reason) => format!(
            "the [[accept]] \"{reason}\" is in the base already, so it is spent; \
             remove it"
        ),
        TrailersCutOff(commit) => format!(
            "trailers before {} are not seen, since {SHALLOW_FIX}",
            text::short(commit)
        ),
        IgnoredTrailer { commit, cause } => format!(
            "the {TRAILER} trailer of {} is ignored: {cause}. Write `{TRAILER}: 15% PATTERN`",
            text::short(commit)
        ),
        IdlePattern {
            pattern,
            owner,
            example,
        } => format!(
            "the pattern `{pattern}` of {} matches no benchmark; ids look like {example}",
            owner.as_deref().unwrap_or("a [[rule]]")
        ),
        UnreportedMetric {
            rule,
            metric,
            reported,
        } => format!(
            "no benchmark of [[rule]] number {rule} reports `{metric}`; they have {}",
            text::listed(reported.iter())
        ),
        PossibleRename { gone, new } => format!(
            "{gone} is gone and {new} is new; no [[alias]] joins them, so if one \
             became the other, they were not compared"
        ),
        OptimisedAway(id) => format!(
            "{id} takes next to no time, so its work was probably optimised away; pass its \
             input and its result through black_box"
        ),
        ProbablyRegressed(names) => format!(
            "{} probably regressed: {}. Run it again with more time to be sure",
            text::count(names.len(), "benchmark"),
            text::listed(names.iter())
        ),
        SomeFullRuns(count) => format!(
            "{} had only quick rounds, since another that reaches the same change had a full run; \
             a --filter gives the time to those that it matches",
            text::count(*count, "benchmark")
        ),
        NoFullRun(names) => format!(
            "{} got no full run, so a slowdown that starts late would be missed: {}",
            text::count(names.len(), "benchmark"),
            text::listed(names.iter())
        ),
        Provisional => "the verdicts are provisional: --quick leaves out the full runs, which \
            catch a slowdown that starts late and clear one that only a cold start has"
            .into(),
        OneCommit => {
            "base and head are one commit; `compare HEAD~1` judges the newest commit".into()
        }
        FilterMatchesNothing { filter, example } => {
            format!("no benchmark matches the filter `{filter}`; ids look like {example}")
        }
        NoBenchmark => format!(
            "head has no selected benchmark that `cargo bench` would run. {HOW_TO_ADD_A_BENCHMARK}"
        ),
        IgnoredColumns(names) => format!(
            "these columns are ignored: {}; `--column ROLE=HEADING` gives one of these roles: {}",
            text::listed(names.iter()),
            Role::names()
        ),
        RowsWithoutValue(lines) => format!(
            "these rows have no value, and are left out: {}",
            text::listed(lines.iter().map(u64::to_string))
        ),
        ResultsWithoutNumber(count) => format!("results that are no number are left out: {count}"),
        AssumedCommit => {
            "the format names no commit, so its values are taken for HEAD; `import --commit` \
             names another"
                .into()
        }
        SharedNames(names) => format!(
            "several results of one run share a name, and are kept apart by their places: {}",
            text::listed(names.iter())
        ),
        FailedCommands(names) => format!(
            "the failed runs of these commands are left out: {}. If a command is meant to exit \
             with another code than 0, add `|| true` to it",
            text::listed(names.iter())
        ),
        StaleResults(names) => format!(
            "these were saved over an hour before the rest, perhaps at another commit, and are \
             left out: {}. To take one, import its own folder",
            text::listed(names.iter())
        ),
        SplitByUnit(splits) => {
            let splits = splits
                .iter()
                .map(|(name, [a, b])| format!("{name} ({a} and {b})"));
            format!(
                "these have a series for each unit: {}",
                text::listed(splits)
            )
        }
        NoUnit(names) => format!(
            "these have no unit, so their values are plain numbers: {}. If they are times or \
             rates, give the unit, as in `--unit ns`",
            text::listed(names.iter())
        ),
        ZeroTimes(all) => {
            let all = all
                .iter()
                .map(|(name, zeros, runs)| format!("{name} ({zeros} of {runs} runs)"));
            format!(
                "a time of 0 counts as a failed run, and gets no point: {}",
                text::listed(all)
            )
        }
        CountsDown => "the commits' names count down, so the rows are taken as newest first".into(),
        GuessedColumn { role, heading } => format!(
            "by its cells, the column `{heading}` has the role {role}; if that is wrong, say which \
             have it with `--column {role}=HEADING`"
        ),
        RowOfSums(line) => format!("row {line} sums the others up, and is left out"),
        ReplacedValues(names) => format!(
            "its values replace an earlier file's at the same commit, for {}. --commit or --label \
             keeps files apart",
            text::listed(names.iter())
        ),
        SortedByDate => {
            "the results are not in the order of their commits' dates, so they were sorted by \
             those. Inside a clone that has the commits, git's order decides"
                .into()
        }
        ImportedOffLine { off, commits } => format!(
            "{off} of {} are not among HEAD's first parents, so they are kept and \
             not shown; `report COMMIT` shows another line",
            text::count(*commits, "commit")
        ),
        DamagedDatabase {
            database,
            records,
            copy,
        } => damaged_database(database, records, copy.as_deref()),
        DamagedFile {
            path,
            cause,
            has_copy: false,
        } => format!(
            "skipped {path} of {BRANCH}, which is damaged: {cause:.200}. Deleting it from the branch ends this warning"
        ),
        DamagedFile { path, cause, .. } => format!(
            "{path} of {BRANCH} is damaged: {cause:.200}. A sound copy is used, and a push \
             restores the file"
        ),
        DifferingRecord { path, is_replaced } => format!(
            "{path} of {BRANCH} differs from the database's record, {}",
            match is_replaced {
                true => "and has replaced it",
                false =>
                    "and has no checksum. If the branch was never rewritten, it is right, and `sync` into a new database takes it",
            }
        ),
        RecordTooLarge(commit) => format!(
            "a record of {} is too large for {BRANCH}, and stays in this database only",
            text::short(commit)
        ),
        NoSourceUrl => {
            "this benchtrail doesn't know its own address, so the workflows can't fetch \
            it yet; run `init` again with --source and the git URL that you got it from"
                .into()
        }
        SourceNotOnTheWeb => {
            "the source is no https URL, so a runner probably can't fetch it".into()
        }
        SourceNotPinned(path) => format!(
            "{} runs whatever code its source has at the time; run `init` with --source to \
             pin it to a commit",
            path.display()
        ),
        SourceNotSet(path) => format!(
            "the source was not set in {}, since its steps were edited; set it by hand, or \
             delete the file and run `init` again",
            path.display()
        ),
        OtherWorkspaceGated(input) => format!(
            "the gate is for another workspace; for this one, copy its job, and give the \
             action `{input}`"
        ),
        OtherSite(sign) => format!(
            "{sign} seems to make a Pages site already, and a repository has only one. The report is \
             not published over it until the `arguments` in benchtrail-pages.yml have --replace"
        ),
    }
}

fn damaged_database(database: &Path, records: &[String], copy: Option<&Path>) -> String {
    let loss = match records.len() {
        0 => "no record is lost".to_owned(),
        1 => format!("the record {} is left out", records[0]),
        count => format!(
            "{count} records are left out: {}",
            text::listed(records.iter())
        ),
    };
    let next = match (copy, records.is_empty()) {
        (None, true) => "`run`, `import` or `sync` repairs the file".to_owned(),
        (None, false) => {
            "`sync` restores what the data branch has, and `run` or `import` brings the rest back"
                .to_owned()
        }
        (Some(copy), _) => format!(
            "It is repaired, and the damaged file is kept as {}",
            copy.display()
        ),
    };
    format!(
        "the database {} is damaged, and {loss}. {next}",
        database.display()
    )
}

fn left_out(what: &str, why: &Omission) -> String {
    let name = what.rsplit('/').next().unwrap_or(what);
    let reason = match why {
        Omission::OwnMain => format!(
            "it has a `main` of its own, and takes the options of none of {}. To time it as \
             a whole program, add to {FILE_NAME} a `[[command]]` with `name = {name:?}` and \
             `bench = {what:?}`",
            framework::names()
        ),
        Omission::NotBenched => {
            format!("its manifest says `bench = false`; `--bench {name}` brings it in")
        }
        Omission::SwitchedOff { switches, .. } => {
            let (mut features, mut flags, mut off) = (Vec::new(), Vec::new(), Vec::new());
            for switch in switches {
                match switch {
                    Switch::Feature(name) => features.push(name.clone()),
                    Switch::Name(name) => flags.push(format!("--cfg={name}")),
                    Switch::TargetFeature(name) => flags.push(format!("-Ctarget-feature=+{name}")),
                    Switch::Without(name) => off.push(format!("`{name}`")),
                }
            }
            let ways = [
                (!features.is_empty()).then(|| format!("`--features {}`", features.join(","))),
                (!flags.is_empty()).then(|| format!("`RUSTFLAGS=\"{}\"`", flags.join(" "))),
(!off.is_empty()).then(|| format!("leaving out the feature {}, as `default-features = false` in {FILE_NAME} does for a default one,", off.join(" and "))),
            ];
            let ways = Vec::from_iter(ways.into_iter().flatten()).join(" with ");
            format!("a `cfg` condition is off; {ways} turns it on")
        }
        Omission::ListsNothing => "it lists no benchmark. With another framework than \
            libtest, its [[bench]] needs `harness = false`"
            .to_owned(),
        Omission::Ignored(names) => format!("`#[ignore]` is on {}", text::listed(names.iter())),
        Omission::NotCompiled(names) => format!("the build lacks {}", text::listed(names.iter())),
        Omission::NameTaken(manifest) => format!(
            "another package has its name; `--manifest-path {}` runs it alone",
            manifest.display()
        ),
        Omission::AmongTests(manifest) => format!(
            "it seems to be a test's input; `--manifest-path {}` runs it alone",
            manifest.display()
        ),
        Omission::Broken(fault) => format!("it doesn't work here: {}", fault.cause()),
    };
    let part = if why.is_for_all() { "" } else { "part of " };
    format!("{part}{what} is left out, since {reason}")
}

fn blind(cause: &Blind) -> String {
    match cause {
        Blind::Opaque(Opaque::Platform) => {
            "only Linux on x86-64 shows which code each one runs".into()
        }
        Blind::Opaque(Opaque::Pointers) => {
            "it is not position-independent, or has packed relocations".into()
        }
        Blind::Opaque(Opaque::LinkMap) => {
            "its linker wrote no map that is known. A linker that `rustflags` names is not \
             asked for one; the `linker` key of cargo's config is"
                .into()
        }
        Blind::Runner => "cargo's config starts it through a `runner`".into(),
        Blind::Untraced(fault) => format!("it could not be traced: {}", fault.cause()),
    }
}
