//! One package, as `cargo metadata` and its manifest describe it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::TargetKind;

use super::targets::{self, BenchTarget, Kind, Program};
use crate::project::config::Settings;
use crate::project::rust_source::Source;
use crate::warning::{Omission, Switch};

pub(crate) struct Package {
    pub name: String,
    /// cargo's own id for it, which is never ambiguous.
    pub id: String,
    /// Whether a plain `cargo bench` at its workspace's root selects it.
    pub is_default_member: bool,
    /// The first source files of its library and its programs.
    pub product_roots: Vec<PathBuf>,
    /// Those of its build script and its macros.
    pub build_time_roots: Vec<PathBuf>,
    pub folder: PathBuf,
    /// The folder of its workspace.
    pub root: PathBuf,
    pub benches: Vec<BenchTarget>,
    pub(super) programs: Vec<Program>,
    /// The folders of the packages that it depends on by path.
    pub(super) path_dependencies: Vec<PathBuf>,

    /// Its crates that use libtest's benchmarks, which stable Rust refuses.
    pub(super) nightly_crates: Vec<String>,
    /// Each with those that it turns on.
    features: BTreeMap<String, Vec<String>>,
    /// Those that it turns on for its tests and benchmarks, by depending on itself.
    own_features: Vec<String>,
    dependencies: BTreeSet<String>,
    /// The code of its build script.
    script: Vec<Source>,
    /// The `CARGO_PKG_*` variables that cargo sets for a benchmark.
    pub(super) variables: Vec<(&'static str, String)>,
}

impl Package {
    pub(super) fn new(
        package: &cargo_metadata::Package,
        root: &Path,
        is_default_member: bool,
    ) -> Self {
        let manifest = package.manifest_path.as_std_path();
        let folder = manifest.parent().unwrap_or(manifest).to_owned();
        let (targets, dependencies) = (|| package.targets.iter(), || package.dependencies.iter());
        let path = |one: &cargo_metadata::Dependency| one.path.clone().map(PathBuf::from);
        let program = |target: &cargo_metadata::Target| {
            let is_loadable = target.is_kind(TargetKind::CDyLib);
            let is_program = |kind: &_| matches!(kind, Kind::Program | Kind::Example);
            Some(Program {
                name: target.name.clone(),
                kind: Kind::of(target).filter(|kind| is_loadable || is_program(kind))?,
                required_features: target.required_features.clone(),
                folder: folder.clone(),
            })
        };
        let roots = |is_wanted: fn(&cargo_metadata::Target) -> bool| {
            targets()
                .filter(|one| is_wanted(one))
                .map(|one| one.src_path.clone().into())
                .collect()
        };
        Self {
            id: package.id.repr.clone(),
            is_default_member,
            product_roots: roots(|one| {
                !one.is_bench() && !one.is_test() && !one.is_example() && !one.is_custom_build()
            }),
            build_time_roots: roots(|one| one.is_custom_build() || one.is_proc_macro()),
            name: package.name.to_string(),
            root: root.to_owned(),
            benches: targets::of(package, &super::config::read(manifest).unwrap_or_default()),
            programs: targets().filter_map(program).collect(),
            path_dependencies: dependencies().filter_map(path).collect(),
            nightly_crates: targets()
                .filter(|target| targets::needs_nightly(target.src_path.as_ref()))
                .map(|target| target.name.replace('-', "_"))
                .collect(),
            features: package.features.clone(),
            own_features: dependencies()
                .filter(|one| path(one).as_ref() == Some(&folder))
                .flat_map(|one| one.features.clone())
                .collect(),
            dependencies: dependencies()
                .map(|one| one.rename.as_ref().unwrap_or(&one.name).clone())
                .collect(),
            script: targets()
                .filter(|target| target.is_custom_build())
                .map(|target| Source::read(&target.src_path))
                .collect(),
            variables: variables(package),
            folder,
        }
    }

    /// How to ask this package for a feature, if it has it. `other/feature` may name a
    /// dependency.
    pub(crate) fn feature<'a>(&self, wanted: &'a str) -> Option<&'a str> {
        match wanted.split_once('/') {
            Some((owner, feature)) if owner == self.name => self.feature(feature),
            Some((owner, _)) => self.dependencies.contains(owner).then_some(wanted),
            None => self.features.contains_key(wanted).then_some(wanted),
        }
    }

    /// Why some or all of the target's benchmarks would not run. `flags` are the
    /// compiler's, and `is_named` says that the user asked for this very target.
    pub(crate) fn omission(
        &self,
        target: &BenchTarget,
        (settings, flags): (&Settings, &[String]),
        is_named: bool,
    ) -> Option<Omission> {
        if !target.is_benched && !is_named {
            return Some(Omission::NotBenched);
        }
        let features = self.features_on(target, settings);
        let is_on = |switch: &Switch| match switch {
            Switch::Feature(name) => features.contains(&**name),
            Switch::Without(name) => !features.contains(&**name),
            Switch::TargetFeature(name) => flags
                .iter()
                .any(|flag| flag.contains(&format!("+{name}")) || flag.contains("target-cpu")),
            Switch::Name(name) => {
                let is_it = |flag: &String| flag.trim_start_matches("--cfg=") == name;
                // A build script that has the name may set it.
                flags.iter().any(is_it) || self.script.iter().any(|code| code.mentions(name))
            }
        };
        [true, false].into_iter().find_map(|is_for_all| {
            let conditions = target.conditions.iter();
            let conditions = conditions.filter(|one| one.is_for_all == is_for_all);
            let mut switches: BTreeSet<_> =
                conditions.flat_map(|one| one.missing(&is_on)).collect();
            switches.retain(|one| match one {
                Switch::Feature(name) => self.features.contains_key(name),
                // These are guesses, so the target is still tried, and is named if it lists nothing.
                Switch::Without(_) | Switch::TargetFeature(_) => !is_for_all,
                Switch::Name(_) => true,
            });
            (!switches.is_empty()).then_some(Omission::SwitchedOff {
                switches,
                is_for_all,
            })
        })
    }

    fn features_on<'a>(
        &'a self,
        target: &'a BenchTarget,
        settings: &'a Settings,
    ) -> BTreeSet<&'a str> {
        let wanted = settings.features.iter().filter_map(|one| self.feature(one));
        let implied = target.required_features.iter().chain(&self.own_features);
        let mut pending: Vec<_> = wanted.chain(implied.map(String::as_str)).collect();
        pending.extend(settings.default_features.then_some("default"));
        let mut on = BTreeSet::new();
        while let Some(feature) = pending.pop() {
            // `other/feature` turns an optional dependency's own feature on too.
            let feature = feature.split('/').next().unwrap_or(feature);
            if on.insert(feature) {
                let further = self.features.get(feature).into_iter().flatten();
                pending.extend(further.map(String::as_str));
            }
        }
        on
    }
}

fn variables(package: &cargo_metadata::Package) -> Vec<(&'static str, String)> {
    fn text(field: &Option<impl ToString>) -> String {
        field.as_ref().map_or(String::new(), ToString::to_string)
    }
    let version = &package.version;
    vec![
        ("NAME", package.name.to_string()),
        ("VERSION", version.to_string()),
        ("VERSION_MAJOR", version.major.to_string()),
        ("VERSION_MINOR", version.minor.to_string()),
        ("VERSION_PATCH", version.patch.to_string()),
        ("VERSION_PRE", version.pre.to_string()),
        ("AUTHORS", package.authors.join(":")),
        ("DESCRIPTION", text(&package.description)),
        ("HOMEPAGE", text(&package.homepage)),
        ("REPOSITORY", text(&package.repository)),
        ("LICENSE", text(&package.license)),
        ("LICENSE_FILE", text(&package.license_file)),
        ("README", text(&package.readme)),
        ("RUST_VERSION", text(&package.rust_version)),
    ]
}
