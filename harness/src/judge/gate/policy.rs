//! What the config, the command line and the commit messages ask of each benchmark.

use anyhow::{Context, Result};
use model::amounts::{Percent, Quantity};
use model::record::Metric;
use model::{BenchmarkId, TIME};
use regex::Regex;

use super::Sides;
use crate::error::Usage;
use crate::history::analysis::NEGLIGIBLE_NS;
use crate::project::Project;
use crate::project::config::{self, Accept, Config, Rule};
use crate::warning::Warning;

const DEFAULT_THRESHOLD: Percent = Percent(0.05);

pub(crate) struct Policy<'a> {
    config: &'a Config,
    /// The base's own config, to tell what this change did to its gate.
    base: Option<Config>,
    option: Option<Percent>,
    /// Otherwise a rule may be for a target that is left out.
    has_usual_targets: bool,
    /// Each one's `reason` says where it comes from.
    accepts: Vec<Accept>,
    pub warnings: Vec<Warning>,
}

impl<'a> Policy<'a> {
    pub(crate) fn new(
        project: &'a Project,
        sides: &Sides,
        option: Option<Percent>,
    ) -> Result<Self> {
        let (config, repository) = (&project.config, &project.repository);
        let base = repository.read(
            &sides.base,
            &project.relative_root()?.join(config::FILE_NAME),
        )?;
        let base = base.map_or(Some(Config::default()), |text| Config::parse(&text).ok());
        let mut policy = Self {
            config,
            base,
            option,
            has_usual_targets: project.has_usual_targets(),
            accepts: Vec::new(),
            warnings: Vec::new(),
        };
        policy.warn_of_edits();

        for accept in config
            .accepts
            .iter()
            .filter(|accept| accept.commit.is_none())
        {
            // Left in force, it would let every later change be that much slower again.
            if policy
                .base
                .as_ref()
                .is_some_and(|base| base.accepts.contains(accept))
            {
                policy
                    .warnings
                    .push(Warning::SpentAccept(accept.reason.clone()));
            } else {
                policy.accepts.push(accept.sourced());
            }
        }
        for (commit, message, is_cut) in repository.messages(&sides.base, &sides.head)? {
            if is_cut {
                policy
                    .warnings
                    .push(Warning::TrailersCutOff(commit.clone()));
            }
            for trailer in Accept::in_message(&commit, &message) {
                match trailer {
                    Ok(accept) => policy.accepts.push(accept),
                    Err(cause) => policy.warnings.push(Warning::IgnoredTrailer {
                        commit: commit.clone(),
                        cause: cause.to_string(),
                    }),
                }
            }
        }
        Ok(policy)
    }

    /// It has the project's threshold, and none of its rules: `blank` is an empty config.
    pub(crate) fn for_walk(project: &Project, blank: &'a Config) -> Self {
        Self {
            config: blank,
            base: None,
            option: project.config.threshold,
            has_usual_targets: false,
            accepts: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn warn_of_edits(&mut self) {
        let Some(base) = &self.base else {
            return self.warnings.push(Warning::UnreadableBaseConfig);
        };
        let (dropped, set) = (
            base.settings_missing_from(self.config),
            self.config.settings_missing_from(base),
        );
        if !dropped.is_empty() || !set.is_empty() {
            self.warnings.push(Warning::EditedConfig { dropped, set });
        }
    }

    /// Takes the ids of all that head has, whatever the filter.
    pub(crate) fn idle_patterns(&self, ids: &[BenchmarkId]) -> Vec<Warning> {
        let rules = self.config.rules.iter().filter(|_| self.has_usual_targets);
        let rules = rules.map(|rule| (&rule.benchmarks.0, None));
        let accepts = self
            .accepts
            .iter()
            .map(|accept| (&accept.benchmarks.0, Some(accept.reason.clone())));
        let plain = self.config.plain.iter().filter(|_| self.has_usual_targets);
        let plain = plain.map(|pattern| (&pattern.0, Some("the key `plain`".to_owned())));
        let idle = rules
            .chain(accepts)
            .chain(plain)
            .filter(|(pattern, _)| !ids.iter().any(|id| pattern.is_match(id)));
        let warning = |(pattern, owner): (&Regex, _)| {
            Some(Warning::IdlePattern {
                pattern: pattern.to_string(),
                owner,
                example: ids.first()?.clone(),
            })
        };
        idle.filter_map(warning).collect()
    }

    /// How many of the tests that share the gate's rate of false failures are this
    /// benchmark's.
    pub(super) fn tests_of(&self, benchmark: &str) -> usize {
        let questions = 1 + self
            .rules(benchmark)
            .filter(|rule| rule.counterpart(benchmark).is_some())
            .count();
        questions * (1 + self.rules(benchmark).count())
    }

    pub(super) fn all_rules(&self) -> &'a [Rule] {
        &self.config.rules
    }

    pub(super) fn rules(&self, benchmark: &str) -> impl Iterator<Item = &'a Rule> {
        self.config
            .rules
            .iter()
            .filter(move |rule| rule.is_for(benchmark))
    }

    /// Whether some check is one that the base never had to pass.
    pub(super) fn has_new_check(&self, benchmark: &str) -> bool {
        self.rules(benchmark).any(|rule| {
            rule.has_check()
                && self
                    .base
                    .as_ref()
                    .is_none_or(|base| !base.rules.contains(rule))
        })
    }

    /// Of a time that no rule names.
    pub(crate) fn usual_threshold(&self) -> Percent {
        self.option
            .or(self.config.threshold)
            .unwrap_or(DEFAULT_THRESHOLD)
    }

    /// `None` for a metric that isn't gated.
    pub(super) fn threshold(&self, benchmark: &str, metric: &str) -> Option<Percent> {
        self.threshold_in(self.config, benchmark, metric)
    }

    pub(super) fn threshold_of_base(&self, benchmark: &str, metric: &str) -> Option<Percent> {
        self.threshold_in(self.base.as_ref()?, benchmark, metric)
    }

    fn threshold_in(&self, config: &Config, benchmark: &str, metric: &str) -> Option<Percent> {
        let usual = self
            .option
            .or(config.threshold)
            .unwrap_or(DEFAULT_THRESHOLD);
        let rules = || {
            config
                .rules
                .iter()
                .rev()
                .filter(|rule| rule.is_for(benchmark) && rule.metric() == metric)
        };
        let is_gated = metric == TIME || rules().any(|rule| rule.tolerance.is_some());
        rules()
            .find_map(|rule| rule.threshold)
            .or(is_gated.then_some(usual))
    }

    pub(super) fn tolerance(&self, benchmark: &str, metric: &Metric) -> Result<f64> {
        match self
            .rules(benchmark)
            .filter(|rule| rule.metric() == metric.name)
            .filter_map(|rule| rule.tolerance.as_ref())
            .last()
        {
            Some(tolerance) => in_unit_of(metric, tolerance),
            None => Ok(if metric.name == TIME {
                NEGLIGIBLE_NS
            } else {
                0.0
            }),
        }
    }

    /// The largest that covers the benchmark.
    pub(super) fn accept(&self, benchmark: &str) -> Option<&Accept> {
        self.accepts
            .iter()
            .filter(|accept| accept.benchmarks.0.is_match(benchmark))
            .max_by(|a, b| a.up_to.0.total_cmp(&b.up_to.0))
    }
}

pub(super) fn in_unit_of(metric: &Metric, amount: &Quantity) -> Result<f64> {
    let Metric { name, unit, .. } = metric;
    amount.to(unit).with_context(|| {
        Usage(format!(
            "{}: `{amount}` doesn't fit the metric `{name}`, whose unit is `{unit}`",
            config::FILE_NAME
        ))
    })
}
