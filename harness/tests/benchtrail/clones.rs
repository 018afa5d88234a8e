//! The shapes that people's clones and workspaces have.

use std::fs;

use crate::repository::{MANIFEST, Repository};

const READS: &str =
    r#"std::fs::read_to_string("data/cost").unwrap().trim().parse().unwrap_or(1.0)"#;

fn with_a_step() -> Repository {
    let repository = Repository::new();
    repository.suite(r#"("a", app::a)"#).commit("Start");
    repository.library("13e3", "1.0").commit("Slow a down");
    repository.publish().git(&[
        "-C",
        "../origin.git",
        "config",
        "uploadpack.allowFilter",
        "true",
    ]);
    repository
}

fn clone(repository: &Repository, name: &str, options: &[&str]) -> Repository {
    let url = format!("file://{}", repository.beside("origin.git").display());
    repository.git(&[&["clone", "--quiet", &url, &format!("../{name}")], options].concat());
    repository.at(name)
}

#[test]
fn blobless_sparse_and_linked_checkouts_work() {
    let repository = with_a_step();
    repository
        .benchtrail(&["import", "--db=../fixture.db", crate::stored::DATABASE])
        .expect(0);
    repository
        .benchtrail(&["sync", "--db=../fixture.db"])
        .expect(0);
    repository.git(&["worktree", "add", "--quiet", "../linked", "--detach"]);
    let sparse = clone(&repository, "sparse", &["--filter=blob:none", "--sparse"]);
    sparse.git(&["sparse-checkout", "set", "--sparse-index", "src"]);
    for one in [
        clone(&repository, "blobless", &["--filter=blob:none"]),
        sparse,
        repository.at("linked"),
    ] {
        assert_eq!(one.walk(&[]).trend("a"), [100, 130], "{:?}", one.folder);
        one.gate(&["HEAD~1"], 1);
        one.benchtrail(&["sync", "--no-push"])
            .expect(0)
            .says("Took 5 records");
        assert_eq!(one.git(&["status", "--short"]), "");
    }
}

#[test]
fn the_fix_that_a_treeless_clone_is_given_works() {
    let treeless = clone(&with_a_step(), "treeless", &["--filter=tree:0"]);
    treeless
        .benchtrail(&[])
        .expect(2)
        .says("`git fetch --refetch --filter=blob:none origin`");
    treeless.git(&[
        "fetch",
        "--quiet",
        "--refetch",
        "--filter=blob:none",
        "origin",
    ]);
    assert_eq!(treeless.walk(&[]).trend("a"), [100, 130]);
}

#[test]
fn a_pointer_of_git_lfs_is_never_timed_as_data() {
    let repository = Repository::new();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    repository
        .write(".gitattributes", "data/* filter=lfs\n")
        .write("data/logo", pointer)
        .commit("Start");
    repository
        .walk(&[])
        .says("warning: data/logo is only a pointer");
    repository
        .write("data/cost", pointer)
        .library(READS, "1.0")
        .commit("Read it");
    repository
        .benchtrail(&["HEAD^!"])
        .expect(3)
        .says("data/cost is only a pointer")
        .says("git lfs fetch --all");
}

#[test]
#[ignore = "needs git-lfs"]
fn each_commit_gets_its_own_content_from_git_lfs() {
    let repository = Repository::new();
    repository.git(&["lfs", "install", "--local"]);
    repository.git(&["lfs", "track", "data/*"]);
    repository
        .write("data/cost", "10e3")
        .library(READS, "1.0")
        .commit("Start");
    repository
        .write("data/cost", "13e3")
        .commit("Change the input");
    assert!(
        repository
            .git(&["show", "HEAD:data/cost"])
            .contains("oid sha256:")
    );
    assert_eq!(repository.walk(&[]).trend("a"), [100, 130]);
}

#[test]
fn an_empty_submodule_is_named_and_its_fix_works() {
    let repository = Repository::new();
    let data = repository.runner("data");
    data.write("cost", "7e3").commit("Start");
    let allowed = ["-c", "protocol.file.allow=always", "submodule", "--quiet"];
    repository.git(
        &[
            &allowed[..],
            &["add", data.folder.to_str().unwrap(), "data"],
        ]
        .concat(),
    );
    repository.library(READS, "1.0").commit("Start");
    let copy = clone(repository.publish(), "copy", &[]);
    copy.benchtrail(&[])
        .expect(3)
        .says("the submodule data is empty; run `git submodule update --init --recursive`");
    copy.git(&[&allowed[..], &["update", "--init", "--recursive"]].concat());
    assert_eq!(
        copy.walk(&["--retry"]).item("series", "a", "time")["points"][0]["value"],
        7e3
    );
}

#[test]
fn a_virtual_workspace_works_and_so_does_a_package_that_it_excludes() {
    let repository = Repository::new();
    fs::create_dir(repository.folder.join("app")).unwrap();
    for part in ["src", "benches"] {
        fs::rename(
            repository.folder.join(part),
            repository.folder.join("app").join(part),
        )
        .unwrap();
    }
    let member = MANIFEST
        .replace("[workspace]\n[profile.bench]\nopt-level = 0\n", "")
        .replace("'dep'", "'../dep'");
    repository.write("app/Cargo.toml", &member).write(
        "Cargo.toml",
        "[workspace]\nmembers = ['dep']\nexclude = ['app']",
    );
    repository.commit("Start");
    assert_eq!(repository.walk(&[]).trend("a"), [100]);
    repository
        .write("Cargo.toml", "[workspace]\nmembers = ['dep', 'app']")
        .commit("Take it in");
    assert_eq!(repository.walk(&[]).trend("a"), [100, 100]);
}
